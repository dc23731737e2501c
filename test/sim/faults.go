package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Fault is a thing that goes wrong, or that a user does at a bad moment.
type Fault string

// The faults.
const (
	CrashBeforeWrite Fault = "crash before a write"
	CrashAfterWrite  Fault = "crash after a write"
	Crash            Fault = "crash between passes"
	LostReply        Fault = "lost reply"
	FailedWrites     Fault = "failed writes"
	StaleCache       Fault = "stale cache"
	SlowProxy        Fault = "slow proxy"
	FailPods         Fault = "failing pods"
	BreakPrimary     Fault = "primary broken for good"
	ProviderDown     Fault = "provider down"
	HungHooks        Fault = "hung hooks"
	BadCanary        Fault = "rogue Canary"
	ChangeDemand     Fault = "change of demand"
	Push             Fault = "push"
	Revert           Fault = "revert"
	Abort            Fault = "abort"
	EditSpec         Fault = "spec edit"
	Resize           Fault = "resize"
	Suspend          Fault = "suspend"
	Command          Fault = "command"
	ReplayCommand    Fault = "old command synced"
	Freeze           Fault = "freeze"
	DeletePrimary    Fault = "primary deleted"
	DeleteScalerCopy Fault = "scaler copy deleted"
	DeleteRoute      Fault = "route deleted"
	DeleteService    Fault = "Service deleted"
	DeleteConfigCopy Fault = "config copy deleted"
	DeleteCanary     Fault = "Canary deleted"
	Uninstall        Fault = "Canary deleted with no controller"
	WatchOutage      Fault = "watch outage"
	LateEndpoints    Fault = "late endpoints"
	PodQuota         Fault = "pod quota"
	ObjectQuota      Fault = "object quota"
	RefusedStatus    Fault = "status refused"
	TurnBad          Fault = "metric turns bad"
	RotateSecret     Fault = "Secret rotated"
	SyncRoute        Fault = "route synced"
	PauseRollout     Fault = "rollout paused"
	ErrorBurst       Fault = "burst of errors"
	UnseenPush       Fault = "push behind a stalled watch"
	DeletePolicy     Fault = "policy deleted"
)

// injectors holds the faults that take effect at once. Each reports whether it found anything to act on.
var injectors = map[Fault]func(*app) bool{
	Crash: (*app).crashProcess, StaleCache: (*app).stallWatch, SlowProxy: (*app).slowProxy,
	FailPods: (*app).failPods, BreakPrimary: (*app).breakPrimary, ProviderDown: (*app).stopProvider,
	HungHooks: (*app).hangHooks,
	BadCanary: (*app).addBadCanary, ChangeDemand: (*app).changeDemand,
	Push: (*app).pushAgain, Revert: (*app).revert, Abort: (*app).abort, EditSpec: (*app).editSpec,
	Resize: (*app).resize, Suspend: (*app).suspend,
	Command: (*app).sendAny, ReplayCommand: (*app).replayCommand, Freeze: (*app).freeze,
	DeletePrimary: (*app).deletePrimary, DeleteScalerCopy: (*app).deleteScalerCopy, DeleteRoute: (*app).deleteRoute,
	DeleteService: (*app).deleteService, DeleteConfigCopy: (*app).deleteConfigCopy, DeleteCanary: (*app).deleteCanary,
	Uninstall: (*app).uninstall, WatchOutage: (*app).breakWatches, LateEndpoints: (*app).slowEndpoints,
	PodQuota: (*app).limitPods, ObjectQuota: (*app).limitAnyObjects, RefusedStatus: (*app).refuseStatus,
	TurnBad: (*app).turnBad, RotateSecret: (*app).rotateSecret, SyncRoute: (*app).syncRoute,
	PauseRollout: (*app).pauseRollout, UnseenPush: (*app).pushUnseen, ErrorBurst: (*app).burst,
	DeletePolicy: (*app).deletePolicy,
}

// Faults lists those that aim at every phase. Any that is not in injectors becomes a writeFault.
var Faults = append(
	slices.DeleteFunc(slices.Sorted(maps.Keys(injectors)),
		func(f Fault) bool { return slices.Contains(analysisFaults, f) || slices.Contains(planFaults, f) }),
	CrashBeforeWrite, CrashAfterWrite, LostReply, FailedWrites)

