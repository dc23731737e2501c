package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/cli/backtest"
)

// backtestReport has either Splits, or Release and ThresholdsAlone.
type backtestReport struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Added names the metrics that were given compare for this replay.
	Added           []string         `json:"compareAddedTo,omitempty"`
	Release         *backtest.Trial  `json:"release,omitempty"`
	ThresholdsAlone *backtest.Trial  `json:"thresholdsAlone,omitempty"`
	Splits          []backtest.Trial `json:"splits,omitempty"`
}

func (e *env) printBacktest(r backtestReport) {
	e.printf("From %s to %s", r.From.Format(time.RFC3339), r.To.Format(time.RFC3339))
	if len(r.Added) > 0 {
		e.printf(", with compare: {} added to %s", plain(strings.Join(r.Added, ", ")))
	}
	e.printf("\n\n")
	if r.Release == nil {
		e.printSplits(r.Splits)
		return
	}
	if len(r.Release.Comparisons) > 0 {
		e.printTrial("With compare", *r.Release)
	}
	e.printTrial("By thresholds alone", *r.ThresholdsAlone)
}

func (e *env) printSplits(trials []backtest.Trial) {
	counts := map[backtest.Outcome]int{}
	for _, trial := range trials {
		if counts[trial.Outcome]++; trial.Outcome == backtest.RolledBack {
			e.printTrial("False alarm", trial)
		}
	}
	finished := len(trials) - counts[backtest.Unfinished]
	if finished == 0 {
		e.printTrial("No run fits in the range", trials[0])
		return
	}
	share := func(outcome backtest.Outcome) string {
		return fmt.Sprintf("%d (%.1f%%)", counts[outcome], 100*float64(counts[outcome])/float64(finished))
	}
	e.printf("Of %d runs of the primary against itself:\n%s", finished, e.table("  ", [][]cell{
		cells("Promoted", share(backtest.Promoted)),
		cells("Rolled back as worse", share(backtest.RolledBack)),
		cells("Had no proof in time", share(backtest.Unproven)),
	}))
}

func (e *env) printTrial(title string, trial backtest.Trial) {
	outcome := e.paint(red, "rolled back")
	switch trial.Outcome {
	case backtest.Promoted:
		outcome = e.paint(green, "promoted")
	case backtest.Unfinished:
		outcome = e.paint(yellow, "undecided")
	default:
	}
	e.printf("%s: %s after %s, at %s: %s\n", title, outcome,
		trial.End.Sub(trial.Start).Round(time.Second), trial.End.UTC().Format(time.RFC3339), plain(trial.Reason))
	for _, c := range trial.Comparisons {
		e.printf("  %s: %s\n", plain(c.Name), plain(c.Message))
	}
}
