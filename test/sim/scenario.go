package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Phases lists those that faults aim at.
var Phases = []v1beta1.CanaryPhase{
	v1beta1.PhaseInitializing, v1beta1.PhaseInitialized, v1beta1.PhaseWaiting, v1beta1.PhaseProgressing,
	v1beta1.PhaseWaitingPromotion,
	v1beta1.PhasePromoting, v1beta1.PhaseFinalising, v1beta1.PhaseSucceeded, v1beta1.PhaseFailed,
	v1beta1.PhaseTerminating,
}

// scenario is the part of a story that is drawn before it begins.
type scenario struct {
	spec spec
	// neighbour is the spec of an app that shares web's ConfigMap, or nil.
	neighbour *spec
	// grouped is nil unless the story is of a CanaryGroup.
	grouped *groupScenario
	// startup and grace are how long a container takes to become ready, and to stop.
	startup, grace time.Duration
	// stamped has admission put the time on each pod template that the controller writes.
	stamped bool
	oldKEDA bool
	// guard is nil if it is off.
	guard *guard
	// racy has each healthy watch lag by itself, so that a pass sees part of what has just happened. Otherwise
	// one pass sees it all, which takes fewer.
	racy bool
	// overQuota is a type of object that a quota forbids as the Canaries are added.
	overQuota model.Resource
	// limit is the controller's -max-concurrent-releases.
	limit int
	// releases are pushed in turn, each when the cluster has come to rest.
	releases    []release
	phaseFaults []phaseFault
	// crashAt, if above 0, is the write into which crashKind is injected.
	crashAt   int
	crashKind Fault
	// midRun, if set, is done once: as soon as web's first run has made a Job, has traffic or waits for its promotion.
	midRun func(*app)
}

// phaseFault is a fault that is injected some time after web first enters a phase.
type phaseFault struct {
	fault Fault
	phase v1beta1.CanaryPhase
	delay time.Duration
	// inSplit has it wait until the canary has traffic, too.
	inSplit bool
}

// release is a push of a new image, of new config data, or of both.
type release struct {
	image, config quality
	// back, if set, makes it a revert by so many pushes, and frozen has that come in a freeze.
	back   int
	frozen bool
}

// quality ends the name of an image or a config value, and decides how its pods behave.
type quality string

const (
	good quality = "good"
	// bad fails every measurement. Bad config does so only in web.
	bad quality = "bad"
	// dead never becomes ready.
	dead quality = "dead"
	// fragile passes its analysis, and never becomes ready in the primary.
	fragile quality = "fragile"
	// latent passes its analysis, and fails every measurement in production.
	latent quality = "latent"
)

func drawScenario(seed uint64, clock *model.Clock) scenario {
	r := clock.Rand
	s := scenario{spec: drawSpec(r), startup: clock.Between(300*time.Millisecond, 2*time.Second)}
	s.grace, s.stamped = pick(r, 0, 0, 0, time.Second), r.IntN(8) == 0
	s.oldKEDA, s.racy = r.IntN(4) == 0, r.IntN(3) == 0
	if s.spec.config && r.IntN(6) == 0 {
		neighbour := drawSpec(r)
		neighbour.config, neighbour.secret, s.neighbour = true, false, &neighbour
	}
	for range pick(r, 1, 1, 2) {
		s.releases = append(s.releases, drawRelease(r, s.spec.config))
	}
	for i := range pick(r, 0, 2, 3, 4, 5, 6) {
		fault, phase := pick(r, Faults...), pick(r, Phases...)
		if n := uint64(len(Faults)); i == 0 { // seeds take turns, so that few are needed to cover every pair
			fault, phase = Faults[seed%n], Phases[seed/n%uint64(len(Phases))]
		}
		s.addFault(r, drawPhaseFault(clock, fault, phase))
	}
	for range pick(r, 0, 0, 0, 1, 3) { // there are nine verbs to cover
		delay := clock.Between(0, pick(r, 20*time.Millisecond, 3*time.Second))
		s.phaseFaults = append(s.phaseFaults, phaseFault{fault: Command, phase: pick(r, Phases[2:9]...), delay: delay})
	}
	if len(s.phaseFaults) > 0 && r.IntN(4) == 0 { // a split is brief, and is where most is at stake
		fault := pick(r, TurnBad, TurnBad, Push, DeleteRoute, DeleteCanary, PodQuota, WatchOutage)
		delay := clock.Between(0, 2*time.Second)
		s.addFault(r, phaseFault{fault: fault, phase: v1beta1.PhaseProgressing, delay: delay, inSplit: true})
	}
	if len(s.phaseFaults) > 0 && r.IntN(16) == 0 {
		s.overQuota = pick(r, model.Services, model.Services, model.TraefikServices, model.Revisions, model.ConfigMaps)
	}
	return s
}

