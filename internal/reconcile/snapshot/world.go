// Package snapshot stands between the caches and the state machine. Observe reads the caches
// into what rollout.Decide needs, and Render turns its intent into wanted objects. Neither
// makes a request.
package snapshot

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/haldane-cd/haldane/internal/analysis"
	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/job"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/knative"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Settings are the controller's flags that bear on what is read and made.
type Settings struct {
	// Provider and MetricsServer serve a Canary that names none.
	Provider, MetricsServer string
	SelectorLabels          []string
	// Inherit selects the labels and annotations that a primary takes from its target.
	Inherit              kube.Prefixes
	TrackConfig          bool
	NoCrossNamespaceRefs bool
	Sharing              sharing.Rule
	// RevertOnDeletion serves a Canary that does not say.
	RevertOnDeletion bool
	// SkipBudgets leaves PodDisruptionBudgets unread, and so uncopied.
	SkipBudgets bool
	Routing     router.Settings
	// JobHooks says which hooks may run Jobs.
	JobHooks job.Allowance
	// MeshApart is true when the mesh's objects are in another cluster than the Canaries.
	MeshApart bool
}

// Memory is what is carried from one pass over a Canary to the next. A restart may lose it.
type Memory struct {
	source      string
	changes     changes
	primarySize int32
	// secrets holds the hash of each copy of a Secret, by its name.
	secrets map[string]string
	// assumed holds the lost copies that are taken to have had their originals' data, until they are made again.
	assumed []revision.Config
	// drift is set by an inspection, which may outlast its pass.
	drift atomic.Pointer[drift]
	// madeRoomAt is when revisions were last pruned for a quota.
	madeRoomAt time.Time
	// routedGeneration is the last of the Canary's whose routes were seen in place.
	routedGeneration int64
	routeFit         routeFit
	// refusal is why the API server rejects the routes of refusedGeneration.
	refusal           error
	refusedGeneration int64
	// The marks are those of each side's Service, and flaggerSeenAt is when both last lost them.
	stableMarks, candidateMarks marks
	flaggerSeenAt               time.Time

	stableListing, candidateListing listing
}

// Observer makes Worlds.
type Observer struct {
	Settings
	Revisions revision.Store
	// Endpoints makes a side wait for its Service to list its pods. A model of a cluster has no endpoints.
	Endpoints bool
	// ScalerReports makes floors and traffic wait for what KEDA and HPAs report, which in a model is nothing.
	ScalerReports bool
}

// World is everything around one Canary, as of one pass.
type World struct {
	// Observation lacks the results of tasks, which the caller adds.
	Observation rollout.Observation
	// Checks are the Canary's metrics, ready to be measured.
	Checks []analysis.Check
	// Receivers are those of its alerts that can be sent.
	Receivers []Receiver

	Observer
	canary *v1beta1.Canary
	meta   *kube.Object
	reader *kube.Reader

	kind            workload.Kind
	target, primary *workload.Live
	identity        workload.Identity
	revisions       revision.Set
	secrets         revision.Secrets
	migration       migration
	source          revision.Source
	router          router.Router
	// derived is a stored template with other config, while that is yet to be stored.
	derived *revision.Derivation
	// unroutable is true when the spec yields no route that the API server takes.
	unroutable bool
	// front is nil while neither side says what to select, and scaler when there is none to clone.
	front  front
	scaler *scaler.Pair
	// knative is the target if that is a Knative Service, which has no kind, primary or front.
	knative *knative.App
	// inPlace is the same for a StatefulSet.
	inPlace inPlace
	jobs    jobs
	pods    podSelection
	// records keeps on the stored revisions what has been learnt of them.
	records []kube.Change
	// inspections read what the caches do not keep of the primary.
	inspections []kube.Change
	// budgets keeps the primary's copy of a PodDisruptionBudget as it should be.
	budgets []kube.Change
	// intercepted does the same for its routes in KEDA's HTTP add-on.
	intercepted kedahttp.Plan
}

// Pass is what one observation depends on besides the Canary.
type Pass struct {
	Reader *kube.Reader
	Memory *Memory
	Writes Writes
	Now    time.Time
}

// Writes knows what became of earlier changes.
type Writes interface {
	// Settled reports whether a change needs no write.
	Settled(kube.Change) bool
	// Contested reports whether someone keeps undoing a change.
	Contested(kube.Change) bool
	// Invalid returns the API server's error, if it rejected this very change as invalid.
	Invalid(kube.Change) error
}

