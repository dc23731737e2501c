package main

import (
	"context"
	"fmt"
	"log"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// footprint is what a leak would make grow.
type footprint struct{ heap, goroutines, series float64 }

// measureChurn compares the controller after a fifth of the cycles, when its bounded caches are full, with itself after
// all.
func measureChurn(ctx context.Context, s settings) error {
	const spec = `drainSeconds: 0, analysis: {interval: 1s, threshold: 1, stepWeights: [50], ` + healthCheck + `}`
	all, early := apps(0, s.scaled(5000)), s.scaled(1000)
	return withBench(ctx, s.haldaneWith(spec, highRateLimit...), sandbox.Options{Podless: true}, func(b *bench) error {
		before, err := b.cycle(ctx, all[:early])
		if err != nil {
			return err
		}
		b.profile(ctx, s, "churn-early", "heap?gc=1")
		after, err := b.cycle(ctx, all[early:])
		if err != nil {
			return err
		}
		b.profile(ctx, s, "churn", "heap?gc=1")
		row := func(what, unit string, from, to float64) []string {
			return []string{
				fmt.Sprintf("%s after %d cycles, and after %d", what, early, len(all)),
				figure(from, unit) + ", " + figure(to, unit), describeGoal("flat, within a tenth", to <= from*1.1),
			}
		}
		printTable(goalHeader, row("Live heap", " MiB", before.heap, after.heap),
			row("Goroutines", "", before.goroutines, after.goroutines), row("Series", "", before.series, after.series))
		return nil
	})
}

// cycle creates, releases and deletes each app, and returns the footprint once all are gone.
func (b *bench) cycle(ctx context.Context, list []types.NamespacedName) (footprint, error) {
	log.Printf("Cycling through %d apps", len(list))
	if err := b.makeNamespaces(ctx, list); err != nil {
		return footprint{}, err
	}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(100)
	for i := range list {
		group.Go(func() error { return b.runLifecycle(working, list[i:i+1]) })
	}
	if err := group.Wait(); err != nil {
		return footprint{}, err
	}
	b.prometheus.closeIdleConnections() // each idle connection has goroutines
	if err := b.awaitIdle(ctx); err != nil {
		return footprint{}, err
	}
	return b.footprint(ctx)
}

func (b *bench) runLifecycle(ctx context.Context, one []types.NamespacedName) error {
	if err := b.create(ctx, one[0], b.app...); err != nil {
		return err
	}
	if err := b.await(ctx, one, "ready", func(e progress) bool { return e.stage == ready }); err != nil {
		return err
	}
	if err := b.promote(ctx, one); err != nil {
		return err
	}
	for _, m := range b.app {
		if err := b.client.Resource(m.resource).Namespace(one[0].Namespace).Delete(ctx, one[0].Name,
			metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) footprint(ctx context.Context) (f footprint, err error) {
	for range 2 { // the second collection empties the pools
		if _, err := b.get(ctx, "/debug/pprof/heap?gc=1"); err != nil {
			return f, err
		}
	}
	series, err := b.scrape(ctx)
	return footprint{series["go_memstats_heap_alloc_bytes"] / (1 << 20), series["go_goroutines"], float64(len(series))},
		err
}
