package compare

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// MaxTests is how many of a Canary's metrics may have compare. Each keeps a trail in the status.
const MaxTests = 8

const (
	defaultTolerance    = 1.5
	defaultConfidence   = 95
	defaultWarmup       = 30 * time.Second
	defaultProofTimeout = 30 * time.Minute
	// The defaults of promoteBelow. A histogram's says that the canary's 99th percentile is under the edge.
	defaultCleanPercent = 0.1
	defaultFastPercent  = 1
)

// Test is one metric's compare, with its defaults filled in.
type Test struct {
	// Index is the metric's place in spec.analysis.metrics.
	Index int
	Name  string

	Tolerance, PromotionTolerance float64
	// Confidence is a percentage.
	Confidence           float64
	Warmup, ProofTimeout time.Duration
	OnUnproven           v1beta1.UnprovenPolicy
	// DryRun is true for a test whose verdict has no effect.
	DryRun bool

	promoteBelow *float64
	// peers counts the Canary's tests that are no dry run. They share one allowance for false rollbacks.
	peers int
	// digest covers every setting that the evidence depends on.
	digest uint32
}

// Tests returns a Test for each metric of c that has compare, up to MaxTests.
func Tests(c *v1beta1.Canary) (tests []Test) {
	for i, metric := range c.Spec.Analysis.Metrics {
		if metric.Compare != nil && len(tests) < MaxTests {
			test := newTest(metric, c.Spec.Analysis.Warmup.Or(defaultWarmup))
			test.Index = i
			tests = append(tests, test)
		}
	}
	peers := max(len(binding(tests)), 1)
	for i := range tests {
		tests[i].peers = peers
	}
	return tests
}

// Binding returns those of c's Tests that are no dry run.
func Binding(c *v1beta1.Canary) []Test { return binding(Tests(c)) }

func binding(tests []Test) []Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return t.DryRun })
}

func newTest(metric v1beta1.CanaryMetric, warmup time.Duration) Test {
	spec := metric.Compare
	t := Test{
		Name:         metric.Name,
		Tolerance:    ptr.Deref(spec.Tolerance, defaultTolerance),
		Confidence:   ptr.Deref(spec.Confidence, defaultConfidence),
		Warmup:       spec.Warmup.Or(warmup),
		ProofTimeout: spec.ProofTimeout.Or(defaultProofTimeout),
		OnUnproven:   cmp.Or(spec.OnUnproven, v1beta1.UnprovenHold),
		DryRun:       metric.DryRun,
		promoteBelow: spec.PromoteBelow,
	}
	t.PromotionTolerance = ptr.Deref(spec.PromotionTolerance, 2*t.Tolerance)
	template := ptr.Deref(metric.TemplateRef, v1beta1.CrossNamespaceObjectReference{})
	hash := fnv.New32a()
	_, _ = fmt.Fprintln(hash, t.Name, template.Namespace, template.Name, metric.TemplateVariables,
		t.Tolerance, t.PromotionTolerance, t.Confidence, ptr.Deref(spec.PromoteBelow, 0), spec.Above != nil,
		ptr.Deref(spec.Above, 0))
	if t.DryRun {
		_, _ = fmt.Fprintln(hash, "dryRun")
	}
	t.digest = hash.Sum32()
	return t
}

// Key identifies the evidence of this test in one run. Evidence under another key says nothing of it.
func (t Test) Key(run int64) string { return fmt.Sprintf("%d/%08x", run, t.digest) }

// Begin returns the evidence of a run whose canary got its first traffic at the given time.
func (t Test) Begin(run int64, exposed time.Time) v1beta1.Comparison {
	since := metav1.NewMicroTime(exposed.Add(t.Warmup).Truncate(time.Millisecond)) // the precision of samples
	c := v1beta1.Comparison{
		Name:     t.Name,
		DryRun:   t.DryRun,
		Since:    since,
		Evidence: v1beta1.Evidence{Until: since, Harm: 1, Proof: 1},
		State:    v1beta1.ComparisonState{Key: t.Key(run)},
	}
	return t.Add(c)
}

func (t Test) proofNeeded() float64 { return significant(100 / (100 - t.Confidence)) }

func (t Test) harmNeeded() float64 { return float64(t.peers) * t.proofNeeded() }

// cleanRate is promoteBelow as a fraction.
func (t Test) cleanRate(c *v1beta1.Comparison) float64 {
	if c.Above != nil {
		return ptr.Deref(t.promoteBelow, defaultFastPercent) / 100
	}
	return ptr.Deref(t.promoteBelow, defaultCleanPercent) / 100
}
