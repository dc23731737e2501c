package compare_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/haldane-cd/haldane/internal/core/compare"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func newTest(specs ...v1beta1.MetricCompare) compare.Test {
	c := &v1beta1.Canary{}
	for _, spec := range specs {
		c.Spec.Analysis.Metrics = append(c.Spec.Analysis.Metrics, v1beta1.CanaryMetric{Name: "errors", Compare: &spec})
	}
	return compare.Tests(c)[0]
}

var defaults = newTest(v1beta1.MetricCompare{Warmup: "0s"})

// after returns c with n more windows of 15 s, each the same.
func after(c v1beta1.Comparison, n int, ec, nc, ep, np int64) v1beta1.Comparison {
	for range n {
		c = defaults.Add(c, compare.Window{
			End: c.Until.Add(15 * time.Second), Canary: v1beta1.Tally{Bad: ec, Total: nc},
			Primary: v1beta1.Tally{Bad: ep, Total: np},
		})
	}
	return c
}

func TestVerdictsAndTheirWords(t *testing.T) {
	start := defaults.Begin(1, epoch)
	proven := after(start, 10, 2, 1000, 2, 1000)
	patchy := start
	for range 10 {
		patchy = after(after(patchy, 1, 5000, 10_000, 20, 10_000), 4, 20, 10_000, 20, 10_000)
	}
	for name, c := range map[string]struct {
		v1beta1.Comparison
		verdict v1beta1.Verdict
		words   string
	}{
		"nothing yet": {start, v1beta1.VerdictUndecided, "no requests have been counted yet"},
		"idle canary": {after(start, 2, 0, 0, 1, 900), v1beta1.VerdictUndecided,
			"the canary has served no requests, and the primary 1,800"},
		"idle primary": {after(start, 5, 0, 1000, 0, 0), v1beta1.VerdictWithinTolerance,
			"and the primary has served none"},
		"a hiccup": {after(start, 2, 150, 150, 0, 1350), v1beta1.VerdictUndecided,
			"new requests will show whether that lasts"},
		"broken": {after(start, 9, 45, 150, 3, 1350), v1beta1.VerdictWorse,
			"30% of the canary's 900 requests failed, against 0.222% of the primary's 8,100: the canary is more than " +
				"1.5 times worse, with 95% confidence"},
		"as good": {proven, v1beta1.VerdictWithinTolerance,
			"less than 3 times worse, or under 0.1%, with 95% confidence"},
		"bad after its proof": {after(proven, 3, 100, 1000, 2, 1000), v1beta1.VerdictUndecided, "whether that lasts"},
		"bad after a long time": {after(after(start, 240, 20, 10_000, 20, 10_000), 7, 200, 10_000, 20, 10_000),
			v1beta1.VerdictWorse, "more than 1.5 times worse"},
		"bad now and then": {patchy, v1beta1.VerdictUndecided, "looks worse"},
		"all of the traffic": {after(after(start, 2, 1, 500, 1, 500), 8, 3, 1500, 0, 0), v1beta1.VerdictUndecided,
			"the primary is idle, so the only proof is a rate under 0.1%"},
		"both down": {after(start, 20, 150, 150, 1350, 1350), v1beta1.VerdictUndecided,
			"100% of the canary's 3,000"},
		"more bad than total": {after(start, 1, 7, 5, 0, 10), v1beta1.VerdictUndecided, "100% of the canary's 5 "},
	} {
		if c.Verdict != c.verdict || !strings.Contains(c.Message, c.words) {
			t.Errorf("%s: got %s, %q; want %s, %q", name, c.Verdict, c.Message, c.verdict, c.words)
		}
	}
}

func TestThinTrafficSaysAboutHowMuchMoreItNeeds(t *testing.T) {
	for name, each := range map[string][4]int64{"no errors": {0, 100, 0, 900}, "some errors": {1, 500, 1, 500}} {
		c := after(defaults.Begin(1, epoch), 3, each[0], each[1], each[2], each[3])
		counted, estimate := c.Canary.Total, c.RequestsNeeded
		if !strings.Contains(c.Message, "too few to decide; a healthy canary needs about") ||
			!strings.Contains(c.Message, "min at this rate") {
			t.Errorf("%s: the message is %q", name, c.Message)
		}
		for i := 0; c.Verdict == v1beta1.VerdictUndecided && i < 1000; i++ {
			c = after(c, 1, each[0], each[1], each[2], each[3])
		}
		if took := c.Canary.Total - counted; 3*took < 2*estimate || 2*took > 3*estimate {
			t.Errorf("%s: the estimate was %d more requests, and it took %d", name, estimate, took)
		}
	}
}

func TestEvidenceSurvivesStorageAndCountsNoWindowTwice(t *testing.T) {
	var windows []compare.Window
	for i := range int64(300) {
		windows = append(windows, compare.Window{
			End: epoch.Add(time.Duration(i+1) * 4 * time.Second), Canary: v1beta1.Tally{Bad: i % 3, Total: 40},
			Primary: v1beta1.Tally{Bad: i % 17, Total: 360},
		})
	}
	resumed := defaults.Begin(1, epoch)
	for end := 30; end <= len(windows); end += 30 {
		data, err := json.Marshal(defaults.Add(resumed, windows[:end]...))
		if resumed = (v1beta1.Comparison{}); err == nil {
			err = json.Unmarshal(data, &resumed)
		}
		assert.Must(t, err)
	}
	whole := defaults.Add(defaults.Begin(1, epoch), windows...)
	if diff := cmp.Diff(whole, resumed); diff != "" || whole.Canary.Total != 300*40 {
		t.Errorf("%d requests counted; -at once +resumed:\n%s", whole.Canary.Total, diff)
	}
	if n := len(whole.Trail); n < 12 || n > 24 || whole.Until.Sub(whole.Trail[n-1].Until.Time) > time.Minute {
		t.Errorf("the trail does not span the run in 12 to 24 points: %+v", whole.Trail)
	}
}

func TestMetricsShareTheAllowanceForFalseRollbacks(t *testing.T) {
	c := newTest(v1beta1.MetricCompare{Confidence: new(99.0)}, v1beta1.MetricCompare{}).Begin(1, epoch)
	if c.HarmNeeded != 200 || c.ProofNeeded != 100 {
		t.Errorf("a rollback needs %v and promotion %v, want 200 and 100", c.HarmNeeded, c.ProofNeeded)
	}
}
