package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// groupScenario is the part of a group's story that is drawn before it begins.
type groupScenario struct {
	// specs holds those of the apps other than web. One that no stage names is released by itself.
	specs      map[string]spec
	stages     [][]string
	onFailure  v1alpha1.FailurePolicy
	settleTime time.Duration
	// labelled is true if the group names a version label.
	labelled bool
	// syncs are applied in turn, each when the cluster has come to rest.
	syncs  []changes
	faults []aimedFault
}

// aimedFault is a fault that strikes a member some time after that, or else the group, first enters a phase.
type aimedFault struct {
	phaseFault
	member     string
	groupPhase v1alpha1.GroupPhase
}

var memberNames = []string{"web", "api", "worker", "admin"}

// dealt is how many faults of GroupFaults each seed takes in its turn, so that few seeds cover them all.
const dealt = 3

func (s *scenario) drawGroup(seed uint64) {
	r := rand.New(rand.NewPCG(seed, 9))
	g := &groupScenario{
		specs: map[string]spec{}, onFailure: pick(r, "", v1alpha1.OnFailureUndo, "", v1alpha1.OnFailureStop),
		settleTime: pick(r, 3*time.Second, v1alpha1.DefaultSettleTime), labelled: r.IntN(3) == 0,
	}
	members := memberNames[:pick(r, 3, 3, 3, 4)]
	for _, name := range members {
		g.specs[name] = drawMember(r, name)
	}
	g.drawStages(r, members)
	if s.limit = pick(r, 0, 0, 1); s.limit > 0 && len(members) == 3 {
		g.specs["other"] = drawMember(r, "other")
	}
	for range pick(r, 1, 1, 1, 2) {
		g.syncs = append(g.syncs, g.drawChanges(r))
	}
	g.drawFaults(r, seed, members)
	s.spec, s.neighbour, s.releases, s.phaseFaults, s.grouped = g.specs["web"], nil, nil, nil, g
	delete(g.specs, "web")
}

// drawMember gives only web the Secret and the policy, of which there is one each.
func drawMember(r *rand.Rand, name string) spec {
	oneIn, s := func(n int) bool { return r.IntN(n) == 0 }, drawSpec(r)
	s.alerts, s.windows, s.budget = !oneIn(3), oneIn(8), oneIn(20)
	s.config, s.secret, s.plan.policy = oneIn(4), s.secret && name == "web", oneIn(6) && name == "web"
	if s.refusals > 1 && !oneIn(4) { // or few groups would get past their gates
		s.refusals = 1
	}
	if name == "worker" {
		s.scaler, s.userPause, s.surge = model.ScaledObjects, false, 2
		s.usePool(r)
	}
	if oneIn(5) {
		s.useSteps(s.drawSteps(r))
	}
	if oneIn(4) {
		s.plan.watch = pick(r, 3*time.Second, 20*time.Second)
	}
	if oneIn(8) {
		s.plan.window = 1
	}
	if oneIn(10) {
		s.jobs.types = []v1beta1.HookType{pick(r, jobTypes...)}
	}
	return s
}

func (g *groupScenario) drawStages(r *rand.Rand, members []string) {
	g.stages = make([][]string, pick(r, 1, 2, 2, 2, 3))
	for turn, i := range r.Perm(len(members)) {
		if turn >= len(g.stages) {
			turn = r.IntN(len(g.stages))
		}
		g.stages[turn] = append(g.stages[turn], members[i])
	}
}

// drawChanges spoils at most one member, and mostly a late one, so that there is something to take back.
func (g *groupScenario) drawChanges(r *rand.Rand) changes {
	c := changes{}
	for _, name := range slices.Sorted(maps.Keys(g.specs)) {
		if r.IntN(6) > 0 {
			c[name] = release{image: good}
		}
	}
	last := g.stages[len(g.stages)-1]
	name := pick(r, pick(r, last, last, pick(r, g.stages...))...)
	c[name] = release{image: pick(r, good, good, good, good, bad, bad, bad, dead, fragile)}
	if g.specs[name].plan.watch > 0 && r.IntN(2) == 0 {
		c[name] = release{image: latent}
	}
	if g.specs[name].config && r.IntN(3) == 0 { // it changes each member that reads the ConfigMap
		c[name] = release{image: c[name].image, config: good}
	}
	return c
}