// activeFaults holds the faults that are in force.
type activeFaults struct {
	writeFaults []writeFault
	// Writes fail until writesFailUntil: those to failing, or all if that is empty.
	writesFailUntil model.Instant
	failing         model.Resource
	// failingSince and retryUntil bound the latest spell of failed writes, with its back-off.
	failingSince, retryUntil model.Instant
	stalledUntil             map[model.Resource]model.Instant

	proxySlowUntil, providerDownUntil, hooksHangUntil model.Instant
	endpointsSlowUntil                                model.Instant
	// Watches are broken until watchesDownUntil, and no request is served until serverDownUntil.
	watchesDownUntil, serverDownUntil model.Instant
	// quotaUntil holds when the quota on each type of object is raised.
	quotaUntil map[model.Resource]model.Instant
	// longHookTimeout is true once hooks that hang have a long timeout. onHang is called when the next one does.
	longHookTimeout bool
	onHang          func()
	// bursts holds when each burst of errors began.
	bursts []time.Time
	// frozenAt is set while the namespace is frozen.
	frozenAt model.Instant
}

// writeFault is a fault that is injected into the controller's nth write, or its first to a type if that is set.
type writeFault struct {
	fault    Fault
	n        int
	resource model.Resource
}

// triggerPhaseFaults schedules the faults that were waiting for web's phase.
func (s *sim) triggerPhaseFaults() {
	underWay := s.Jobs > 0 || s.web.status.RoutedWeight > 0 || s.web.status.Phase == v1beta1.PhaseWaitingPromotion
	if act := s.midRun; act != nil && underWay {
		s.midRun = nil
		s.After(0, func() { act(s.web) })
	}
	s.phaseFaults = slices.DeleteFunc(s.phaseFaults, func(a phaseFault) bool {
		due := a.phase == s.web.status.Phase && (!a.inSplit || s.web.status.RoutedWeight > 0)
		if due {
			s.After(a.delay, func() { s.web.inject(a.fault) })
		}
		return due
	})
}

// inject reports whether the fault has taken effect at once.
func (a *app) inject(fault Fault) bool {
	hit, inject := Hit{fault, a.status.Phase}, injectors[fault]
	if inject == nil {
		a.writeFaults = append(a.writeFaults, writeFault{fault: fault, n: a.Writes + pick(a.Rand, 1, 1, 2, 3, 4)})
		return false
	}
	a.Logf("FAULT", "%s, for %s", fault, a.name)
	if !inject(a) {
		return false
	}
	a.Hits = append(a.Hits, hit)
	return true
}

// takeWriteFault returns the fault to inject into a write, if there is one.
func (s *sim) takeWriteFault(r model.Request) (fault Fault) {
	i := slices.IndexFunc(s.writeFaults, func(t writeFault) bool {
		return t.n <= s.Writes && (t.resource == "" || t.resource == r.Resource)
	})
	switch {
	case s.Writes == s.crashAt:
		fault = s.crashKind
	case i >= 0:
		fault = s.writeFaults[i].fault
		s.writeFaults = slices.Delete(s.writeFaults, i, i+1)
		if fault == FailedWrites {
			s.writesFailUntil, s.failing = s.Now()+s.Between(0, 3*time.Second), pick(s.Rand, "", r.Resource)
		}
	case s.Now() < s.writesFailUntil && (s.failing == "" || s.failing == r.Resource):
		fault = FailedWrites
	default:
		return ""
	}
	s.Logf("FAULT", "%s: %s %s", fault, r.Verb, r.Key)
	if s.Hits = append(s.Hits, Hit{fault, s.web.status.Phase}); r.Key == shop {
		s.group.noteWriteFault(fault)
	}
	return fault
}

func (s *sim) watchLag(r model.Resource) time.Duration {
	lag := time.Millisecond
	if s.racy {
		lag = s.Between(lag, maxLag)
	}
	return max(lag, s.stalledUntil[r]-s.Now())
}

// queueLag draws how long a Canary waits for a worker.
func (s *sim) queueLag() time.Duration {
	if s.racy {
		return s.Between(time.Millisecond, queueDelay)
	}
	return maxLag + queueDelay - time.Millisecond
}

// proxyLag is always less than the drain, which is all that Haldane asks of a proxy with no status.
func (s *sim) proxyLag() time.Duration {
	if s.Now() < s.proxySlowUntil {
		return s.Between(drain/2, drain-10*time.Millisecond)
	}
	return s.Between(10*time.Millisecond, 100*time.Millisecond)
}

func (s *sim) endpointLag() time.Duration {
	if s.Now() < s.endpointsSlowUntil {
		return s.Between(3*time.Second, 6*time.Second)
	}
	return s.Between(time.Millisecond, 20*time.Millisecond)
}
