// Package rollout decides the life of a release. It is pure: it holds no client and reads no clock.
//
// Read it in this order: decide.go, for what outranks what; plan.go, for the steps of each
// strategy; steps.go, for what each step waits for; traffic.go and capacity.go, for the rules
// that every step obeys; command.go and hold.go, for the say that people have.
package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Options are the controller's settings that bear on decisions.
type Options struct {
	// KStatus adds the Ready, Reconciling and Stalled conditions.
	KStatus bool
	// EventReceiver is true when Canaries with no event hook of their own have a global one.
	EventReceiver bool
	// AlertReceiver is the same for alerts.
	AlertReceiver bool
}

// Decide returns what should happen next to c, which it does not modify.
//
// The caller must store the returned status before it acts on anything else in the Decision.
// Every effect follows from that status, so a crash between the two loses nothing.
func Decide(c *v1beta1.Canary, obs Observation, opts Options, now time.Time) Decision {
	d := &decision{
		Decision: Decision{Status: *c.Status.DeepCopy()},
		canary:   c,
		obs:      obs,
		opts:     opts,
		now:      now.Truncate(time.Microsecond), // the precision of stored clocks
	}
	d.yieldToFlagger()
	d.reportConfig()
	d.noteProblems()
	d.hearJobs()
	d.hearOrders()
	switch {
	case c.DeletionTimestamp != nil:
		d.finishRotation()
		d.handBack()
	case c.Spec.Suspend && !d.Status.Aborting:
		d.suspend()
	case d.problem(v1beta1.EffectHalt) != nil:
		d.halt(d.problem(v1beta1.EffectHalt).Message)
	case d.Status.PromotedRevision != "":
		d.release()
	case d.obs.InPlace != nil:
		d.initializeInPlace()
	case d.awaitsRecovery():
		d.awaitRecovery()
	case !d.hasWorkingPrimary():
		d.initialize()
	case d.takeOver():
		d.release()
	}
	d.keepSlot()
	d.refuseRest()
	d.tendJobs()
	d.askForSeries()
	d.deliver()
	d.bound()
	d.report()
	return d.Decision
}

// decision is a Decision being made, with what it is made from.
type decision struct {
	Decision
	canary *v1beta1.Canary
	obs    Observation
	opts   Options
	now    time.Time

	// awaited is whether the current step is waiting for pods or a route.
	awaited bool
	// owed counts the announcements made in this decision.
	owed int
	// blocker is why a revision cannot be taken up, when a person has to act.
	blocker string
}

// release handles an initialized Canary. A change of revision outranks the run under way.
func (d *decision) release() {
	d.noteRequestedSize()
	d.noteStableSize()
	d.reckonDemand()
	d.reviewInPlace()
	if d.Status.Run != nil {
		d.review()
	}
	d.obey()
	d.reviewPods()
	if d.Status.Run == nil && !d.Status.Aborting && !d.Intent.Admit {
		d.takeUp()
	}
	if d.Status.Run != nil {
		d.advanceAsSteered()
	}
	d.notePods()
	d.steer()
	if run := d.Status.Run; run != nil && run.MakingRoom {
		d.drained()
	}
	if d.Status.Run == nil {
		d.noteRequestedSize()
		d.drained()
		if d.Status.Phase == v1beta1.PhaseFailed {
			d.rest()
			d.Status.Message += d.heldTraffic() + d.secretsBehind()
		}
	}
	d.bakeCookies()
	d.rotate()
	d.size()
	d.sizeAsSteered()
	d.apportion()
	d.sizeForRotation()
}

func (d *decision) suspend() {
	if d.Status.ObservedGeneration != d.canary.Generation {
		d.event("skipping canary run as object is suspended")
	}
	d.freeze("suspended: clear spec.suspend to go on")
	d.scaleInSuspension()
}

// freeze leaves every object alone. The deadlines start afresh when the Canary thaws.
func (d *decision) freeze(why string) {
	d.Intent = Intent{Frozen: true}
	d.Status.Message = why
	if d.Status.Phase == "" {
		d.Status.Phase = v1beta1.PhaseInitializing
	}
	if !d.canary.Spec.Suspend {
		d.blocker = why
	}
	if run := d.Status.Run; run != nil {
		run.WaitingSince, run.GateSince, run.StepSince = nil, nil, nil
		run.PendingSince, run.Steering.HeldSince = nil, nil
		if !unmeasured(run) { // only a round that has an answer ends that
			run.ErrorSince = nil
		}
	}
	if rotation := d.Status.Rotation; rotation != nil {
		rotation.Since = nil
	}
}

// noteProblems stores the observed problems, and announces each when it first appears.
func (d *decision) noteProblems() {
	d.obs.Problems = boundProblems(slices.Concat(d.obs.Problems, d.seriesProblems()))
	for _, p := range d.obs.Problems {
		if !slices.Contains(d.Status.Problems, p) {
			d.warn("%s", p.Message)
		}
	}
	d.Status.Problems = d.obs.Problems
}

var effectsByGravity = []v1beta1.ProblemEffect{
	v1beta1.EffectHalt, v1beta1.EffectNoRun, v1beta1.EffectNoNewRun, v1beta1.EffectNone,
}

// problem returns the gravest problem whose effect is at least the given one.
func (d *decision) problem(atLeast v1beta1.ProblemEffect) *v1beta1.Problem {
	for _, effect := range effectsByGravity[:slices.Index(effectsByGravity, atLeast)+1] {
		for i, p := range d.obs.Problems {
			if p.Effect == effect {
				return &d.obs.Problems[i]
			}
		}
	}
	return nil
}

// reached reports whether t has come. If it has not, the Canary is looked at again then.
func (d *decision) reached(t time.Time) bool {
	if !d.now.Before(t) {
		return true
	}
	if d.WakeAt.IsZero() || t.Before(d.WakeAt) {
		d.WakeAt = t
	}
	return false
}

func (d *decision) after(delay time.Duration) *metav1.MicroTime {
	return &metav1.MicroTime{Time: d.now.Add(delay)}
}
