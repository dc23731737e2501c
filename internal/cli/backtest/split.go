package backtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/internal/resource/router"
)

// Split fills a range with simulated releases, each of which compares a random half of the primary's pods with the
// other. Both run the same revision, so each that is rolled back is a false alarm. Thresholds are left out. If label is
// empty, pods are told apart by whichever label holds their names.
func (a Analysis) Split(ctx context.Context, from, to time.Time, label string) (trials []Trial, err error) {
	_, pods, known := router.PodPatterns(a.Canary.Spec.TargetRef)
	if !known && label == "" {
		return nil, errors.New("the names of this target's pods are not known: " +
			"name the label that holds them with --split-by")
	}
	var wasSplit bool
	for start := from; start.Before(to); start = trials[len(trials)-1].End {
		h := &podSplitter{
			label: model.LabelName(label), pods: regexp.MustCompile("^(?:" + pods + ")$"),
			random: rand.New(rand.NewPCG(uint64(len(trials)), 0)), isCanary: map[model.LabelValue]bool{},
		}
		r := replay{Analysis: a, tests: compare.Tests(a.Canary)}
		r.Checks = analysis.SplitPrimary(a.Checks, h.split)
		trial, err := r.run(ctx, start, to)
		if err != nil {
			return nil, err
		}
		if wasSplit = wasSplit || len(h.isCanary) > 1; h.sawSeries && !wasSplit {
			return nil, fmt.Errorf("from %s the primary's series name fewer than two of its pods, "+
				"as a proxy's own often do: use a MetricTemplate on the app's series, "+
				"or name another label with --split-by", start.UTC().Format(time.RFC3339))
		}
		trials = append(trials, trial)
	}
	if !wasSplit {
		return nil,
			errors.New("the primary has no series in that range: check the range, and the Prometheus that is asked")
	}
	return trials, nil
}

// podSplitter assigns pods to the two sides as they appear, and keeps each on its side.
type podSplitter struct {
	label model.LabelName
	pods  *regexp.Regexp

	mu        sync.Mutex
	random    *rand.Rand
	isCanary  map[model.LabelValue]bool
	sawSeries bool
}

func (s *podSplitter) split(all model.Matrix) (canary, primary model.Matrix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	byPod := map[model.LabelValue]model.Matrix{}
	for _, series := range all {
		s.sawSeries = true
		if pod := s.podOf(series.Metric); pod != "" {
			byPod[pod] = append(byPod[pod], series)
		}
	}
	pods := slices.Sorted(maps.Keys(byPod))
	s.random.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	for _, pod := range pods {
		if _, assigned := s.isCanary[pod]; !assigned {
			s.isCanary[pod] = len(s.isCanary)%2 == 1
		}
		if s.isCanary[pod] {
			canary = append(canary, byPod[pod]...)
		} else {
			primary = append(primary, byPod[pod]...)
		}
	}
	return canary, primary
}

func (s *podSplitter) podOf(labels model.Metric) model.LabelValue {
	if s.label != "" {
		return labels[s.label]
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if s.pods.MatchString(string(labels[name])) {
			return labels[name]
		}
	}
	return ""
}