func (g *groupScenario) drawFaults(r *rand.Rand, seed uint64, members []string) {
	if seed%8 == 0 { // only a calm story can tell exactly how many alerts there should be
		return
	}
	turn := int(seed - seed/8 - 1)
	for i := range dealt {
		fault := GroupFaults[(turn+i*((len(GroupFaults)+dealt-1)/dealt))%len(GroupFaults)]
		f := g.aim(r, fault, members)
		if turn*dealt < len(GroupFaults) { // in its first turn it has to strike
			f.groupPhase = v1alpha1.PhaseProgressing
		}
		g.faults = append(g.faults, f)
	}
	if seed%8 == 7 { // few commands would find a release to retry
		g.faults = append(g.faults, aimedFault{
			phaseFault: phaseFault{fault: GroupCommand}, member: "web", groupPhase: v1alpha1.PhaseFailed,
		})
	}
	for range pick(r, 0, 1, 2, 3) {
		fault := pick(r, Push, Revert, Sync, Command, GroupCommand, GroupCommand, EditGroup, StaleGroup,
			pick(r, GroupFaults...))
		g.faults = append(g.faults, g.aim(r, fault, members))
	}
}

// aim picks a member and a moment for a fault, and gives the member what that needs.
func (g *groupScenario) aim(r *rand.Rand, fault Fault, members []string) aimedFault {
	f := aimedFault{member: pick(r, members...), phaseFault: phaseFault{fault: fault}}
	f.delay = time.Duration(r.Int64N(pick[int64](r, 100, 2000, 10_000, 25_000))) * time.Millisecond
	if r.IntN(2) == 0 {
		f.groupPhase = pick(r, v1alpha1.PhaseWaiting, v1alpha1.PhaseProgressing, v1alpha1.PhaseProgressing,
			v1alpha1.PhaseRollingBack, v1alpha1.PhaseRollingBack, v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed)
	} else {
		f.phase, f.delay = pick(r, Phases[2:9]...), f.delay/4
	}
	switch fault {
	case RotateSecret, DeletePolicy:
		f.member = "web"
	case ChangeDemand, DeleteScalerCopy, Resize, PauseRollout:
		if s := g.specs[f.member]; s.scaler == "" && (s.daemonSet || fault != Resize && fault != PauseRollout) {
			f.member = "worker"
		}
	case SyncRoute, DeleteRoute, DeleteService:
		f.member = pick(r, "web", "api")
	default:
	}
	s := g.specs[f.member]
	s.prepareInGroup(r, fault)
	g.specs[f.member] = s
	return f
}

// prepareInGroup does more than prepareFor, since few seeds have to cover every fault.
func (s *spec) prepareInGroup(r *rand.Rand, fault Fault) {
	switch fault {
	case DeletePolicy:
		s.plan.policy = true
	case DeleteConfigCopy:
		s.config = true
	case HungHooks:
		s.require(pick(r, hookTypes...))
	case ErrorBurst:
		s.compare = !s.worker
	case SyncRoute, DeleteRoute:
		if s.provider == kubernetes {
			s.provider = traefik
		}
		if fault == DeleteRoute {
			s.route = madeRoute
		}
	default:
	}
	s.prepareFor(r, fault)
}

func (g groupScenario) String() string {
	text := fmt.Sprintf("stages %v, on failure %q, settle time %s, labelled %t, syncs %+v, faults %+v",
		g.stages, g.onFailure, g.settleTime, g.labelled, g.syncs, g.faults)
	for _, name := range slices.Sorted(maps.Keys(g.specs)) {
		text += fmt.Sprintf("\n%s %s", name, g.specs[name].describe())
	}
	return text
}
