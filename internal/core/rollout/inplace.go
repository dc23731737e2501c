package rollout

import (
	"cmp"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A target that is released in place goes through the same steps, with these differences. Both sides
// are its own pods, so the candidate has none until it has a weight, and gains them by that weight.
// The stable side's revision is moved by Kubernetes, once every pod has the new one, and cannot be moved back.

// InPlace is the state of such a target, measured against the stored status.
type InPlace struct {
	// Size is how many pods it is set to, and Wanted how many of them are to be the candidate's.
	Size, Wanted int32
	// Strays counts the pods that are yet to go back to the stable side's revision.
	Strays int32
	// Waiting says why Route.Written is false.
	Waiting string
	// Held is true once a Canary has taken charge of its updates. Unsettled is why none can yet.
	Held      bool
	Unsettled string
	// Unfit is why a revision could not be analysed, if one had to be.
	Unfit string
	// Overtaken is true when the stable side has come to run a revision other than the promoted one, and nothing else is left.
	Overtaken bool
}

// Promoting reports whether a run has come to give its revision to the stable side.
func Promoting(run *v1beta1.Run) bool { return run != nil && !before(run.Step, v1beta1.StepPromote) }

// ifInPlace chooses between two wordings.
func (d *decision) ifInPlace(inPlace, cloned string) string {
	if d.obs.InPlace != nil {
		return inPlace
	}
	return cloned
}

// initializeInPlace takes what the pods run as promoted, once no other revision can reach them.
func (d *decision) initializeInPlace() {
	s, target := &d.Status, d.obs.InPlace
	s.Phase = v1beta1.PhaseInitializing
	if p := d.problem(v1beta1.EffectNoRun); p != nil {
		d.freeze(p.Message)
		return
	}
	if s.Message = target.Unsettled; s.Message != "" {
		return
	}
	s.Target, s.Revision = d.obs.Target, d.obs.Stable.Revision
	d.Intent.Revision = s.Revision
	if !target.Held {
		s.Message = "taking charge of the updates of " + d.obs.Candidate.Name
		return
	}
	s.PromotedRevision, s.TakenRevision = s.Revision, s.Revision
	d.rest()
	d.event("Initialization done! %s", d.canaryName())
	d.alert(v1beta1.SeverityInfo, "New "+d.canary.Spec.TargetRef.Kind+" detected, initialization completed.", d.describe()...)
	d.release() // a Canary that was made again may find a revision waiting
}

// reviewInPlace follows what has happened to the target behind the run's back.
func (d *decision) reviewInPlace() {
	target, run := d.obs.InPlace, d.Status.Run
	switch {
	case target == nil || d.pastReturn():
	case target.Overtaken:
		d.acceptOvertaking()
	case run == nil:
	case target.Unfit != "" && !Promoting(run) && !overridden(d.canary, run).Spec.SkipAnalysis:
		d.withdraw(target.Unfit)
	default:
		d.noteProgress()
	}
}

// pastReturn is true once every pod has the revision that is being promoted in place.
func (d *decision) pastReturn() bool {
	return d.obs.InPlace != nil && Promoting(d.Status.Run) && d.obs.Stable.Revision == d.Status.Run.Revision
}

// goesOnAlone reports whether a promotion can finish although the target has moved on. In place, only the template's revision can be given to a pod.
func (d *decision) goesOnAlone() bool { return d.obs.InPlace == nil || d.pastReturn() }

// acceptOvertaking records as promoted a revision that Kubernetes has given every pod, as it does
// when there are none. Later runs need the truth to start from.
func (d *decision) acceptOvertaking() {
	s, revision := &d.Status, d.obs.Stable.Revision
	reason := "Kubernetes made it the current revision of " + d.obs.Stable.Name + ", as it does once no other pod is left"
	if s.Run != nil {
		d.withdraw(reason)
	}
	s.Run = &v1beta1.Run{ID: d.lastRun().ID + 1, Revision: revision, Strategy: StrategyOf(d.canary, d.obs.Route.Features), StartedAt: *d.after(0)}
	if revision == d.obs.Source.Revision {
		s.Run.Images = d.obs.Source.Images
	}
	s.PreviousRevision, s.PromotedRevision, s.TakenRevision = s.PromotedRevision, revision, revision
	s.FailedChecks, s.Checks, s.Comparisons = 0, nil, nil // they were of an earlier run
	d.warn("Revision %s of %s is in production without having been promoted: %s", revision, d.targetName(), reason)
	d.conclude(v1beta1.OutcomeSkippedAnalysis, reason, "Revision "+revision+" is in production without having been promoted.")
}

// noteProgress gives each pod its own progress deadline, since they are replaced in turn. Pods that
// scaling has removed are no outage: their step starts over on those that follow.
func (d *decision) noteProgress() {
	run, size, ready := d.Status.Run, d.obs.InPlace.Size, d.obs.Candidate.Available
	switch was := run.InPlace; {
	case was == nil || was.Replicas != size:
		if run.InPlace = (&v1beta1.InPlaceProgress{Replicas: size, ReadyPods: ready}); was != nil && ready == 0 && run.Weight > 0 {
			run.DueAt = nil
		}
	case ready > was.ReadyPods:
		was.ReadyPods, run.WaitingSince = ready, nil
	}
}

// steerInPlace is steer. There is nothing to wait for, as the weight is what brings the pods.
func (d *decision) steerInPlace() {
	s := &d.Status
	switch {
	case s.Run == nil:
		s.RoutedWeight = 0
	case d.pastReturn():
		s.RoutedWeight, s.Run.Weight = 0, 0
	case Promoting(s.Run):
		s.RoutedWeight = 100
	default:
		s.RoutedWeight = s.Run.Weight
	}
	if s.Drain == nil && (s.RoutedWeight > 0 || d.obs.InPlace.Strays > 0) {
		s.Drain = &v1beta1.Drain{}
	}
}

// clearInPlace waits for the pods of an earlier run to go back. What can hold that up is an old pod, so
// there is no deadline to fail this revision by. With no analysis, the promotion replaces them anyway.
func (d *decision) clearInPlace() bool {
	d.Status.Run.FreshPods = false
	if d.steer(); d.canary.Spec.SkipAnalysis || d.drained() {
		return true
	}
	d.setPhase(v1beta1.PhaseProgressing)
	d.Status.Message = d.draining()
	return false
}

// awaitShare reports whether the run's share of the pods is updated and ready. With no analysis, those that it has will do.
func (d *decision) awaitShare() bool {
	target, candidate := d.obs.InPlace, d.obs.Candidate
	size := target.Wanted
	switch {
	case d.Status.Run.Weight == 0:
		return true
	case d.canary.Spec.SkipAnalysis:
		size = candidate.Pods
	case !d.routeWritten():
		d.await(d.rearranging(), time.Time{})
		return false
	}
	if size == 0 || ready(candidate, size, d.canary.CanaryReadyThreshold()) {
		return true
	}
	d.await(waitingForPods(candidate, size), time.Time{})
	return false
}

// awaitEveryPod is awaitStable.
func (d *decision) awaitEveryPod() bool {
	if !d.pastReturn() {
		d.await(d.rearranging(), time.Time{})
	}
	return d.pastReturn()
}

// rearranging says what the pods wait for. The observation knows nothing yet of a weight that has just changed.
func (d *decision) rearranging() string {
	return cmp.Or(d.obs.InPlace.Waiting, "changing the pods of "+d.obs.Candidate.Name)
}

// handBackInPlace returns the pods to the promoted revision, and then gives the target that
// revision's template and its own updates.
func (d *decision) handBackInPlace() {
	s, halt := &d.Status, d.problem(v1beta1.EffectHalt)
	switch {
	case !d.obs.InPlace.Held || s.Target == "" || s.Phase == v1beta1.PhaseTerminated:
		d.letGo()
		d.Intent.Frozen = true
		return
	case halt != nil:
		d.halt(halt.Message + "; or " + forceDeletion)
		return
	}
	d.steer()
	d.Intent = Intent{HandBack: RestoreTarget, Revision: cmp.Or(s.PromotedRevision, s.Revision)}
	s.Message = "giving " + d.obs.Candidate.Name + " the promoted revision and its own partition; if that fails, " + forceDeletion
	// The pods were observed against the stored status, which may still have given a run its share.
	if d.obs.Stable.Revision == d.Intent.Revision && !d.routeWritten() {
		d.Intent.HandBack, s.Message = ClearTarget, d.rearranging()+"; or "+forceDeletion
	}
}

// refusalInPlace is for the commands that would give the pods a revision which is not the template's.
func refusalInPlace(s *v1beta1.CanaryStatus, verb v1beta1.CommandVerb) string {
	switch {
	case !strings.HasPrefix(s.Target, "StatefulSet/"):
		return ""
	case verb == v1beta1.VerbUndo:
		return "a StatefulSet can only go on to the revision in its template: put the earlier template back, and promote --full if it cannot wait"
	case verb == v1beta1.VerbPromoteConfig:
		return "the config of a StatefulSet is not tracked, so its pods read the originals"
	default:
		return ""
	}
}
