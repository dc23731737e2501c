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
	// Change is nil unless config data is all that the source has changed since the last revision that was tried.
	Change *ConfigChange
	// SecretsOnly is true when the run's revision, or else the last that was tried, has the promoted
	// one's template and ConfigMaps.
	SecretsOnly bool
	// Behind names the Secrets of which production has other data than the last revision that was tried.
	Behind []string
	// Rotated is production with the Secret data that it has yet to get, or nil.
	Rotated *DirectRevision
}

// ConfigChange is a change to config data.
type ConfigChange struct {
	// ConfigMaps and Secrets name those whose data differs.
	ConfigMaps, Secrets []string
	// Amends is true when it changes a Secret key in which the last revision that was tried differs from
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

// onlySecretsRotated reports whether the source is a rejected or undone revision with other Secret data, which
// starts no run. If that revision was itself no more than Secret data, new data for the same keys is its fix.
func (s state) onlySecretsRotated() bool {
	taken, config := s.status.TakenRevision, s.obs.Config
	// The observation knows nothing of a run that this decision has withdrawn.
	return config.Change.ofSecrets() && taken != s.status.PromotedRevision && !s.obs.Source.Unstorable &&
		taken == s.canary.Status.TakenRevision && (!config.SecretsOnly || !config.Change.Amends)
}

// followSecretChange withdraws a run whose revision is no longer the source, unless it can go on with new Secret data.
func (d *decision) followSecretChange() *ending {
	run := d.status.Run
	if !d.obs.Config.Change.ofSecrets() || direct(run) {
		return withdrawn(d.describeReplacement())
	}
	switch mayRestart := d.configRestarts() < restartLimit; {
	case !before(run.Step, v1beta1.StepCover): // it has passed, and the new data comes next
	case mayRestart && !d.rotatedSinceDeploy():
		return withdrawn(d.describeReplacement())
	case mayRestart && !d.awaitSettledConfig(), !d.awaitStoredSource():
	case mayRestart && Started(run):
		d.status.Rotation = d.newRotation()
		return withdrawn(d.describeReplacement())
	default:
		d.followSecrets()
	}
	return nil
}

// rotatedSinceDeploy reports whether a Secret has changed too late to be part of the run's deploy.
// A key that the deploy itself changed stays part of it, since the new value may not suit production's code.
func (s state) rotatedSinceDeploy() bool {
	deployedBy := s.status.Run.StartedAt.Add(max(absenceSettleTime, s.canary.Interval()))
	return !s.obs.Config.SecretsOnly && !s.obs.Config.Change.Amends && s.obs.Source.ChangedAt.After(deployedBy)
}

// followSecrets makes the source the run's revision.
func (d *decision) followSecrets() {
	status, run := d.status, d.status.Run
	if d.rotatedSinceDeploy() {
		status.Rotation = d.newRotation()
	}
	if Started(run) {
		d.out.warn("%s changes more often than a run of %s lasts, so the run goes on, "+
			"and the primary gets its newest data unanalysed", d.obs.Config.Change, d.targetName())
	} else {
		run.FreshPods = run.FreshPods || d.obs.Candidate.Pods > 0
	}
	if status.Revision == run.Revision {
		status.Revision = d.obs.Source.Revision
	}
	if run.Group != nil {
		run.Group.RotatedFrom = run.Revision
	}
	run.Revision = d.obs.Source.Revision
	d.recordSource()
}

// describeReplacement is the reason of a run that the source has replaced.
func (s state) describeReplacement() string {
	run, change := s.status.Run, s.obs.Config.Change
	if change == nil || !Started(run) || onHold(run) {
		return "a newer revision replaced it"
	}
	return dataChanged + change.String()
}

// configRestarts counts the latest runs that were withdrawn for config data, and for nothing else.
func (s state) configRestarts() (n int) {
	for _, r := range slices.Backward(s.status.History) {
		if r.Outcome != v1beta1.OutcomeWithdrawn || !strings.HasPrefix(r.Reason, dataChanged) {
			break
		}
		n++
	}
	return n
}

// reportConfigProblems returns those that the status itself shows: runs that never end, and a rotation that failed.
func reportConfigProblems(s state, out *effects) (problems []v1beta1.Problem) {
	status := s.status
	releasing := status.Run != nil || s.obs.Source.Revision != status.PromotedRevision
	if releasing && s.configRestarts() > restartLimit {
		problems = append(problems, problem.Notice("ConfigKeepsChanging",
			"%s changes more often than a run lasts, and each change starts the run again: annotate it with "+
				"flagger.app/config-tracking: disabled so that both sides share it, or use promote --full",
			strings.TrimPrefix(s.lastRun().Reason, dataChanged)))
		if !slices.Contains(status.Problems, problems[0]) {
			out.alert(v1beta1.SeverityWarn, "Canary keeps starting again.", fact("Reason", problems[0].Message))
		}
	}
	if r := status.Rotation; r != nil && r.Failure != "" {
		problems = append(problems, problem.Notice("RotationFailed",
			"production has not taken the new Secret data, since %s: correct the Secret, or use promote --config-only",
			r.Failure))
	}
	return problems
}

// describeRejectedSecrets says, for the message of a Failed Canary, that Secret data was rejected with its template.
func (s state) describeRejectedSecrets() string {
	config := s.obs.Config
	if s.status.Phase != v1beta1.PhaseFailed || len(config.Behind) == 0 || config.SecretsOnly ||
		s.status.Rotation != nil {
		return ""
	}
	return "; production lacks its changes to Secret " + strings.Join(config.Behind, ", ") +
		", which promote --config-only would give it"
}
