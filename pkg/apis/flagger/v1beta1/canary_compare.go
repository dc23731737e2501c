package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MetricCompare judges the canary against the primary by a sequential test on their shares of bad requests.
//
// +kubebuilder:validation:XValidation:rule="!has(self.promotionTolerance) || self.promotionTolerance > (has(self.tolerance) ? self.tolerance : 1.5)",fieldPath=".promotionTolerance",message="must be above tolerance, which is 1.5 by default"
type MetricCompare struct {
	// tolerance is how many times worse than the primary the canary may be. A release is rolled
	// back as soon as it is shown to be worse than that. Defaults to 1.5.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Tolerance *float64 `json:"tolerance,omitempty"`

	// promotionTolerance is wider than tolerance. Promotion waits until the canary is shown to be
	// less than this many times worse than the primary. Defaults to twice the tolerance.
	// +kubebuilder:validation:Maximum=1000
	PromotionTolerance *float64 `json:"promotionTolerance,omitempty"`

	// promoteBelow is a percentage of bad requests. Showing that the canary is below it also allows
	// promotion, for when there are too few to compare. Defaults to 0.1, and to 1 for a histogram.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:Maximum=50
	PromoteBelow *float64 `json:"promoteBelow,omitempty"`

	// confidence is a percentage. Each verdict is wrong in at most the remaining share of runs. Defaults to 95.
	// +kubebuilder:validation:Minimum=80
	// +kubebuilder:validation:Maximum=99.9999
	Confidence *float64 `json:"confidence,omitempty"`

	// warmup is how long the canary's first requests count towards no verdict. Defaults to analysis.warmup, or else
	// 30s.
	Warmup Duration `json:"warmup,omitempty"`

	// above is, for a histogram, the value above which a request is bad: in milliseconds for
	// request-duration, and otherwise in the histogram's unit. It is rounded up to the edge of a bucket.
	// Defaults to the lowest edge that at most 2% of the primary's requests exceed.
	Above *float64 `json:"above,omitempty"`

	// proofTimeout is how long promotion may wait for proof after the last step. Defaults to 30m.
	ProofTimeout Duration `json:"proofTimeout,omitempty"`

	// onUnproven is what happens when proofTimeout runs out: hold (the default) alerts and waits for
	// proof or approval, pass promotes with a warning, and fail rolls back.
	OnUnproven UnprovenPolicy `json:"onUnproven,omitempty"`
}

// UnprovenPolicy is what becomes of a release whose traffic was too thin to decide on.
//
// +kubebuilder:validation:Enum="";fail;hold;pass
type UnprovenPolicy string

const (
	// UnprovenFail rolls the release back.
	UnprovenFail UnprovenPolicy = "fail"
	// UnprovenHold keeps the last weight until there is a verdict, or a person approves.
	UnprovenHold UnprovenPolicy = "hold"
	// UnprovenPass promotes the release, and says that it had no proof.
	UnprovenPass UnprovenPolicy = "pass"
)

// MetricTemplateCompare names the Prometheus counters by which a metric's compare counts each side.
// Each is a template for a plain series selector, with no function and no range. Beside the query's
// values it can call side (canary or primary), workload (that side's name) and pods (a regular
// expression for the names of its pods).
//
// +kubebuilder:validation:XValidation:rule="has(self.histogram) ? !has(self.bad) && !has(self.total) : has(self.bad) && has(self.total)",message="set either both bad and total, or histogram"
type MetricTemplateCompare struct {
	// bad selects the counters of the events that went wrong.
	// +kubebuilder:validation:MinLength=1
	Bad string `json:"bad,omitempty"`

	// total selects the counters of all events, bad ones included.
	// +kubebuilder:validation:MinLength=1
	Total string `json:"total,omitempty"`

	// histogram selects the _bucket series of a classic histogram, in which high values are bad.
	// +kubebuilder:validation:MinLength=1
	Histogram string `json:"histogram,omitempty"`
}

// Verdict is what the evidence says of the canary.
type Verdict string

// The verdicts of a comparison.
const (
	// VerdictUndecided lets the steps advance, and holds promotion.
	VerdictUndecided Verdict = "Undecided"
	// VerdictWorse rolls the release back.
	VerdictWorse Verdict = "Worse"
	// VerdictWithinTolerance allows promotion. It can still turn to either of the others.
	VerdictWithinTolerance Verdict = "WithinTolerance"
)

