package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// measureRollbacks fails a fifth of many long releases, which together want more requests than the client's limit
// allows. Another fifth get errors from their provider meanwhile.
func measureRollbacks(ctx context.Context, s settings) error {
	const spec = `analysis: {interval: 10s, threshold: 1, stepWeight: 1, maxWeight: 100, ` + healthCheck + `}`
	fleet := apps(0, s.scaled(1000))
	failing, unanswered := fleet[:s.scaled(200)], fleet[s.scaled(200):s.scaled(400)]
	return withBench(ctx, s.haldaneWith(spec), sandbox.Options{Podless: true}, func(b *bench) error {
		if _, err := b.install(ctx, fleet); err != nil {
			return err
		}
		log.Printf("Releasing %d apps", len(fleet))
		if err := forEach(ctx, fleet, b.changeImage); err != nil {
			return err
		}
		if err := b.await(ctx, fleet, "given traffic", func(e progress) bool { return e.weight() > 0 }); err != nil {
			return err
		}
		for _, app := range unanswered {
			b.prometheus.failQueries(app.Name)
		}
		log.Printf("Failing %d of them", len(failing))
		broke := make([]time.Time, len(failing))
		for i, app := range failing {
			broke[i] = time.Now()
			b.prometheus.failChecks(app.Name)
			if err := pause(ctx, 100*time.Millisecond); err != nil {
				return err
			}
		}
		if err := b.await(ctx, failing, "rolled back", func(e progress) bool { return e.weight() == 0 }); err != nil {
			return err
		}
		var delays, unnoticed []time.Duration
		for i, app := range failing {
			shifts, verdict := b.log.of(app).weightChanges, b.prometheus.firstFailure(app.Name)
			delays, unnoticed = append(delays, shifts[len(shifts)-1].at.Sub(verdict)), append(unnoticed,
				verdict.Sub(broke[i]))
		}
		worst := percentile(delays, 99)
		printTable(goalHeader,
			[]string{fmt.Sprint(len(fleet), " releases under way: from a verdict until traffic has left, p50"), figure(
				percentile(delays, 50), " s"), ""},
			[]string{"The same, p99", figure(worst, " s"), describeGoal("1 s", worst <= 1)},
			[]string{"From the fault until the query that shows it, at an interval of 10 s, p99", figure(
				percentile(unnoticed, 99), " s"), ""})
		return nil
	})
}
