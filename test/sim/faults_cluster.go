package sim

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// The names of the Canaries that BadCanary adds.
const (
	panicking   = "panicking"
	undecodable = "undecodable"
)

func (a *app) crashProcess() bool {
	if a.process.dead {
		return false
	}
	a.process.crash()
	return true
}

// stallWatch holds back the changes of one type that the app has.
func (a *app) stallWatch() bool {
	anyObject := pick(a.Rand, a.API.List(func(*model.Object) bool { return true })...)
	resource := pick(a.Rand, model.Canaries, a.spec.kind(), anyObject.Resource)
	a.stall(resource, a.Between(200*time.Millisecond, 4*time.Second))
	return true
}

// pushUnseen pushes while the watches that would report it stall for as long as a run, and may take the push back.
func (a *app) pushUnseen() bool {
	lasting, before := a.Between(5*time.Second, 20*time.Second), a.desired()
	a.stall(a.spec.kind(), lasting)
	a.stall(model.ConfigMaps, lasting)
	if a.pushAgain(); a.Rand.IntN(2) == 0 {
		a.After(a.Between(time.Second, lasting), func() { a.setVersion(before) })
	}
	return true
}

func (a *app) stall(resource model.Resource, lasting time.Duration) {
	a.Logf("FAULT", "the watch of %s stalls for %s", resource, lasting)
	if a.stalledUntil == nil {
		a.stalledUntil = map[model.Resource]model.Instant{}
	}
	a.stalledUntil[resource] = max(a.stalledUntil[resource], a.Now()+lasting)
	a.noteDowntimeForAll(lasting)
}

// maxRelistDelay bounds how long a watch takes to come back after the API server has.
const maxRelistDelay = 3 * time.Second

// breakWatches drops every watch, mostly because the controller cannot reach the API server at all.
func (a *app) breakWatches() bool {
	lasting := pick(a.Rand, time.Second, 10*time.Second, 65*time.Second)
	spread := pick(a.Rand, maxLag, maxRelistDelay)
	a.watchesDownUntil = max(a.watchesDownUntil, a.Now()+lasting)
	if lasting > 10*time.Second || a.Rand.IntN(2) == 0 {
		a.serverDownUntil = a.watchesDownUntil
	}
	a.Logf("FAULT", "watches are down for %s; so is the server: %t", lasting, a.serverDownUntil > a.Now())
	a.process.watches.Break(lasting, spread)
	a.noteDowntimeForAll(a.watchesDownUntil - a.Now() + spread + maxLag)
	return true
}

func (a *app) slowEndpoints() bool {
	a.endpointsSlowUntil = a.Now() + 15*time.Second
	return true
}

func (a *app) slowProxy() bool {
	a.proxySlowUntil = a.Now() + 20*time.Second
	return true
}

// failPods evicts or fails one pod of a side or all of them, briefly or for longer than the progress deadline.
func (a *app) failPods() bool {
	side := pick(a.Rand, a.target, a.primary)
	if len(side.Pods) == 0 {
		side = a.primary
	}
	pods := side.Pods[:min(len(side.Pods), pick(a.Rand, 1, len(side.Pods)))]
	downFor := pick(a.Rand, time.Second, 3*time.Second, 6*time.Second, progressDeadline+5*time.Second)
	a.notePodLoss(downFor + 2*a.startup)
	for _, p := range slices.Clone(pods) {
		if downFor == time.Second {
			a.Evict(p)
		} else {
			a.Fail(p, downFor)
		}
	}
	return len(pods) > 0
}

// breakPrimary makes the primary's version fail from now on, as when a credential in it expires.
func (a *app) breakPrimary() bool {
	if len(a.primary.Pods) == 0 {
		return false
	}
	a.broken, a.damaged = a.primary.Pods[0].Version, true
	for _, p := range a.primary.Pods {
		if p.Version == a.broken {
			a.Fail(p, 0)
		}
	}
	a.notePodLoss(0)
	return true
}

func (a *app) stopProvider() bool {
	long := 3 * errorTimeout
	if a.spec.outwaitsErrors {
		long += unmeasuredLimit
	}
	a.providerDownUntil = a.Now() + pick(a.Rand, errorTimeout/2, long)
	return true
}

func (a *app) hangHooks() bool {
	a.hooksHangUntil = max(a.hooksHangUntil, a.Now()+a.Between(time.Second, 10*time.Second))
	return len(a.spec.hooks) > 0
}

// turnBad makes the version asked for fail its measurements from now on. Mostly that comes with something
// for which its rollback must not wait: a hook that hangs for long, or a status that cannot be stored.
func (a *app) turnBad() bool {
	t := a.recordOf(a.desired())
	turnBad := func() {
		a.Logf("FAULT", "%s fails from now on", a.desired())
		t.turnedBad = true
	}
	switch a.Rand.IntN(5) {
	case 0, 1:
		a.hooksHangUntil, a.longHookTimeout, a.onHang = a.Now()+time.Minute, true, turnBad
	case 2, 3:
		if a.refuseStatus(); a.readCanary() != nil && a.Rand.IntN(4) == 0 {
			a.send(rollout.NewCommand(a.readCanary(), v1beta1.VerbAbort))
		}
		fallthrough
	default:
		turnBad()
	}
	return true
}

func (a *app) changeDemand() bool {
	if a.spec.scaler != "" {
		a.SetDemand(a.traffic, pick(a.Rand, 0, 0, 1, 3, 6))
	}
	return a.spec.scaler != ""
}

// addBadCanary adds, for a while, a Canary that cannot be decoded or one whose every pass panics.
// The apps are allowed no extra time for it.
func (a *app) addBadCanary() bool {
	key := model.Key{Resource: model.Canaries, Name: pick(a.Rand, panicking, undecodable)}
	if a.API.Get(key) != nil {
		return false
	}
	canary := spec{provider: kubernetes, iterations: 1}.canary(key.Name)
	if key.Name == undecodable {
		canary = model.Merge(canary, model.Nest(2.5, "spec", "analysis", "stepWeight"))
	}
	a.write(key, canary)
	a.After(90*time.Second, func() {
		a.checkBadCanary(key)
		a.remove(key)
	})
	return true
}
