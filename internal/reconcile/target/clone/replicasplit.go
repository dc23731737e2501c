package clone

import (
	"maps"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/scaler/kedahttp"
	"github.com/haldane-cd/haldane/internal/resource/service"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// replicaSplit is provider replicas. The target and its primary divide one total of pods, and the candidate's share
// of the work is its share of those. Pods with no Service are workers, which pull their work.
type replicaSplit struct{}

func (replicaSplit) checkSpec(w *workloads) {
	spec := w.Canary.Spec
	w.Observation.ReplicaSplit = &rollout.ReplicaSplit{Pulls: spec.Service == nil}
	if kind := spec.TargetRef.Kind; w.kind != nil && kind != workload.Deployments.Kind {
		w.Report(problem.Halt("Unsupported",
			"provider replicas sets each side's number of pods, which a %s does not have: use another provider", kind))
	}
	if spec.Analysis.Iterations > 0 && !spec.SkipAnalysis {
		w.Report(problem.NoRun("Unsupported",
			"spec.analysis.iterations is not supported by provider replicas, where a pod cannot be judged "+
				"without taking work: use stepWeights, or provider kubernetes for blue/green"))
	}
	if spec.Service != nil {
		w.Report(service.CheckName(w.Canary)...)
		return
	}
	for _, s := range kube.List(w.Reader, service.Services, kube.KeyOf(w.Canary)) {
		if kube.ModifiedBy(s.Meta()) == w.Canary.Name {
			w.Report(problem.Halt("NoService",
				"spec.service is missing, and %s still leads to the primary: add it again, or delete that Service",
				service.Services.Describe(s.Namespace, s.Name)))
		}
	}
}

func (replicaSplit) serviceProblems(*v1beta1.Canary) []v1beta1.Problem { return nil }

func (replicaSplit) observe(w *workloads) {
	split := w.Observation.ReplicaSplit
	if split.Pulls {
		w.checkUnnamedService()
	} else {
		w.identity.SplitLabel = workload.SplitLabelValue(w.Canary.Spec.TargetRef.Name)
		w.checkSplitLabels()
	}
	if w.scaler == nil || w.Canary.Status.PromotedRevision == "" {
		return
	}
	if w.scaler.FixedByUser() {
		w.Report(problem.NoRun("ScalerPaused", "%s is paused at a number of pods, which KEDA would give to each side: "+
			"remove its paused-replicas annotation",
			w.scaler.Kind.Type().Describe(w.Canary.Namespace, w.scaler.Source.Name)))
	}
	if err := scaler.CheckHPAsServed(w.Reader); err != nil {
		w.Report(problem.NoRun("DemandUnknown", "provider replicas reads demand from an HPA: %v", err))
	} else if w.Canary.Status.RoutedWeight > 0 { // at other times its status is no reason for a pass
		var problems []v1beta1.Problem
		split.HPA, problems = w.scaler.Measurement(w.Reader)
		w.Report(problems...)
		if split.HPA != nil && w.scalerUnverified() {
			split.HPA.Partial = true // so that the total does not fall
		}
	}
}

func (w *workloads) checkUnnamedService() {
	c := w.Canary
	s := kube.Get(w.Reader, service.Services, c.Namespace, c.ServiceName())
	if s != nil && !kube.Owns(c, s.Meta()) && w.identity.Key != "" &&
		s.View.Selector[w.identity.Key] == w.identity.Value {
		w.Report(problem.Notice("ServiceNotNamed", "%s selects only the target, which has no pods between releases: "+
			"add spec.service, so that it leads to the primary",
			service.Services.Describe(s.Namespace, s.Name)))
	}
}

// checkSplitLabels refuses a run in which the Service could not select both sides. Labelling a primary would restart
// it.
func (w *workloads) checkSplitLabels() {
	c := w.Canary
	if w.target != nil && w.target.View.Template.SplitLabel != w.identity.SplitLabel && c.DeletionTimestamp == nil {
		w.Observation.Candidate.RolledOut = false
	}
	refuse := problem.NoRun
	if run := c.Status.Run; c.Spec.SkipAnalysis || c.Status.PromotedRevision == "" || run != nil && run.Unjudged {
		refuse = problem.Notice
	}
	for _, id := range []string{c.Status.PromotedRevision, w.Observation.Source.Revision} {
		if stored := w.revisions.Find(id); stored != nil && stored.View.Primary.SplitLabel != w.identity.SplitLabel {
			w.Report(refuse("NoSharedSelector",
				"revision %s was stored without label %s, by which Service %s/%s selects both sides: "+
					"release one new revision with spec.skipAnalysis, which gives the primary that label", id,
				workload.SplitLabelKey, c.Namespace, c.ServiceName()))
			return
		}
	}
}

func (replicaSplit) planInterceptor(w *workloads, app kedahttp.App) kedahttp.Plan {
	app.ReplicaSplit = true
	return app.Plan(w.Reader)
}

// scalerProblems drops the warning that both sides scale on one signal, which is what a replica split wants.
func (replicaSplit) scalerProblems(problems []v1beta1.Problem) []v1beta1.Problem {
	return slices.DeleteFunc(problems, isSignalShared)
}

func (replicaSplit) portProblems(c *v1beta1.Canary, next string, from, to service.Side) []v1beta1.Problem {
	waived := c.Spec.SkipAnalysis || c.Status.Run != nil && c.Status.Run.Steering.Override != ""
	if _, shared := from.TargetPorts.Shared(from.Ports, to.TargetPorts, to.Ports); shared || waived {
		return nil
	}
	return []v1beta1.Problem{problem.NoRun("PortMoved",
		"revision %s listens on another port or protocol than the primary, and provider replicas has one "+
			"Service for both: release it with spec.skipAnalysis, or, if only the number has moved, "+
			"give the port the same name in both templates", next)}
}

func (replicaSplit) apexServes(string) bool { return true }

// apexLeads selects both sides only once the target's pods have the label that they share.
func (replicaSplit) apexLeads(w *workloads, weight int32) service.Leads {
	if weight > 0 && w.identity.SplitLabel != "" && w.target != nil &&
		w.target.View.Template.SplitLabel == w.identity.SplitLabel {
		return service.ToBoth
	}
	return service.ToPrimary
}

// deletedRoutes takes back any that an earlier provider has left leading to the candidate.
func (replicaSplit) deletedRoutes(w *workloads, _ routing) []kube.Change { return w.renderRetreats() }

// prioritize hurries, since the target's pods take work for as long as they exist.
func (replicaSplit) prioritize(change kube.Change) kube.Change {
	change.Urgent = true
	return change
}

// The rest runs under any placement, and does nothing unless the status or the live objects show a replica split.
// So it undoes one for a Canary that is halted or deleted, or whose provider has been changed.

// renderSplitLabel adds or removes the label that both sides' pods share. That replaces the target's pods, so it is
// done while there are none, or before a run has any use for them.
func (w *workloads) renderSplitLabel(candidate rollout.CandidateState) []kube.Change {
	wanted := w.identity.SplitLabel
	if w.Canary.DeletionTimestamp != nil {
		wanted = ""
	}
	if w.target == nil || w.target.View.Template.SplitLabel == wanted ||
		w.target.View.Desired > 0 && (candidate != rollout.Active || wanted == "") {
		return nil
	}
	return []kube.Change{workload.SetSplitLabel(w.kind.Resource(), w.target, wanted)}
}

// leadApexToPrimary takes the candidate's pods out of the app's own Service, where a replica split has put them, or a
// candidate that covers for the primary. The primary's Service has the selector and the target ports that lead back.
func (w *workloads) leadApexToPrimary() (changes []kube.Change) {
	status := w.Canary.Status
	if status.Pool == nil && status.Drain == nil || status.PromotedRevision == "" || status.HandingBack {
		return nil
	}
	for _, apex := range kube.List(w.Reader, service.Services, kube.KeyOf(w.Canary)) {
		primary := kube.Get(w.Reader, service.Services, apex.Namespace, apex.Name+workload.Suffix)
		if primary != nil && kube.Owns(w.Canary, primary.Meta()) &&
			!maps.Equal(apex.View.Selector, primary.View.Selector) {
			changes = append(changes, service.PointLike(apex, primary))
		}
	}
	return kube.Urgently(changes...)
}

// storedSides returns the Deployments that the status names. primary is nil unless it is this Canary's.
func (w *workloads) storedSides() (target, primary *workload.Live) {
	c := w.Canary
	_, name, _ := strings.Cut(c.Status.Target, "/")
	target, primary = kube.Get(w.Reader, workload.Deployments, c.Namespace, name), kube.Get(w.Reader,
		workload.Deployments, c.Namespace, name+workload.Suffix)
	if primary != nil && !kube.Owns(c, primary.Meta()) {
		primary = nil
	}
	return target, primary
}

// restorePrimarySize gives the primary the whole total of pods, and unpins its scaler.
func (w *workloads) restorePrimarySize(status v1beta1.CanaryStatus) []kube.Change {
	if status.Pool == nil || status.Capacity == nil || status.Drain == nil || status.HandingBack {
		return nil
	}
	changes := w.unpinPrimary(status.Capacity.Primary)
	if _, primary := w.storedSides(); primary != nil && primary.View.Desired < status.Capacity.Primary {
		changes = append(changes, kube.Scale(workload.Deployments.Resource, primary.Meta(), status.Capacity.Primary))
	}
	return kube.Urgently(changes...)
}

// parkWorkers parks a target of workers, since no Service can keep work from them.
func (w *workloads) parkWorkers() (changes []kube.Change) {
	c := w.Canary
	if c.Status.Pool == nil || c.Spec.Service != nil {
		return nil
	}
	for kind, s := range w.liveScalers {
		if kube.ModifiedBy(s.Meta()) == c.Name {
			changes = append(changes, w.setScaler(kind, s, rollout.Parked))
		}
	}
	if target, _ := w.storedSides(); target != nil && target.View.Desired > 0 {
		changes = append(changes, kube.Scale(workload.Deployments.Resource, target.Meta(), 0))
	}
	return kube.Urgently(changes...)
}
