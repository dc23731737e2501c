// Package clone releases a workload through a copy of it. The copy is the primary, which serves the promoted revision,
// and the target's own pods are the candidate. Revisions are stored in ControllerRevisions, with copies of their
// config.
//
// Start at Observe here, then Release in release.go and HandBack in handback.go. What differs between Deployments,
// DaemonSets and Services is behind workload.Kind, and how the candidate gets its share is behind placement.
package clone

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/router/registry"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Kinds returns a row for each of workload.Kinds, and a last one that reports any other kind as unsupported.
func Kinds() (rows []snapshot.Kind) {
	for _, name := range slices.Sorted(maps.Keys(workload.Kinds)) {
		kind := workload.Kinds[name]
		rows = append(rows, snapshot.Kind{
			Name:    name,
			Selects: func(ref v1beta1.LocalObjectReference, _ string) bool { return ref.Kind == name },
			Owner: func(r *kube.Reader, namespace, name string) (kube.Resource, *kube.Object) {
				return kind.Resource(), kind.Get(r, namespace, name).Meta()
			},
			New: func(s *snapshot.Snapshot) snapshot.Target { return newWorkloads(s, kind) },
		})
	}
	return append(rows, snapshot.Kind{
		Selects: func(v1beta1.LocalObjectReference, string) bool { return true },
		New:     func(s *snapshot.Snapshot) snapshot.Target { return newWorkloads(s, nil) },
	})
}

// workloads is a target and its primary, with all that belongs to them, as of one pass.
type workloads struct {
	*snapshot.Snapshot
	// kind is nil if the spec's is not supported.
	kind      workload.Kind
	placement placement

	target, primary *workload.Live
	identity        workload.Identity
	watched         snapshot.PodSelection

	revisions revision.Set
	secrets   revision.Secrets
	migration migration
	source    revision.Source
	// derived is a stored template with other config, while that is yet to be stored.
	derived *revision.Derivation

	// unroutable is true when the spec yields no route that the API server takes.
	unroutable bool
	// services is nil while neither side says what to select, and scaler when there is none to clone.
	services appServices
	scaler   *scaler.Pair

	// revisionNotes are the annotations that keep on the stored revisions what has been learnt of them.
	revisionNotes []kube.Change
	// driftReads read what the caches do not keep of the primary.
	driftReads []kube.Change
	// budgets keeps the primary's copy of a PodDisruptionBudget as it should be.
	budgets []kube.Change
	// intercepted does the same for its routes in KEDA's HTTP add-on.
	intercepted kedahttp.Plan
}

func newWorkloads(s *snapshot.Snapshot, kind workload.Kind) *workloads {
	return &workloads{Snapshot: s, kind: kind, placement: placementFor(s.ProviderName()), secrets: s.Secrets()}
}

// state is carried from one pass over a Canary to the next. A restart may lose it.
type state struct {
	source      string
	changes     changeTimes
	primarySize int32
	// secrets holds the hash of each copy of a Secret, by its name.
	secrets map[string]string
	// assumed holds the lost copies that are taken to have had their originals' data, until they are made again.
	assumed []revision.Config
	// drift is set by a read of the primary, which may outlast its pass.
	drift atomic.Pointer[drift]
	// madeRoomAt is when revisions were last pruned for a quota.
	madeRoomAt time.Time
	// routedGeneration is the last of the Canary's whose routes were seen in place.
	routedGeneration int64
	routeFit         routeFit
	// refusal is why the API server rejects the routes of refusedGeneration.
	refusal           error
	refusedGeneration int64
	// metadata follows each side's Service, and flaggerSeenAt is when both last lost our labels and annotations.
	metadata      perSide[ownMetadata]
	flaggerSeenAt time.Time
	listings      perSide[listing]
}

// Observe reads in an order in which each step has what it needs from those before it.
func (w *workloads) Observe(p snapshot.Pass) {
	memory := snapshot.Recall[state](p.Memory)
	w.RunSteps(
		w.checkSpec,
		func() { w.readWorkloads(memory) },
		func() { w.readRevisions(memory, p.Now) },
		func() { w.Observation.Recovery = w.readRecord(p.Now) },
		func() { w.readDrift(memory) },
		func() { w.Observation.KeptCopies = w.keptCopies() },
		w.readPause,
		func() { w.readEndpoints(memory, p.Now) },
		w.readRequestedRevision,
		func() { w.migration.successor = w.nextSuccessor() },
		func() { w.readScaler(p.Writes) },
		func() { w.placement.observe(w) },
		w.readBudgets,
		func() { w.readTraffic(memory, p.Writes) },
		func() { w.noteIdleFlagger(memory, p.Now) },
		func() { w.CompileChecks(w.Canary, nil) },
		func() { w.Observation.Resources = w.resources() },
	)
	w.readTargetVersion()
}

