package snapshot

import (
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/router"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Under provider replicas, a target and its primary share one pool of pods.

func (w *World) pooled() bool { return w.provider() == router.ReplicasProvider }

// checkPool finds what a pool cannot do.
func (w *World) checkPool() {
	if !w.pooled() {
		return
	}
	spec := w.canary.Spec
	w.Observation.Pool = &rollout.Pool{Pulls: spec.Service == nil}
	if kind := spec.TargetRef.Kind; w.kind != nil && kind != workload.Deployments.Kind {
		w.report(problem.Halt("Unsupported", "provider replicas sets each side's number of pods, which a %s does not have: use another provider", kind))
	}
	if spec.Analysis.Iterations > 0 && !spec.SkipAnalysis {
		w.report(problem.NoRun("Unsupported", "spec.analysis.iterations is not supported by provider replicas, where a pod cannot be judged "+
			"without taking work: use stepWeights, or provider kubernetes for blue/green"))
	}
	if spec.Service != nil {
		return
	}
	for _, s := range kube.List(w.reader, service.Services, kube.KeyOf(w.canary)) {
		if kube.Borrower(s.Meta()) == w.canary.Name {
			w.report(problem.Halt("NoService", "spec.service is missing, and %s still leads to the primary: add it again, or delete that Service",
				service.Services.Describe(s.Namespace, s.Name)))
		}
	}
}

// readPool comes after the workloads, their revisions and the scaler.
func (w *World) readPool() {
	pool := w.Observation.Pool
	if pool == nil {
		return
	}
	if pool.Pulls {
		w.checkUnnamedService()
	} else {
		w.identity.Pool = workload.PoolOf(w.canary.Spec.TargetRef.Name)
		w.checkPoolLabels()
	}
	if w.scaler == nil || w.canary.Status.PromotedRevision == "" {
		return
	}
	if w.scaler.FixedByUser() {
		w.report(problem.NoRun("ScalerPaused", "%s is paused at a number of pods, which KEDA would give to each side: remove its paused-replicas annotation",
			w.scaler.Kind.Type().Describe(w.canary.Namespace, w.scaler.Source.Name)))
	}
	if err := scaler.CanGauge(w.reader); err != nil {
		w.report(problem.NoRun("DemandUnknown", "provider replicas reads demand from an HPA: %v", err))
	} else if w.canary.Status.RoutedWeight > 0 { // at other times its status is no reason for a pass
		var problems []v1beta1.Problem
		pool.Gauge, problems = w.scaler.Gauge(w.reader)
		w.report(problems...)
		if pool.Gauge != nil && w.doubtsScaler() {
			pool.Gauge.Partial = true // so that the total does not fall
		}
	}
}

func (w *World) checkUnnamedService() {
	c := w.canary
	s := kube.Get(w.reader, service.Services, c.Namespace, c.ServiceName())
	if s != nil && !kube.Owns(c, s.Meta()) && w.identity.Key != "" && s.View.Selector[w.identity.Key] == w.identity.Value {
		w.report(problem.Notice("ServiceNotNamed", "%s selects only the target, which has no pods between releases: add spec.service, so that it leads to the primary",
			service.Services.Describe(s.Namespace, s.Name)))
	}
}

// checkPoolLabels refuses a run in which the Service could not select both sides. To label a primary is to restart it.
func (w *World) checkPoolLabels() {
	c := w.canary
	if w.target != nil && w.target.View.Template.Pool != w.identity.Pool && c.DeletionTimestamp == nil {
		w.Observation.Candidate.RolledOut = false
	}
	refuse := problem.NoRun
	if run := c.Status.Run; c.Spec.SkipAnalysis || c.Status.PromotedRevision == "" || run != nil && run.Unjudged {
		refuse = problem.Notice
	}
	for _, id := range []string{c.Status.PromotedRevision, w.Observation.Source.Revision} {
		if stored := w.revisions.Find(id); stored != nil && stored.View.Primary.Pool != w.identity.Pool {
			w.report(refuse("NoSharedSelector", "revision %s was stored without label %s, by which Service %s/%s selects both sides: "+
				"release one new revision with spec.skipAnalysis, which gives the primary that label", id, workload.PoolLabel, c.Namespace, c.ServiceName()))
			return
		}
	}
}

func (w *World) spreads(weight int32) bool {
	return weight > 0 && w.identity.Pool != "" && w.target != nil && w.target.View.Template.Pool == w.identity.Pool
}

// renderPoolLabel labels the target's pods, or unlabels them, while there are none or before a run has any use for them.
func (w *World) renderPoolLabel(candidate rollout.Posture) []kube.Change {
	wanted := w.identity.Pool
	if w.canary.DeletionTimestamp != nil {
		wanted = ""
	}
	if w.target == nil || w.target.View.Template.Pool == wanted || w.target.View.Desired > 0 && (candidate != rollout.Active || wanted == "") {
		return nil
	}
	return []kube.Change{workload.JoinPool(w.kind.Resource(), w.target, wanted)}
}

// renderShares is all that is written for a pool that is suspended.
func (w *World) renderShares(intent rollout.Intent) []kube.Change {
	if intent.Candidate != rollout.Active {
		return nil
	}
	return slices.Concat(w.renderScalers(intent), w.renderStableSize(intent), w.renderCandidateSize(intent))
}

// The rest undoes a split by the status and the live objects alone, for a Canary that is halted or deleted.

func (w *World) renderPoolRetreat(status v1beta1.CanaryStatus) []kube.Change {
	return slices.Concat(w.narrowApex(), w.stopPulling(), w.restorePrimary(status))
}

// storedSides returns the Deployments that the status names. primary is nil unless it is this Canary's.
func (w *World) storedSides() (target, primary *workload.Live) {
	c := w.canary
	_, name, _ := strings.Cut(c.Status.Target, "/")
	target, primary = kube.Get(w.reader, workload.Deployments, c.Namespace, name), kube.Get(w.reader, workload.Deployments, c.Namespace, name+workload.Suffix)
	if primary != nil && !kube.Owns(c, primary.Meta()) {
		primary = nil
	}
	return target, primary
}

// restorePrimary gives the primary all of the pool, and its scaler back.
func (w *World) restorePrimary(status v1beta1.CanaryStatus) []kube.Change {
	if status.Pool == nil || status.Capacity == nil || status.Drain == nil || status.HandingBack {
		return nil
	}
	changes := w.unpinPrimary(status.Capacity.Primary)
	if _, primary := w.storedSides(); primary != nil && primary.View.Desired < status.Capacity.Primary {
		changes = append(changes, kube.Scale(workload.Deployments.Resource, primary.Meta(), status.Capacity.Primary))
	}
	return kube.Urgently(changes...)
}

func (w *World) unpinPrimary(floor int32) (changes []kube.Change) {
	for _, kind := range w.scalerKinds() {
		for _, s := range kube.List(w.reader, kind.Type(), kube.KeyOf(w.canary)) {
			if patch := scaler.Unpin(kind, s, floor); len(patch) > 0 && kube.Owns(w.canary, s.Meta()) {
				changes = append(changes, kube.Patch(kind.Type().Resource, s.Meta(), patch))
			}
		}
	}
	return kube.Urgently(changes...)
}

// stopPulling parks a target whose pods no Service can keep work from.
func (w *World) stopPulling() (changes []kube.Change) {
	c := w.canary
	if c.Status.Pool == nil || c.Spec.Service != nil {
		return nil
	}
	for _, kind := range w.scalerKinds() {
		for _, s := range kube.List(w.reader, kind.Type(), kube.KeyOf(c)) {
			if kube.Borrower(s.Meta()) == c.Name {
				changes = append(changes, kube.Patch(kind.Type().Resource, s.Meta(), kind.Hold(c.Name, s, rollout.Parked, 0)))
			}
		}
	}
	if target, _ := w.storedSides(); target != nil && target.View.Desired > 0 {
		changes = append(changes, kube.Scale(workload.Deployments.Resource, target.Meta(), 0))
	}
	return kube.Urgently(changes...)
}

// noFront serves pods that take no requests.
type noFront struct{ hasPrimary bool }

func (noFront) Sides(v1beta1.CanaryStatus) []kube.Change { return nil }
func (noFront) Apex(v1beta1.CanaryStatus) []kube.Change  { return nil }
func (noFront) Needed() []kube.Change                    { return nil }
func (noFront) Covered() bool                            { return false }
func (f noFront) HandedOver() bool                       { return f.hasPrimary }
func (noFront) HandBack() []kube.Change                  { return nil }
func (noFront) Problems() []v1beta1.Problem              { return nil }