// Comparison is the evidence on one metric that has compare. It can be 90 seconds behind the controller's own.
type Comparison struct {
	// Name is the metric's name in the spec.
	Name string `json:"name"`
	// Verdict is Undecided, Worse or WithinTolerance.
	Verdict Verdict `json:"verdict"`
	// Message gives the verdict in words, with both rates and how sure it is.
	Message string `json:"message,omitempty"`
	// Error is why the last attempt to gather evidence failed.
	Error string `json:"error,omitempty"`
	// DryRun is true if the verdict has no effect.
	DryRun bool `json:"dryRun,omitempty"`
	// Unmatched is a selector of the MetricTemplate that matches no series. There is no proof while it is set.
	Unmatched string `json:"unmatched,omitempty"`
	// Suspicion is present while signs of harm are being confirmed on new requests.
	Suspicion *Suspicion `json:"suspicion,omitempty"`
	// Since is when counting began, or will: the end of the warm-up.
	Since metav1.MicroTime `json:"since"`
	// Evidence is the state of things at the end of the last window counted.
	Evidence `json:",inline"`
	// HarmNeeded is the Harm at which the release is rolled back, once a suspicion is confirmed.
	HarmNeeded float64 `json:"harmNeeded"`
	// ProofNeeded is the Proof that promotion needs.
	ProofNeeded float64 `json:"proofNeeded"`
	// RequestsNeeded estimates how many more requests a healthy canary must serve for that proof.
	RequestsNeeded int64 `json:"requestsNeeded,omitempty"`
	// Above is the edge of the bucket above which a request is bad, for a histogram.
	Above *float64 `json:"above,omitempty"`
	// Unit is the unit of Above, when it is known.
	Unit string `json:"unit,omitempty"`
	// Trail holds the evidence at up to 24 earlier times, oldest first, for plotting. The counts are running totals.
	Trail []Evidence `json:"trail,omitempty"`
	// State is what the test needs to go on after a restart.
	State ComparisonState `json:"state"`
}

// Suspicion is a sign of harm that may be a passing one.
type Suspicion struct {
	// Since is the end of the window that raised it.
	Since metav1.MicroTime `json:"since"`
	// Canary counts the canary's requests that raised it.
	Canary Tally `json:"canary"`
	// Primary counts the primary's in the same time.
	Primary Tally `json:"primary"`
	// Weight is the percentage of traffic that is enough to confirm it.
	Weight int32 `json:"weight"`
	// Evidence is what later requests say. It starts at 1, and rises if they bear the suspicion out.
	Evidence float64 `json:"evidence"`
}

// Evidence is what had been counted by some time, and what it showed.
type Evidence struct {
	// Until is that time.
	Until metav1.MicroTime `json:"until"`
	// Canary counts the canary's requests.
	Canary Tally `json:"canary"`
	// Primary counts the primary's requests.
	Primary Tally `json:"primary"`
	// Harm is the evidence that the canary is worse than its tolerance allows. It starts at 1. Plot it on a log scale.
	Harm float64 `json:"harm"`
	// Proof is the evidence that the canary is fit to promote. It starts at 1, and stops once it is enough.
	Proof float64 `json:"proof"`
}

// Tally counts one side's requests.
type Tally struct {
	// Total counts them all.
	Total int64 `json:"total"`
	// Bad counts those that failed, or were slow.
	Bad int64 `json:"bad"`
}

// ComparisonState is private to the controller, and its meaning may change.
type ComparisonState struct {
	// Key identifies the run, the metric and the settings that the evidence is about.
	Key string `json:"key"`
	// Harm holds the parts of the evidence of harm, one for each size of regression.
	Harm []float64 `json:"harm,omitempty"`
	// Proof holds the parts of the proof.
	Proof []float64 `json:"proof,omitempty"`
	// Odds holds the two sums of the Mantel-Haenszel estimate of the odds ratio.
	Odds []float64 `json:"odds,omitempty"`
	// ScrapeMillis is the time between samples, once it has been seen.
	ScrapeMillis int64 `json:"scrapeMillis,omitempty"`
	// PrecededUntil is when the canary's requests last went to another revision.
	PrecededUntil *metav1.MicroTime `json:"precededUntil,omitempty"`
	// PreviewedUntil is the last scrape that was looked at before counting began.
	PreviewedUntil *metav1.MicroTime `json:"previewedUntil,omitempty"`
	// AcquittedWithLessTraffic is true if the last suspicion that was dropped had asked for a lower weight.
	AcquittedWithLessTraffic bool `json:"acquittedWithLessTraffic,omitempty"`
	// Matched is true once the selector of bad requests is known to match a series.
	Matched bool `json:"matched,omitempty"`
}
