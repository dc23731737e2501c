package compare

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Counters holds the raw samples of one side.
type Counters struct{ Total, Bad model.Matrix }

// replicaLabels are those that tell apart the members of a highly available Prometheus, in stores that keep both.
var replicaLabels = []model.LabelName{"prometheus_replica", "replica", "__replica__", "receive_replica", "prometheus"}

// origin is one scraper's view of one process.
type origin struct{ instance, scraper string }

func originOf(labels model.Metric) origin {
	instance := string(labels[model.InstanceLabel])
	var scraper []string
	if instance != "" { // otherwise two jobs need not be the same process
		scraper = append(scraper, string(labels[model.JobLabel]))
	}
	for _, name := range replicaLabels {
		scraper = append(scraper, string(labels[name]))
	}
	return origin{instance, strings.Join(scraper, "\x00")}
}

// scrapes is when an origin was read, in order.
type scrapes struct {
	times []model.Time
	// interval is 0 until there is a series with two samples.
	interval time.Duration
}

// longestStep is the most time between two samples that is not a gap. It allows for one missed scrape.
func longestStep(interval time.Duration) time.Duration { return interval * 5 / 2 }

// within reports whether there was a scrape after from, and no later than to.
func (s *scrapes) within(from, to model.Time) bool {
	i := sort.Search(len(s.times), func(i int) bool { return s.times[i] > from })
	return i < len(s.times) && s.times[i] <= to
}

// timeline holds the scrapes of each origin.
type timeline map[origin]*scrapes

func timelineOf(all model.Matrix) timeline {
	t, steps := timeline{}, map[*scrapes][]time.Duration{}
	for _, series := range all {
		o := originOf(series.Metric)
		s := cmp.Or(t[o], &scrapes{})
		t[o] = s
		for i, sample := range series.Values {
			if s.times = append(s.times, sample.Timestamp); i > 0 {
				steps[s] = append(steps[s], sample.Timestamp.Sub(series.Values[i-1].Timestamp))
			}
		}
	}
	for _, s := range t {
		slices.Sort(s.times)
		s.times = slices.Compact(s.times)
		if seen := steps[s]; len(seen) > 0 {
			slices.Sort(seen)
			s.interval = seen[(len(seen)-1)/2]
		}
	}
	return t
}

// interval is that of the slowest origin.
func (t timeline) interval() (longest time.Duration) {
	for _, s := range t {
		longest = max(longest, s.interval)
	}
	return longest
}

// increase is how much a counter rose between two scrapes.
type increase struct {
	from, to model.Time
	by       float64
}

// increases differences a series. What cannot be placed in time is left out, which costs power and no soundness.
func increases(series *model.SampleStream, s *scrapes) (found []increase) {
	for i, sample := range series.Values {
		rise := increase{from: sample.Timestamp.Add(-s.interval), to: sample.Timestamp, by: float64(sample.Value)}
		if i == 0 {
			// A series of errors is born with its first one. It is new only if a scrape just before did without it.
			if !s.within(rise.to.Add(-longestStep(s.interval)), rise.to.Add(-s.interval/2)) {
				continue
			}
		} else {
			last := series.Values[i-1]
			// A counter that falls was reset, and has counted from 0.
			if rise.from = last.Timestamp; sample.Value >= last.Value {
				rise.by -= float64(last.Value)
			}
		}
		// The bound, far above any real count, keeps out infinities, and the comparisons keep out NaN.
		if rise.by > 0 && rise.by < 1e12 && rise.to.Sub(rise.from) <= longestStep(s.interval) {
			found = append(found, rise)
		}
	}
	return found
}

// tally adds the increases of the series to the windows in which they end. Where two scrapers read one
// process, the second counts only for times at which the first has nothing, so no request counts twice.
func (t timeline) tally(matrix model.Matrix, side timeline, since model.Time, ends []model.Time) []int64 {
	rivals := map[origin][]*scrapes{}
	for o := range side {
		for other, s := range side {
			if other.instance == o.instance && other.scraper < o.scraper {
				rivals[o] = append(rivals[o], s)
			}
		}
	}
	sums := make([]float64, len(ends))
	for _, series := range matrix {
		o := originOf(series.Metric)
		for _, rise := range increases(series, t[o]) {
			covered := func(s *scrapes) bool { return s.within(rise.from.Add(-longestStep(s.interval)), rise.to) }
			if i, _ := slices.BinarySearch(ends, rise.to); i < len(ends) && rise.from >= since &&
				!slices.ContainsFunc(rivals[o], covered) {
				sums[i] += rise.by
			}
		}
	}
	counts := make([]int64, len(ends))
	for i, sum := range sums {
		counts[i] = int64(math.Round(sum))
	}
	return counts
}

func lastsPast(series *model.SampleStream, t time.Time) bool {
	return len(series.Values) > 0 && series.Values[len(series.Values)-1].Timestamp.Time().After(t)
}

// Above turns the buckets of a histogram into counters of all values, and of those above an edge.
// It gives nothing if a histogram lacks that edge, since that one may have all the slow values. Only one that
// ended by since, as an earlier revision's has, is left out.
func Above(buckets model.Matrix, edge float64, since time.Time) (counters Counters) {
	all, below := map[model.Fingerprint]*model.SampleStream{}, map[model.Fingerprint]*model.SampleStream{}
	for _, series := range buckets {
		labels := series.Metric.Clone()
		delete(labels, model.BucketLabel)
		switch le := EdgeOf(string(series.Metric[model.BucketLabel])); {
		case math.IsInf(le, 1):
			all[labels.Fingerprint()] = series
		case le == edge:
			below[labels.Fingerprint()] = series
		}
	}
	for key, whole := range all {
		if below[key] == nil {
			if lastsPast(whole, since) {
				return Counters{}
			}
			continue
		}
		total, bad := &model.SampleStream{Metric: whole.Metric}, &model.SampleStream{Metric: whole.Metric}
		for _, sample := range whole.Values {
			i, found := slices.BinarySearchFunc(below[key].Values, sample.Timestamp,
				func(s model.SamplePair, at model.Time) int { return cmp.Compare(s.Timestamp, at) })
			if !found {
				continue
			}
			// An exporter may read its buckets at different moments, so their difference can dip. Only a fall in the
			// total is a reset.
			above := max(sample.Value-below[key].Values[i].Value, 0)
			if n := len(total.Values); n > 0 && sample.Value >= total.Values[n-1].Value &&
				above < bad.Values[n-1].Value {
				above = bad.Values[n-1].Value
			}
			total.Values = append(total.Values, sample)
			bad.Values = append(bad.Values, model.SamplePair{Timestamp: sample.Timestamp, Value: above})
		}
		counters.Total, counters.Bad = append(counters.Total, total), append(counters.Bad, bad)
	}
	return counters
}
