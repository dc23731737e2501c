package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A push that is taken back between two passes leaves the source as it was, though rounds may have measured
// its pods. The run is withdrawn, as it would have been had the push been seen.

const (
	// watchSilence is how long client-go takes to find that a connection is dead. Until then a watch seems healthy.
	watchSilence = 45 * time.Second
	// watchDelay is how soon a watch that works shows a write, whose time is to the second and by another clock.
	watchDelay = 5 * time.Second

	configRewritten = "a ConfigMap was written again, so pods with other data may have been judged"
)

// targetChanged withdraws the run if the target shows the traces of such a push.
func (s state) targetChanged(seen Pods) *ending {
	run, last := s.status.Run, s.lastRun()
	repeated := last.Revision == run.Revision && last.Reason == configRewritten // as by a tool that keeps writing
	switch was := run.TargetVersion; {
	case was == nil || !before(run.Step, v1beta1.StepCover) || s.unjudged():
	case templateReturned(*was, seen):
		return withdrawn("the template was changed and changed back, so pods of another revision may have been judged")
	case s.configMayHaveReturned(*was, seen) && !repeated:
		return withdrawn(configRewritten)
	}
	return nil
}

// templateReturned allows for one rollout, which cannot be there and back: admission has altered the
// template in an edit of ours. A lower number is that of a target that was made anew.
func templateReturned(was v1beta1.TargetVersion, seen Pods) bool {
	known := was.TemplateGeneration > 0 && seen.TemplateGeneration > 0
	rollouts := seen.TemplateGeneration - was.TemplateGeneration
	return known && (rollouts > 1 || rollouts < 0)
}

// configMayHaveReturned has only the time of a write to go by, which a new label moves too. So the write
// must have come while nobody watched, or be seen late and have come so soon after a container started that
// a watch may have been silent.
func (s state) configMayHaveReturned(was v1beta1.TargetVersion, seen Pods) bool {
	written := seen.ConfigWrittenAt
	if was.ConfigWrittenAt == nil || !written.After(was.ConfigWrittenAt.Time) {
		return false
	}
	unwatched := written.Before(s.obs.WatchingSince) || written.After(s.obs.Pods.ConfigWrittenAt)
	late := s.now.Sub(written).Abs() > watchDelay
	justBefore := func(t time.Time) bool { return !t.After(written) && t.After(written.Add(-watchSilence)) }
	return unwatched || late && slices.ContainsFunc(seen.Candidate, func(p Pod) bool {
		return justBefore(p.StartedAt) || justBefore(p.LastExit.StartedAt)
	})
}

// nextTargetVersion follows the config from when pods may read it, and the template from when it is rolled out.
func (s state) nextTargetVersion() *v1beta1.TargetVersion {
	run, seen := s.status.Run, s.obs.Pods
	version := ptr.Deref(run.TargetVersion, v1beta1.TargetVersion{})
	if seen.TemplateGeneration > 0 && !before(run.Step, v1beta1.StepPreRollout) {
		version.TemplateGeneration = seen.TemplateGeneration
	}
	if !seen.ConfigWrittenAt.IsZero() {
		version.ConfigWrittenAt = &metav1.Time{Time: seen.ConfigWrittenAt}
	}
	if !between(run.Step, v1beta1.StepStart, v1beta1.StepCover) || version == (v1beta1.TargetVersion{}) {
		return run.TargetVersion
	}
	return &version
}