// ObserveStored reads the sides only if the candidate has traffic, or the Canary is being deleted.
func (w *workloads) ObserveStored(name string) {
	stored := *w.Canary
	if stored.Spec.TargetRef.Name = name; stored.Status.RoutedWeight == 0 && stored.DeletionTimestamp == nil {
		return
	}
	unlisted := w.kind.Served(w.Reader) != nil
	names := perSide[string]{candidateSide: name, stableSide: w.kind.PrimaryName(&stored)}
	for side, name := range names {
		observed := w.observeSide(name, w.kind.Get(w.Reader, stored.Namespace, name))
		observed.Missing = observed.Missing && !unlisted // what cannot be listed may be serving
		*w.observed(side) = observed
	}
	w.readCoveredEndpoints()
}

// checkSpec finds what is wrong with the Canary itself, or not supported. It also chooses the routers.
func (w *workloads) checkSpec() {
	c := w.Canary
	if w.kind == nil {
		w.Report(problem.Halt("Unsupported", "a target of kind %s is not supported: use one of %s",
			c.Spec.TargetRef.Kind, strings.Join(slices.Sorted(maps.Keys(workload.Kinds)), ", ")))
	}
	w.CheckTargetKept()
	w.placement.checkSpec(w)
	r, err := registry.Lookup(w.ProviderName())
	if err != nil {
		w.Report(problem.Halt("Unsupported", "%v", err))
		return
	}
	w.Routers = snapshot.Routers{router.FormFor(r, c, routerCache{w})}
	if problems := w.placement.serviceProblems(c); len(problems) > 0 {
		w.Report(problems...)
		return
	}
	w.CheckSupport()
}

// resources lists the optional types in which the Canary has objects or is about to.
func (w *workloads) resources() (names []string) {
	for _, kind := range w.scalerKinds() {
		if kind == w.ScalerKind() || len(kube.List(w.Reader, kind.Type(), kube.KeyOf(w.Canary))) > 0 {
			names = append(names, kind.Type().String())
		}
	}
	for _, kind := range w.routeKinds() {
		if slices.Contains(w.Routers.Kinds(), kind) ||
			len(kube.List(w.Reader, routeTypes[kind], kube.KeyOf(w.Canary))) > 0 {
			names = append(names, routeTypes[kind].String())
		}
	}
	for _, kind := range w.interceptorKinds() {
		names = append(names, kind.String())
	}
	slices.Sort(names)
	return names
}

func (w *workloads) Source() revision.Source { return w.source }

func (w *workloads) Template() snapshot.Template {
	if w.target == nil {
		return snapshot.Template{}
	}
	kind := w.kind
	return snapshot.Template{
		Resource: kind.Resource(), Fingerprint: w.target.View.Template.Fingerprint,
		FingerprintOf: func(u *unstructured.Unstructured) string { return kind.Template(u).Outline().Fingerprint },
	}
}

func (w *workloads) Pods() snapshot.Pods {
	return snapshot.Pods{
		Identity: w.identity, Watched: w.watched, PatternOf: snapshot.NoPattern,
		HaveServices: w.services != nil, BehindApex: w.placement.apexServes(w.ProviderName()),
	}
}

// The two sides, as indexes of a perSide.
const (
	stableSide = iota
	candidateSide
)

// perSide holds a value for each side.
type perSide[T any] [2]T

// serviceSuffixes end the name of each side's Service.
var serviceSuffixes = perSide[string]{stableSide: workload.Suffix, candidateSide: service.CanarySuffix}

func (w *workloads) serviceName(side int) string {
	return w.Canary.ServiceName() + serviceSuffixes[side]
}

// observed returns a side of the observation.
func (w *workloads) observed(side int) *rollout.Side {
	return perSide[*rollout.Side]{stableSide: &w.Observation.Stable, candidateSide: &w.Observation.Candidate}[side]
}