func drawPhaseFault(clock *model.Clock, fault Fault, phase v1beta1.CanaryPhase) phaseFault {
	delay := clock.Between(0, pick(clock.Rand, 20*time.Millisecond, time.Second, 2*time.Second))
	switch phase {
	case v1beta1.PhaseProgressing: // much the longest phase
		delay *= 4
	case v1beta1.PhaseInitializing: // the handover comes at its end
		delay += pick(clock.Rand, 0, drain+time.Second)
	default:
	}
	return phaseFault{fault: fault, phase: phase, delay: delay}
}

// addFault adds a phaseFault, with whatever its phase needs in order to occur.
func (s *scenario) addFault(r *rand.Rand, a phaseFault) {
	s.phaseFaults = append(s.phaseFaults, a)
	switch a.phase { //nolint:exhaustive // the others come often enough by chance
	case v1beta1.PhaseWaiting:
		s.spec.require(v1beta1.ConfirmRolloutHook)
	case v1beta1.PhaseWaitingPromotion:
		s.spec.require(v1beta1.ConfirmPromotionHook)
	case v1beta1.PhaseTerminating:
		s.spec.handBack = true
		if !slices.ContainsFunc(s.phaseFaults, func(a phaseFault) bool { return a.fault == DeleteCanary }) {
			phase := pick(r, v1beta1.PhaseProgressing, v1beta1.PhaseSucceeded, v1beta1.PhaseFailed)
			s.phaseFaults = append(s.phaseFaults, phaseFault{fault: DeleteCanary, phase: phase, delay: 4 * a.delay})
		}
	case v1beta1.PhaseFinalising:
		if last := &s.releases[len(s.releases)-1]; last.image != good || last.config == bad {
			*last = release{image: good}
		}
	case v1beta1.PhaseFailed:
		if len(s.releases) == 1 && s.releases[0].image != bad {
			s.releases = slices.Insert(s.releases, 0, release{image: bad})
		}
	}
	s.spec.prepareFor(r, a.fault)
}

// prepareFor gives an app what a fault needs in order to affect it.
func (s *spec) prepareFor(r *rand.Rand, fault Fault) {
	switch fault {
	case Abort:
		s.require(v1beta1.RollbackHook)
	case TurnBad:
		s.require(pick(r,
			v1beta1.RollbackHook, v1beta1.RolloutHook, v1beta1.ConfirmTrafficIncreaseHook,
			v1beta1.ConfirmPromotionHook))
	case RotateSecret:
		s.secret = true
	case SyncRoute:
		if s.provider != kubernetes && s.route == madeRoute {
			s.route = pick(r, borrowedRoute, namedRoute)
		}
	default:
	}
}

func drawRelease(r *rand.Rand, config bool) release {
	image := pick(r, good, good, good, good, good, good, bad, bad, dead, fragile)
	if !config {
		return release{image: image}
	}
	data := pick(r, good, good, good, bad)
	return pick(r, release{image: image}, release{image: image}, release{config: data},
		release{image: image, config: data})
}

func (s scenario) String() string {
	text := fmt.Sprintf("web %s, startup %s, releases %+v, ambushes %+v", s.spec.describe(), s.startup, s.releases,
		s.phaseFaults)
	text += fmt.Sprintf(", grace %s, stamped %t, old KEDA %t, racy %t, scarce %q",
		s.grace, s.stamped, s.oldKEDA, s.racy, s.overQuota)
	if g := s.guard; g != nil {
		text += fmt.Sprintf(", a guard that is alone %t, flaky %t", g.alone, g.flaky)
	}
	if s.neighbour != nil {
		text += fmt.Sprintf(", neighbour %s, limit %d", s.neighbour.describe(), s.limit)
	}
	if s.grouped != nil {
		text += fmt.Sprintf(", limit %d\n%s", s.limit, s.grouped)
	}
	return text
}
