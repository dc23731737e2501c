package rollout

import (
	"cmp"
	"fmt"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// InPlace is the state of a target that is released in place, measured against the stored status.
type InPlace struct {
	// Size is how many pods it is set to, and Wanted how many of them are to be the candidate's.
	Size, Wanted int32
	// Reverting counts the pods that are yet to go back to the stable side's revision.
	Reverting int32
	// Waiting says why Route.Written is false.
	Waiting string
	// Managed is true once a Canary has taken charge of its updates. Unsettled is why none can yet.
	Managed   bool
	Unsettled string
	// Unanalysable is why a revision could not be analysed, if one had to be.
	Unanalysable string
	// UpdatedOutside is true when every pod that is left runs a revision other than the promoted one.
	UpdatedOutside bool
}

// inPlace is for a target whose own pods are both sides. The candidate has none until it has a weight, and gains them
// by that weight. Kubernetes moves the stable side's revision once every pod has the new one, and that is final.
type inPlace struct{ byRoute }

var inPlaceWords = words{
	starting: "Releasing", promoted: "Updated every pod of",
	rollingBack: "Returning the updated pods of", rolledBack: "rolled back",
	promoting: func(s state) string { return "Updating every pod of " + s.targetName() },
	aborted:   func(s state) string { return "its pods go back to revision " + s.status.PromotedRevision },
}

const inPlaceKind = "StatefulSet"

// inPlaceRefusals has the commands that would give the pods a revision which is not the template's.
var inPlaceRefusals = map[v1beta1.CommandVerb]string{
	v1beta1.VerbUndo: "a StatefulSet can only go on to the revision in its template: " +
		"put the earlier template back, and promote --full if it cannot wait",
	v1beta1.VerbPromoteConfig: "the config of a StatefulSet is not tracked, so its pods read the originals",
}

// initialize takes what the pods run as promoted, once no other revision can reach them.
// A Canary that was made again may find a revision waiting, so a release follows at once.
func (inPlace) initialize(d *decision) bool {
	status, target := d.status, d.obs.InPlace
	status.Phase = v1beta1.PhaseInitializing
	if p := d.problem(v1beta1.EffectNoRun); p != nil {
		d.freeze(p.Message)
		return false
	}
	if status.Message = target.Unsettled; status.Message != "" {
		return false
	}
	status.Target, status.Revision, d.intent.Revision = d.obs.Target, d.obs.Stable.Revision, d.obs.Stable.Revision
	if !target.Managed {
		status.Message = "taking charge of the updates of " + d.obs.Candidate.Name
		return false
	}
	status.PromotedRevision, status.TakenRevision = status.Revision, status.Revision
	d.reportLastRun()
	reportInitialized(d.state, d.out)
	return true
}

func (p inPlace) review(d *decision) {
	target, run := d.obs.InPlace, d.status.Run
	p.byRoute.review(d)
	switch {
	case p.irreversible(d.state):
	case target.UpdatedOutside:
		p.acceptCurrentRevision(d)
	case run == nil:
	case target.Unanalysable != "" && !Promoting(run) && !d.skipsAnalysis():
		d.withdraw(target.Unanalysable)
	default:
		p.recordProgress(run, target.Size, d.obs.Candidate.Available)
	}
}

// acceptCurrentRevision records as promoted a revision that Kubernetes has given every pod, as it does
// when there are none. Later runs need the truth to start from.
func (inPlace) acceptCurrentRevision(d *decision) {
	status, stable := d.status, d.obs.Stable
	reason := "Kubernetes made it the current revision of " + stable.Name + ", as it does once no other pod is left"
	if status.Run != nil {
		d.withdraw(reason)
	}
	d.endWatch(reason)
	d.newRun(stable.Revision, d.imagesOf(stable.Revision), "")
	status.PreviousRevision = status.PromotedRevision
	status.PromotedRevision, status.TakenRevision = stable.Revision, stable.Revision
	const unpromoted = " is in production without having been promoted"
	d.out.warn("Revision %s of %s%s: %s", stable.Revision, d.targetName(), unpromoted, reason)
	d.finishRun(v1beta1.OutcomeSkippedAnalysis, reason, "Revision "+stable.Revision+unpromoted+".")
}

// recordProgress gives each pod its own progress deadline, since they are replaced in turn. Pods that
// scaling has removed are no outage: their step starts over on those that follow.
func (inPlace) recordProgress(run *v1beta1.Run, size, ready int32) {
	switch was := run.InPlace; {
	case was == nil || was.Replicas != size:
		run.InPlace = &v1beta1.InPlaceProgress{Replicas: size, ReadyPods: ready}
		if was != nil && ready == 0 && run.Weight > 0 {
			run.DueAt = nil
		}
	case ready > was.ReadyPods:
		was.ReadyPods, run.WaitingSince = ready, nil
	}
}

// handBack returns the pods to the promoted revision, and then gives the target that revision's template and its
// own updates.
func (p inPlace) handBack(d *decision) {
	status := d.status
	switch halt := d.problem(v1beta1.EffectHalt); {
	case !d.obs.InPlace.Managed || status.Target == "" || status.Phase == v1beta1.PhaseTerminated:
		d.finalize()
		d.intent.Frozen = true
		return
	case halt != nil:
		d.halt(halt.Message + "; or " + forceDeletion)
		return
	}
	p.syncTraffic(d.draft)
	d.intent = Intent{HandBack: RestoreTarget, Revision: cmp.Or(status.PromotedRevision, status.Revision)}
	status.Message = fmt.Sprintf("giving %s the promoted revision and its own partition; if that fails, %s",
		d.obs.Candidate.Name, forceDeletion)
	// The pods were observed against the stored status, which may still have given a run its share.
	if d.obs.Stable.Revision == d.intent.Revision && !d.routeWritten() {
		d.intent.HandBack, status.Message = ClearTarget, p.describeDrain(d.state)+"; or "+forceDeletion
	}
}

// syncTraffic has nothing to wait for, as the weight is what brings the pods.
func (p inPlace) syncTraffic(d draft) {
	switch run := d.status.Run; {
	case run == nil:
		d.setWeight(0)
	case p.irreversible(d.state):
		run.Weight = 0
		d.setWeight(0)
	case Promoting(run):
		d.setWeight(100)
	default:
		d.setWeight(run.Weight)
	}
	if d.status.RoutedWeight > 0 || d.obs.InPlace.Reverting > 0 {
		d.status.Drain = cmp.Or(d.status.Drain, &v1beta1.Drain{})
	}
}

// clear waits for the pods of an earlier run to go back. What can hold that up is an old pod, so
// there is no deadline to fail this revision by. With no analysis, the promotion replaces them anyway.
func (p inPlace) clear(r *runner) bool {
	r.run.FreshPods = false
	p.syncTraffic(r.draft)
	if r.canary.Spec.SkipAnalysis || r.syncDrain() {
		return true
	}
	r.setPhase(v1beta1.PhaseProgressing)
	r.status.Message = p.describeDrain(r.state)
	return false
}

func (p inPlace) awaitCandidate(r *runner, _ int32) bool { return p.awaitRoute(r) }

// awaitRoute waits for the run's share of the pods to be updated and ready. With no analysis, any number will do.
func (p inPlace) awaitRoute(r *runner) bool {
	candidate, size := r.obs.Candidate, r.obs.InPlace.Wanted
	switch {
	case r.run.Weight == 0:
		return true
	case r.canary.Spec.SkipAnalysis:
		size = candidate.Pods
	case !r.routeWritten():
		return r.wait(p.describeDrain(r.state))
	}
	return size == 0 || ready(candidate, size, r.canary.CanaryReadyThreshold()) ||
		r.wait(waitingForPods(candidate, size))
}

func (p inPlace) awaitStable(r *runner) bool {
	return p.irreversible(r.state) || r.wait(p.describeDrain(r.state))
}

func (inPlace) awaitRoutable(*runner) bool { return true }
func (inPlace) keepRoute(*runner) bool     { return true }

func (inPlace) irreversible(s state) bool {
	return Promoting(s.status.Run) && s.obs.Stable.Revision == s.status.Run.Revision
}

// promotesWithoutTarget is false until then, since only the template's revision can be given to a pod.
func (p inPlace) promotesWithoutTarget(s state) bool { return p.irreversible(s) }

func (inPlace) describeRound(s state) string {
	return fmt.Sprintf("analysing on %d of %d pods", s.obs.Candidate.Pods, s.obs.InPlace.Size)
}

// describeDrain says what the pods wait for. The observation knows nothing yet of a weight that has just changed.
func (inPlace) describeDrain(s state) string {
	return cmp.Or(s.obs.InPlace.Waiting, "changing the pods of "+s.obs.Candidate.Name)
}

func (p inPlace) describeHeldTraffic(s state) string {
	if s.status.Drain != nil {
		return "; " + p.describeDrain(s)
	}
	return p.byRoute.describeHeldTraffic(s)
}
