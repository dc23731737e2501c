package rollout

import (
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// A change to config data is a new revision, like any other. This file has the exceptions, which are for
// Secrets: those rotate on a schedule of their own, with nobody meaning to release anything.

const (
	// restartLimit is how often in a row a run starts again for a Secret, before it goes on with the new data.
	restartLimit = 2
	// dataChanged begins the reason of a run that was withdrawn for that, or for a ConfigMap.
	dataChanged = "the data changed in "
)

// Config is what is observed of the config of the source and of production.
type Config struct {
	// Change is nil unless config data is all that the source has changed since the revision last taken up.
	Change *ConfigChange
	// SecretsOnly is true when the run's revision, or else the one last taken up, has the promoted
	// one's template and ConfigMaps.
	SecretsOnly bool
	// Behind names the Secrets of which production has other data than the revision last taken up.
	Behind []string
	// Rotated is production with the Secret data that it is owed, or nil while it is owed none.
	Rotated *Wanted
}

// ConfigChange is a change to config data.
type ConfigChange struct {
	// ConfigMaps and Secrets name those whose data differs.
	ConfigMaps, Secrets []string
	// Amends is true when it changes a Secret key in which the revision last taken up differs from
	// production. That is known once the source is stored.
	Amends bool
}

func (c *ConfigChange) ofSecrets() bool { return c != nil && len(c.ConfigMaps) == 0 }

func (c *ConfigChange) String() string {
	if c.ofSecrets() {
		return "Secret " + strings.Join(c.Secrets, ", ")
	}
	return "ConfigMap " + strings.Join(c.ConfigMaps, ", ")
}

// rotatesAtRest reports whether the source is a rejected or undone revision with other Secret data,
// which starts no run. If that revision was itself no more than Secret data, new data for the same keys is its fix.
func (d *decision) rotatesAtRest() bool {
	s, config := &d.Status, d.obs.Config
	// The observation knows nothing of a run that this decision has withdrawn.
	if !config.Change.ofSecrets() || s.TakenRevision == s.PromotedRevision || d.obs.Source.Unstorable ||
		s.TakenRevision != d.canary.Status.TakenRevision || config.SecretsOnly && config.Change.Amends {
		return false
	}
	if d.configSettled() && d.sourceStored() {
		d.beginRotation()
		d.noteSource()
	}
	d.rest()
	return true
}

// outlastsChange reports whether the run goes on although the source is no longer its revision.
// While it does, the rest of the decision sees the two as one, since the target's pods are the run's.
func (d *decision) outlastsChange() bool {
	run := d.Status.Run
	if !d.obs.Config.Change.ofSecrets() || direct(run) {
		return false
	}
	restless := d.restarts() >= restartLimit
	switch {
	case !before(run.Step, v1beta1.StepCover): // it has passed, and the new data comes next
	case !restless && !d.rotatedSinceDeploy():
		return false
	case !restless && !d.configSettled(), !d.sourceStored():
	case !restless && Started(run):
		d.beginRotation()
		return false
	default:
		d.followSecrets()
	}
	d.obs.Source.Revision = run.Revision
	return true
}

// rotatedSinceDeploy reports whether a Secret has changed too late to be part of the run's deploy.
// A key that the deploy itself changed stays part of it, since the new value may not suit production's code.
func (d *decision) rotatedSinceDeploy() bool {
	run := d.Status.Run
	deployedBy := run.StartedAt.Add(max(absenceSettleTime, d.canary.Interval()))
	return !d.obs.Config.SecretsOnly && !d.obs.Config.Change.Amends && d.obs.Source.ChangedAt.After(deployedBy)
}

// followSecrets makes the source the run's revision.
func (d *decision) followSecrets() {
	s, run := &d.Status, d.Status.Run
	if d.rotatedSinceDeploy() {
		d.beginRotation()
	}
	if Started(run) {
		d.warn("%s changes more often than a run of %s lasts, so the run goes on, "+
			"and the primary gets its newest data unanalysed", d.obs.Config.Change, d.targetName())
	} else {
		run.FreshPods = run.FreshPods || d.obs.Candidate.Pods > 0
	}
	if s.Revision == run.Revision {
		s.Revision = d.obs.Source.Revision
	}
	run.Revision = d.obs.Source.Revision
	d.noteSource()
}

// replacement is the reason of a run that the source has replaced.
func (d *decision) replacement() string {
	run, change := d.Status.Run, d.obs.Config.Change
	if change == nil || !Started(run) || onHold(run) {
		return "a newer revision replaced it"
	}
	return dataChanged + change.String()
}

// restarts counts the latest runs that were withdrawn for config data, and for nothing else.
func (d *decision) restarts() (n int) {
	for _, r := range slices.Backward(d.Status.History) {
		if r.Outcome != v1beta1.OutcomeWithdrawn || !strings.HasPrefix(r.Reason, dataChanged) {
			break
		}
		n++
	}
	return n
}

func (d *decision) configSettled() bool {
	return d.reached(d.obs.Source.ChangedAt.Add(configSettleTime))
}

// sourceStored reports whether the source is a stored revision, and asks for that if it is not.
func (d *decision) sourceStored() bool {
	d.Intent.Admit = d.Intent.Admit || d.obs.Source.Revision == ""
	return d.obs.Source.Revision != ""
}

// reportConfig adds the problems that the status itself shows: runs that never end, and a rotation that failed.
func (d *decision) reportConfig() {
	s := &d.Status
	var problems []v1beta1.Problem
	releasing := s.Run != nil || d.obs.Source.Revision != s.PromotedRevision
	if releasing && d.restarts() > restartLimit {
		problems = append(problems, problem.Notice("ConfigKeepsChanging",
			"%s changes more often than a run lasts, and each change starts the run again: annotate it with "+
				"flagger.app/config-tracking: disabled so that both sides share it, or use promote --full",
			strings.TrimPrefix(d.lastRun().Reason, dataChanged)))
		if !slices.Contains(s.Problems, problems[0]) {
			d.alert(v1beta1.SeverityWarn, "Canary keeps starting again.", fact("Reason", problems[0].Message))
		}
	}
	if r := s.Rotation; r != nil && r.Failure != "" {
		problems = append(problems, problem.Notice("RotationFailed",
			"production has not taken the new Secret data, since %s: correct the Secret, or use promote --config-only",
			r.Failure))
	}
	d.obs.Problems = slices.Concat(d.obs.Problems, problems)
}

// secretsBehind says, for the message of a Failed Canary, that Secret data was rejected with its template.
func (d *decision) secretsBehind() string {
	s, config := &d.Status, d.obs.Config
	if s.Phase != v1beta1.PhaseFailed || len(config.Behind) == 0 || config.SecretsOnly || s.Rotation != nil {
		return ""
	}
	return "; production lacks its changes to Secret " + strings.Join(config.Behind, ", ") +
		", which promote --config-only would give it"
}
