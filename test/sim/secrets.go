package sim

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 3 and 9, for a Secret that rotates. Its data is no part of a version: no rotation is faulty.

// configSettling is how long a run goes on after a change to config, in case more of a deploy is to come.
const configSettling = 2 * time.Second

// secrets is what the oracle knows of an app's Secret.
type secrets struct {
	rotatedAt model.Instant
	// alone is true if the latest run is of the promoted version, and so releases nothing but the Secret.
	alone bool
}

// rotateSecret changes the password once, or several times at a pace that no run can keep up with.
func (a *app) rotateSecret() bool {
	if !a.spec.secret {
		return false
	}
	for i := range pick(a.Rand, 1, 1, 1, 4) {
		a.After(time.Duration(i)*5*time.Second, func() {
			a.write(password, model.ConfigData(model.Secrets, a.newName("s", good)))
			a.secrets.rotatedAt = a.Now()
			a.noteInterference(configSettling)
			a.runsAllowed++
		})
	}
	return true
}

func (a *app) password() string { return model.ConfigValue(a.API.Get(password)) }

// rotating reports whether the Secret alone may be what is released: the primary is not set to read its present data,
// or has been in the latest run.
func (a *app) rotating() bool {
	return a.spec.secret && a.primarysPassword() != a.password() || a.secrets.alone
}

func (a *app) primarysPassword() string {
	return a.copies[model.Key{Resource: model.Secrets, Name: a.primary.Template.Secret}]
}

// checkRerun makes sure that a new run is not of a version that was rejected, with only a rotation for its cause.
func (a *app) checkRerun(run v1beta1.Run, forGroup bool) {
	n, v := len(a.status.History), a.revisions[run.Revision]
	if a.secrets.alone = a.spec.secret && v == a.promoted; n == 0 || a.secrets.alone || a.recreated {
		return
	}
	last := a.status.History[n-1]
	asked := max(a.pushedAt, a.sentAt) >= a.runSince-reactionTime || a.editedAt > 0 || forGroup
	if last.Outcome == v1beta1.OutcomeRolledBack && a.revisions[last.Revision] == v && !asked {
		a.violate(3, "%s was rejected, and is tried again though nobody has asked for that", v)
	}
}

// checkSecretAtRest makes sure that production has a password which came after the last run.
func (a *app) checkSecretAtRest() {
	i := slices.IndexFunc(a.primary.Pods, func(p *model.Pod) bool { return p.Secret != a.password() })
	if a.spec.secret && i >= 0 && a.secrets.rotatedAt > a.endedAt {
		pod := a.primary.Pods[i]
		a.violate(9, "pod %s is left with %s, and the Secret has %s", pod, pod.Secret, a.password())
	}
}
