package sim

import (
	"math"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// record is what the oracle knows of an app. None of it comes from the Canary's status, apart
// from pending deliveries and outcomes, which are the controller's claims, and are themselves checked.
type record struct {
	required requirements
	versions map[model.Version]*versionRecord
	// revisions and copies hold what each stored revision and each config copy contains.
	revisions map[string]model.Version
	copies    map[model.Key]string

	// weight is the canary's in the last route that was written, and roseAt when that last rose.
	weight   int
	roseAt   model.Instant
	mirrored bool
	// matched is true if the last route that had a weight had a match.
	matched bool
	// apex is the Deployment that the app's own Service last selected.
	apex string
	// splitAt is when the canary last began to get traffic, and base the size that all traffic then needed.
	splitAt model.Instant
	base    int
	// primaryListedAt is since when the primary's Service has listed a pod.
	primaryListedAt model.Instant
	// routeTouchedAt is when a gateway or the user last wrote a route that is the user's.
	routeTouchedAt model.Instant
	// coveredAt is when the canary last began to cover for the primary.
	coveredAt model.Instant
	// knownAtSplit is knownUntil as of splitAt.
	knownAtSplit model.Instant
	// handedOver is true once the primary has been given the app's traffic.
	handedOver bool
	// everServed stays true from then on, whatever becomes of the Canary.
	everServed bool
	// reachedAt is when requests were last sent to the target: by the API's objects, and by the proxy.
	reachedAt struct{ written, served model.Instant }
	// live is the version that was last put in the primary, and promoted the one that belongs there at rest.
	live, promoted model.Version

	// What the user has done, and when.
	pushedAt, pushedBeforeAt, editedAt, resizedAt, skippedAt, interferenceUntil, podLossUntil model.Instant
	// cannotRollBackUntil ends the last downtime, other than a status that cannot be stored.
	cannotRollBackUntil model.Instant
	// quotaBlockedAt is when a quota last left a side no room that Haldane could have made.
	quotaBlockedAt model.Instant
	// abandoned is true while the Canary has been deleted with no controller to hand it back.
	abandoned bool
	// deletedAt is set from when the Canary is deleted until it is made again.
	deletedAt model.Instant
	// smallest is the least size or maximum that the user has ever set.
	smallest int
	// runsAllowed counts the pushes and edits that could start a run, less the runs that have ended.
	runsAllowed int
	// outageExcused is true once requests may fail through no fault of Haldane's.
	outageExcused bool
	// inherited is what the target ran, if it had traffic when the Canary last went.
	inherited model.Version
	// recreated is true once the Canary has been deleted and made again.
	recreated bool

	undelivered []delivery
	// lastRun is the id of the last run that ended, runSince when the latest began, and endedAt when one last ended.
	lastRun           int64
	runSince, endedAt model.Instant
	// since holds when each state that must not last began.
	since struct{ excess, withdrawn, failing, unmeasured, aborted, uncovered model.Instant }
}

// versionRecord is the answers that were given about one version.
type versionRecord struct {
	asked, approvals map[v1beta1.HookType]int
	passed           []round
	failures         int
	// errors and refusals hold the times of the provider's errors, and of each no from a gate.
	errors, refusals []model.Instant
	aborted          bool
	abortedAt        model.Instant
	// readyAt is when a pod of the target first became ready with it.
	readyAt model.Instant
	// abortedByCommand is true once a command has aborted it.
	abortedByCommand bool
	// jobFailed is true once a Job that judges it cannot pass.
	jobFailed bool
	// turnedBad is true once its measurements have turned bad.
	turnedBad bool
	// invalidRound is the last answer about it that must not count, or nil.
	invalidRound *Violation
	// approved is true once the primary may run it.
	approved bool
	// stepWeight is the greatest weight of a step that it has earned, and stepsDone is true after the last.
	stepWeight int
	stepsDone  bool
	// mayStart is true once its pods need wait for no pre-start Job.
	mayStart bool
}

// round is one measurement.
type round struct {
	began model.Instant
	// weight is the canary's at that time, which it had had since weightSince.
	weight      int
	weightSince model.Instant
	// skipped is true for one that a command skipped.
	skipped bool
	// otherVersion is true for one that measured the pods of another version, which the controller could not yet know.
	otherVersion bool
	// last is true for one of the last of analysis.steps.
	last bool
}

// requirements is the least that any of an app's specs has required. An edit takes effect part of the
// way through a run, so no one spec describes such a run.
type requirements struct {
	hooks                   []v1beta1.HookType
	weighted, blueGreen     bool
	steps, maxSteps         int
	iterations              int
	threshold, maxThreshold int
	interval, maxInterval   time.Duration
}

func newRecord(s spec) record {
	r := record{
		required: requirements{
			hooks: s.hooks, steps: s.steps, iterations: s.iterations, threshold: s.threshold, interval: s.interval,
		},
		versions: map[model.Version]*versionRecord{}, revisions: map[string]model.Version{},
		copies:   map[model.Key]string{},
		smallest: math.MaxInt,
		// A scaler that may go to zero stops every pod.
		outageExcused: s.scaler != "" && s.minPods == 0,
	}
	if s.scaler != "" {
		r.smallest = s.maxPods
	}
	return r
}

func (t *requirements) relaxFor(s spec) {
	t.hooks = slices.DeleteFunc(slices.Clone(t.hooks), func(hook v1beta1.HookType) bool { return !s.has(hook) })
	t.weighted, t.blueGreen = t.weighted || s.weighted, t.blueGreen || !s.weighted
	t.steps, t.maxSteps = min(t.steps, s.steps), max(t.maxSteps, s.steps)
	t.iterations, t.threshold = min(t.iterations, s.iterations), min(t.threshold, s.threshold)
	t.maxThreshold = max(t.maxThreshold, s.threshold)
	t.interval, t.maxInterval = min(t.interval, s.interval), max(t.maxInterval, s.interval)
}

func (a *app) recordOf(v model.Version) *versionRecord {
	if a.versions[v] == nil {
		a.versions[v] = &versionRecord{asked: map[v1beta1.HookType]int{}, approvals: map[v1beta1.HookType]int{}}
	}
	return a.versions[v]
}

// notePodLoss notes that a fault takes pods away for a while, which can fail a good release.
func (a *app) notePodLoss(lasting time.Duration) {
	a.noteInterference(lasting)
	a.outageExcused, a.podLossUntil = true, max(a.podLossUntil, a.Now()+lasting)
}

// noteSkip is called before skipAnalysis may change.
func (a *app) noteSkip() {
	if a.spec.skip {
		a.skippedAt = a.Now()
	}
}

// skipping reports whether skipAnalysis is set, for all that the controller can know.
func (a *app) skipping() bool { return a.spec.skip || a.skippedAt > 0 && a.skippedAt >= a.knownUntil() }

// versionOf returns what new pods of a primary's template would run.
func (a *app) versionOf(t model.Template) model.Version {
	return model.Version{Image: t.Image, Config: a.copies[model.Key{Resource: model.ConfigMaps, Name: t.ConfigMap}]}
}

// checkWrite passes one write to the checks that it concerns.
func (a *app) checkWrite(c model.Change) {
	before := a.history.last().route
	a.recordState()
	a.checkSurvival(c, before)
	a.checkPrerequisites(c, before)
	a.checkStepRoute(c, before)
	if isRoute := c.Resource == model.HTTPRoutes || c.Resource == model.IngressRoutes; isRoute &&
		c.By != kube.FieldManager && a.spec.route != madeRoute {
		a.routeTouchedAt = a.Now()
	}
	switch {
	case c.Key == a.key(model.Canaries, ""):
		a.canaryChanged(c)
	case c.Resource == jobResource:
		a.jobChanged(c)
	case (c.Resource == model.ConfigMaps || c.Resource == model.Secrets) && c.New != nil:
		a.copies[c.Key] = model.ConfigValue(c.New)
	case c.Resource == model.Revisions && c.New != nil && a.owns(c.New):
		data := model.At[jsonObject](c.New.Fields, "data")
		a.revisions[model.At[string](data, "id")] = a.versionOf(model.TemplateOf(model.At[jsonObject](data, "primary")))
	case c.Key == a.key(a.spec.kind(), "-primary"):
		a.noteStamp(c, a.primary)
		a.checkPrimary(c)
		a.checkShrink(c, a.primary)
	case c.Key == a.key(a.spec.kind(), ""):
		a.noteStamp(c, a.target)
		a.checkShrink(c, a.target)
	case c.Key == a.key(a.spec.scaler, "-primary") && c.New != nil:
		a.checkPauses(c.New, 5)
	case c.Key == a.key(model.ScaledObjects, "") && c.By == kube.FieldManager && parked(c.New) && !parked(c.Old):
		a.checkParking()
	default:
		a.checkRouting(c)
	}
}

// checkState is called after every event, write or not.
func (a *app) checkState() {
	a.recordState()
	a.noteUntil(&a.reachedAt.written, a.traffic.Written.Reaches(a.name))
	a.noteUntil(&a.reachedAt.served, a.traffic.Served.Reaches(a.name))
	for _, p := range a.target.Pods {
		if p.Ready && a.recordOf(p.Version).readyAt == 0 {
			a.recordOf(p.Version).readyAt = p.ReadyAt
		}
	}
	a.everServed = a.everServed || a.handedOver
	a.noteQuota()
	a.checkServed()
	a.checkEndpoints()
	a.checkRollback()
	a.checkMeasured()
	a.checkAbortUnstored()
	a.checkCovered()
	a.checkExposure()
	if a.spec.pooled() {
		a.checkWork()
	}
	a.checkRunStops()
	a.checkAbortApplied()
	a.checkJobsStop()
	a.noteStepRouted()
	a.checkWatchFails()
	a.checkPreStarted()
}

// noteUntil keeps a time in the far future while something holds, and then fixes it.
func (s *sim) noteUntil(until *model.Instant, holds bool) {
	if *until = min(*until, s.Now()); holds {
		*until = model.Never
	}
}