// Observe reads the world of a Canary. It stops at the first problem that halts it.
func (o Observer) Observe(cached *Canary, p Pass) *World {
	if cached.Err != nil {
		w := o.ObserveHalted(cached, p.Reader, problem.Halt("Unreadable", "the Canary cannot be read: %v: correct that field", cached.Err))
		w.findReceivers()
		return w
	}
	w := o.begin(cached, p.Reader)
	reads := []func(){
		w.checkSpec,
		func() { w.readWorkloads(p.Memory) },
		func() { w.readRevisions(p.Memory, p.Now) },
		func() { w.Observation.Recovery = w.readRecord(p.Now) },
		func() { w.readDrift(p.Memory) },
		w.readKeptCopies,
		w.readPause,
		func() { w.readEndpoints(p.Memory, p.Now) },
		w.readWanted,
		w.readOutdated,
		func() { w.readScaler(p.Writes) },
		w.readPool,
		w.readBudgets,
		func() { w.readTraffic(p.Memory, p.Writes) },
		func() { w.noteIdleFlagger(p.Memory, p.Now) },
		w.compileChecks,
		w.noteResources,
	}
	if w.isKnative() {
		reads = w.knativeReads(p)
	}
	if statefulset.IsTarget(w.canary.Spec.TargetRef) {
		reads = w.statefulSetReads()
	}
	for _, read := range reads {
		if read(); w.Halted() {
			w.readSidesAsStored()
			break
		}
	}
	w.readTargetVersion()
	w.checkLimits()
	w.readJobHooks()
	w.findReceivers() // alerts that are owed go out even from a halted Canary
	w.readWindows()
	return w
}

// ObserveHalted reads only what it takes to bring traffic back, for a Canary whose spec cannot be followed.
func (o Observer) ObserveHalted(cached *Canary, reader *kube.Reader, why v1beta1.Problem) *World {
	w := o.begin(cached, reader)
	w.report(why)
	w.readSidesAsStored()
	return w
}

func (o Observer) begin(cached *Canary, reader *kube.Reader) *World {
	c := cached.View
	w := &World{Observer: o, canary: c, meta: cached.Meta(), reader: reader}
	w.secrets = revision.Secrets{Canary: c, Get: w.secret}
	w.Observation.Target, w.Observation.Resources = targetOf(c), c.Status.Resources
	w.Observation.Provider, w.Observation.ConfigUntracked = w.provider(), !w.TrackConfig
	w.noteFlagger(cached.Meta())
	w.readOrders()
	w.readJobs()
	return w
}

// Halted reports whether a problem forbids all writes but a retreat.
func (w *World) Halted() bool { return halts(w.Observation.Problems) }

func halts(problems []v1beta1.Problem) bool {
	return slices.ContainsFunc(problems, func(p v1beta1.Problem) bool { return p.Effect == v1beta1.EffectHalt })
}

func (w *World) report(problems ...v1beta1.Problem) {
	for _, p := range problems {
		if !slices.Contains(w.Observation.Problems, p) {
			w.Observation.Problems = append(w.Observation.Problems, p)
		}
	}
}

// readable reports an object that could not be read. Nothing safe can be decided around one.
func (w *World) readable(r kube.Resource, o *kube.Object) bool {
	if o != nil && o.Err != nil {
		w.report(problem.Halt("Unreadable", "%s cannot be read: %v", r.Describe(o.Namespace, o.Name), o.Err))
		return false
	}
	return true
}

func (w *World) provider() string { return cmp.Or(w.canary.Spec.Provider, w.Provider) }

// noteResources lists the optional types in which the Canary has objects or is about to.
func (w *World) noteResources() {
	var names []string
	for _, kind := range w.scalerKinds() {
		if kind == w.wantedScalerKind() || len(kube.List(w.reader, kind.Type(), kube.KeyOf(w.canary))) > 0 {
			names = append(names, kind.Type().String())
		}
	}
	for _, kind := range w.routeKinds() {
		if slices.Contains(w.router.Kinds(), kind) || len(kube.List(w.reader, routeTypes[kind], kube.KeyOf(w.canary))) > 0 {
			names = append(names, routeTypes[kind].String())
		}
	}
	for _, kind := range w.interceptorKinds() {
		names = append(names, kind.String())
	}
	slices.Sort(names)
	w.Observation.Resources = names
}
