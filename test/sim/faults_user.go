package sim

import (
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/sim/model"
)

func (a *app) pushAgain() bool {
	a.push(drawRelease(a.Rand, a.spec.config))
	return true
}

// revert goes back to the version before, or to any earlier one.
func (a *app) revert() bool {
	if len(a.pushed) < 2 {
		a.pushAgain()
		a.After(a.Between(0, 3*time.Second), func() { a.setVersion(a.pushed[0]) })
		return true
	}
	a.setVersion(pick(a.Rand, a.pushed[len(a.pushed)-2], pick(a.Rand, a.pushed...)))
	return true
}

// abort makes the rollback hook say yes to the version asked for.
func (a *app) abort() bool {
	t := a.recordOf(a.desired())
	t.aborted, t.abortedAt = true, a.Now()
	return true
}

func (a *app) hasCanary() bool { return a.API.Get(a.key(model.Canaries, "")) != nil }

func (a *app) editSpec() bool {
	if !a.hasCanary() {
		return false
	}
	a.noteSkip()
	a.spec.edit(a.Rand)
	a.editedAt = a.Now()
	a.runsAllowed++
	a.noteInterference(0)
	a.writeCanary()
	return true
}

// resize sets the target's replicas, or its scaler's bounds.
func (a *app) resize() bool {
	if a.spec.daemonSet {
		return false
	}
	a.noteInterference(0)
	if a.spec.scaler == "" {
		a.spec.replicas, a.resizedAt = pick(a.Rand, 1, 2, 5), a.Now()
		a.smallest = min(a.smallest, a.spec.replicas)
		a.write(a.key(a.spec.kind(), ""), model.Nest(int64(a.spec.replicas), "spec", "replicas"))
		return true
	}
	_, high := model.BoundFields(a.spec.scaler)
	a.spec.maxPods += 2
	a.write(a.key(a.spec.scaler, ""), model.Nest(int64(a.spec.maxPods), "spec", high))
	return true
}

func (a *app) suspend() bool {
	if !a.hasCanary() || a.spec.suspend {
		return false
	}
	lasting := pick(a.Rand, time.Second, 5*time.Second, progressDeadline+5*time.Second)
	a.spec.suspend = true
	a.noteDowntime(lasting)
	a.writeCanary()
	a.After(lasting, func() {
		if a.spec.suspend = false; a.hasCanary() {
			a.writeCanary()
		}
	})
	return true
}

// deleteAny deletes one of the objects that pass a test.
func (a *app) deleteAny(wanted func(*model.Object) bool) bool {
	objects := a.API.List(wanted)
	if len(objects) > 0 {
		a.remove(pick(a.Rand, objects...).Key)
	}
	return len(objects) > 0
}

func (a *app) deletePrimary() bool {
	a.notePodLoss(2 * a.startup)
	return a.deleteAny(func(o *model.Object) bool { return o.Key == a.key(a.spec.kind(), "-primary") })
}

func (a *app) deleteScalerCopy() bool {
	return a.deleteAny(func(o *model.Object) bool { return o.Key == a.key(a.spec.scaler, "-primary") })
}

func (a *app) deleteRoute() bool {
	key := spec{provider: a.spec.provider}.routeKey(a.name)
	if a.API.Get(key) == nil || a.spec.route == borrowedRoute {
		return false
	}
	if a.outageExcused = true; a.Rand.IntN(2) == 0 { // so that it stays away
		a.limitObjects(key.Resource)
	}
	a.wiring.overwritten = true
	a.remove(key)
	return true
}

func (a *app) deleteService() bool {
	a.noteInterference(0)
	a.outageExcused = true
	return a.deleteAny(func(o *model.Object) bool {
		return o.Resource == model.Services && strings.HasPrefix(o.Name, a.name)
	})
}

// deleteConfigCopy does damage, since a copy cannot be made again once its original has changed.
func (a *app) deleteConfigCopy() bool {
	found := a.deleteAny(func(o *model.Object) bool { return o.Resource == model.ConfigMaps && a.owns(o) })
	if found {
		a.damaged = true
		a.notePodLoss(0)
	}
	return found
}

func (a *app) deleteCanary() bool {
	if !a.hasCanary() || a.deletedAt > 0 {
		return false
	}
	a.noteInterference(0)
	a.deletedAt, a.recreated = a.Now(), true
	if a.Rand.IntN(3) == 0 {
		a.API.DeleteInForeground(user, a.key(model.Canaries, ""))
	} else {
		a.API.Delete(user, a.key(model.Canaries, ""))
	}
	return true
}

// uninstall stops the controller, and deletes the Canary with no finalizer, as happens when the CRD goes.
func (a *app) uninstall() bool {
	if !a.hasCanary() || a.process.dead {
		return false
	}
	a.process.stop(a.Between(time.Second, 8*time.Second))
	a.abandoned = true
	a.deleteCanary()
	if a.hasCanary() {
		a.API.Patch(user, a.key(model.Canaries, ""), model.Nest(nil, "metadata", "finalizers"))
	}
	return true
}

// pauseRollout is kubectl rollout pause, then mostly a push, and a resume that may come after the progress deadline.
func (a *app) pauseRollout() bool {
	if a.spec.daemonSet || a.target.Paused {
		return false
	}
	key, lasting := a.key(model.Deployments, ""), pick(a.Rand, 3*time.Second, progressDeadline+10*time.Second)
	a.noteInterference(lasting)
	a.write(key, model.Nest(true, "spec", "paused"))
	a.After(lasting, func() { a.write(key, model.Nest(nil, "spec", "paused")) })
	if a.Rand.IntN(3) > 0 {
		a.pushAgain()
	}
	return true
}

// reapply applies the user's manifests again some time after the Canary has gone, over whatever it left.
func (a *app) reapply() {
	delete(a.wrote, a.key(model.Canaries, ""))
	a.After(a.Between(200*time.Millisecond, 5*time.Second), func() {
		a.setVersion(a.desired())
		a.deletedAt, a.abandoned = 0, false
		a.noteInterference(0)
		a.writeCanary()
	})
}

// owns reports whether an object was made for the app's Canary.
func (a *app) owns(o *model.Object) bool {
	return model.At[string](o.Fields, "metadata", "labels", kube.CanaryLabel) == a.name
}
