package sim

import (
	"slices"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 3 and 8, for a pre-start Job. It runs in its revision's own pod, which is how the oracle knows its version.

func (s spec) preStarts() bool { return slices.Contains(s.jobs.types, v1beta1.PreStartHook) }

// checkPreStartJob judges one that has just been made.
func (a *app) checkPreStartJob(o *model.Object, ran *jobRun) {
	template := model.TemplateOf(model.At[jsonObject](o.Fields, "spec", "template"))
	if v := a.versionOf(template); v != ran.version {
		a.violate(3, "%s is for %s, and runs %s", o.Key, ran.version, v)
	}
	for _, other := range a.jobs.byName {
		switch {
		case other.hook != v1beta1.PreStartHook:
		case other.revision == ran.revision && other.passed && !other.unread:
			a.violate(8, "%s is for %s, whose pre-start Job has passed", o.Key, ran.version)
		case !other.over:
			a.violate(8, "%s is made while another pre-start Job runs", o.Key)
		}
	}
}

// notePushForPreStart excuses the pods of a push that Haldane could not have kept from starting. It cannot pause a
// target whose pods are on their way, and nothing keeps a pod from reading an edited ConfigMap.
func (a *app) notePushForPreStart(v model.Version) {
	if !a.spec.preStarts() {
		return
	}
	starting := a.recently(func(m appState) bool { return m.targetReady < m.targetSize }) || !a.target.RolledOut()
	sameImage := slices.ContainsFunc(a.target.Pods, func(p *model.Pod) bool { return p.Version.Image == v.Image })
	if len(a.pushed) == 0 || !a.managed() || starting || sameImage {
		a.recordOf(v).mayStart = true
	}
}

// noteUnseenPushes excuses those that the controller cannot know of as it starts a run's pods. Only a write to the
// target itself is refused for them, and only if they have changed it.
func (a *app) noteUnseenPushes(old v1beta1.CanaryStatus) {
	run := a.status.Run
	if !rollout.Started(run) || rollout.Started(old.Run) && !begins(run, old.Run) || a.pushedAt < a.knownUntil() {
		return
	}
	if v := a.desired(); a.spec.scaler != "" || v.Image == a.grant.version.Image {
		a.recordOf(v).mayStart = true
	}
}

// managed reports whether the target's pods are Haldane's to start and stop.
func (a *app) managed() bool {
	return a.handedOver && a.deletedAt == 0 && a.status.PromotedRevision != ""
}

// checkPreStarted makes sure that the target has no pod of a version whose Job has yet to pass.
func (a *app) checkPreStarted() {
	if !a.spec.preStarts() {
		return
	}
	for _, p := range a.target.Pods {
		// A deploy that sets replicas starts pods by itself.
		t := a.recordOf(p.Version)
		if t.mayStart = t.mayStart || t.approved && p.Version == a.promoted || !a.managed(); !t.mayStart &&
			(a.resizedAt == 0 || a.guard != nil && !a.guard.flaky && !a.guard.alone) {
			a.violate(3, "pod %s is started before its pre-start Job has passed", p)
		}
	}
}
