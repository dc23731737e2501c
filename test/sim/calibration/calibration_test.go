package calibration

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var (
	runs   = flag.Int("runs", 40, "simulated releases for each row")
	table  = flag.Bool("table", false, "run every row, by thresholds too, hold it to its targets exactly, and print it")
	scrape = flag.Int("scrape", 15, "seconds between scrapes")
)

type outcomes []outcome

// simulate gives each way of judging the same services.
func simulate(t *testing.T, seed int, s scenario, metric v1beta1.CanaryMetric) (all outcomes) {
	t.Helper()
	j := newJudge(t, metric)
	for run := range *runs {
		r := rand.New(rand.NewPCG(uint64(seed), uint64(run)))
		service := s(r)
		service.trafficKey = r.Uint64()
		all = append(all, j.release(service, r.IntN(*scrape)))
	}
	return all
}

func (all outcomes) where(that func(outcome) bool) outcomes {
	return slices.DeleteFunc(slices.Clone(all), func(o outcome) bool { return !that(o) })
}

func (all outcomes) percent(that func(outcome) bool) float64 {
	return 100 * float64(len(all.where(that))) / float64(len(all))
}

func rolledBack(o outcome) bool   { return o.rolledBack }
func promoted(o outcome) bool     { return o.promoted }
func steppedBack(o outcome) bool  { return o.steppedBack }
func throughSteps(o outcome) bool { return o.throughSteps }

func promotedWithin(limit time.Duration) func(outcome) bool {
	return func(o outcome) bool { return o.promoted && o.took <= limit }
}

var onTime = promotedWithin((steps + 1) * stepLength)

// rollbacks gives their share, and their median time where they are the rule.
func (all outcomes) rollbacks() string {
	var times []time.Duration
	for _, o := range all.where(rolledBack) {
		times = append(times, o.took)
	}
	text := fmt.Sprintf("%.1f%%", all.percent(rolledBack))
	if slices.Sort(times); 2*len(times) > len(all) {
		text += fmt.Sprintf(" at %.0f s", times[len(times)/2].Seconds())
	}
	return text
}

func (all outcomes) meanFailed() (mean float64) {
	for _, o := range all {
		mean += float64(o.failed) / float64(len(all))
	}
	return mean
}

// target bounds the percentage of releases that end in some way.
type target struct {
	what        string
	that        func(outcome) bool
	least, most float64
}

// check allows a small calibration two standard errors.
func (want target) check(t *testing.T, all outcomes) {
	t.Helper()
	var slack float64
	if margin := min(want.most, 100-want.least); !*table {
		slack = 2 * math.Sqrt(margin*(100-margin)/float64(len(all)))
	}
	if got := all.percent(want.that); got < want.least-slack || got > want.most+slack {
		t.Errorf("%.1f%% were %s, want %v%% to %v%%", got, want.what, want.least, want.most)
	}
}

func atMost(percent float64) target { return target{"rolled back", rolledBack, 0, percent} }

var (
	caught = target{"rolled back", rolledBack, 99, 100}
	prompt = target{"promoted at most a step late", onTime, 90, 100}
)

var calibration = []struct {
	name     string
	scenario scenario
	targets  []target
}{
	{"Healthy", failing(100, baseRate, baseRate), []target{atMost(1), prompt}},
	{"Healthy, no errors at all", failing(100, 0, 0), []target{atMost(0), prompt}},
	{"Healthy, no errors but in its first 3 s", coldStart,
		[]target{atMost(1), {"promoted in 8 minutes", promotedWithin(8 * time.Minute), 95, 100}}},
	{"Healthy, 0.05% errors", failing(100, 0.0005, 0.0005), nil},
	{"Healthy, 10 requests a second", failing(10, baseRate, baseRate),
		[]target{atMost(1), {"promoted", promoted, 75, 100}}},
	{"Healthy, 1 request a second", failing(1, baseRate, baseRate),
		[]target{atMost(1), {"taken through every step", throughSteps, 99, 100}}},
	{"Healthy, errors triple on both sides", shared(3, math.MaxInt32), []target{atMost(1)}},
	{"Healthy, 5% errors on both sides for 6 minutes", shared(25, 360), []target{atMost(1)}},
	{"Healthy, bursts of 2% errors", bursts(10), []target{atMost(5)}},
	{"Healthy, bursts of 20% errors", bursts(100), []target{atMost(5), {"promoted", promoted, 90, 100}}},
	{"Healthy, unequal pods", unequalPods(100), []target{atMost(5)}},
	{"Healthy, unequal pods, 2,000 requests a second", unequalPods(2000), nil},
	{"1.5 times the errors", failing(100, 1.5*baseRate, baseRate), []target{atMost(5)}},
	{"3 times the errors", failing(100, 3*baseRate, baseRate), []target{{"promoted", promoted, 0, 5}}},
	{"5 times the errors", failing(100, 5*baseRate, baseRate), []target{caught}},
	{"5 times the errors, from the fourth minute", late, nil},
	{"30% errors", failing(100, 0.3, baseRate), []target{caught}},
	{"30% errors, 1 request a second", failing(1, 0.3, baseRate), nil},
	{"30% errors, from a weight of 30%", overloaded, []target{caught}},
	{"Same latency", slower(1, 0, clientBuckets), []target{atMost(1), prompt}},
	{"Same latency, unequal pods", slower(1, 0.05, clientBuckets), []target{atMost(5)}},
	{"10% slower", slower(1.1, 0, clientBuckets), nil},
	{"Doubled p99", slower(2, 0, clientBuckets), []target{caught}},
	{"Doubled p99, Traefik's default buckets", slower(2, 0, traefikBuckets), nil},
}

func TestCalibration(t *testing.T) {
	lines := make([]string, len(calibration))
	t.Cleanup(func() {
		for _, line := range lines {
			fmt.Print(line)
		}
	})
	for i, row := range calibration {
		if !*table && row.targets == nil {
			continue
		}
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			all := simulate(t, i, row.scenario, byCompare)
			for _, want := range row.targets {
				want.check(t, all)
			}
			if *table {
				lines[i] = fmt.Sprintf("| %s | %s | %.1f%% | %.1f%% | %.1f%% | %s | %s |\n", row.name,
					all.rollbacks(), all.percent(steppedBack), all.percent(onTime), all.percent(promoted),
					simulate(t, i, row.scenario, byThreshold).rollbacks(),
					simulate(t, i, row.scenario, byBoth).rollbacks())
			}
		})
	}
}

func TestCompareCutsTheCostOfAFailingReleaseTenfold(t *testing.T) {
	s := failing(100, 0.3, baseRate)
	with, without := simulate(t, 0, s, byCompare).meanFailed(), simulate(t, 0, s, byThreshold).meanFailed()
	text := fmt.Sprintf("A release that fails 30%% of requests costs %.0f with compare and %.0f by thresholds: "+
		"%.1f times fewer.",
		with, without, without/with)
	if with == 0 || without < 10*with {
		t.Error(text)
	} else if *table {
		fmt.Println(text)
	}
}
