package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 3, 6 and 9, for release windows, the limit on releases and disruption budgets.

const budgets model.Resource = "poddisruptionbudgets"

// drawPlatform has a random stream of its own, so that it changes nothing in a story that has none of these.
func drawPlatform(seed uint64, s *scenario) {
	r := rand.New(rand.NewPCG(seed, 1))
	s.spec.windows, s.spec.budget = r.IntN(10) == 0, r.IntN(10) == 0
	if s.neighbour != nil && r.IntN(4) > 0 {
		s.limit = 1
	}
	s.spec.httpAddOn = r.IntN(2) == 0
}

func (s spec) releaseWindows() *v1beta1.ReleaseWindows {
	if !s.windows {
		return nil
	}
	// This zone is five and a half hours ahead, so its odd minutes are those of UTC.
	return &v1beta1.ReleaseWindows{
		TimeZone: "Asia/Kolkata", Allow: []v1beta1.ReleaseWindow{{Start: "1-59/2 * * * *", Duration: "1m"}},
	}
}

// slot is what the oracle knows of the last run to start in its turn.
type slot struct {
	taken bool
	// endedAt is set once that run is over, and knownAtEnd is knownUntil as of then.
	endedAt, knownAtEnd model.Instant
}

func hasStarted(run *v1beta1.Run) bool {
	return run != nil && run.Step.Name != v1beta1.StepClear && run.Step.Name != v1beta1.StepConfirmRollout
}

// checkPlatform follows each write of the status.
func (a *app) checkPlatform(old v1beta1.CanaryStatus) {
	run := a.status.Run
	goesOn := hasStarted(old.Run) && run != nil && run.ID == old.Run.ID
	if hasStarted(old.Run) && !goesOn && a.slot.endedAt == 0 {
		a.slot.endedAt, a.slot.knownAtEnd = a.Now(), a.knownUntil()
	}
	if run != nil && run.Steering.Hold == v1beta1.HoldQueue &&
		(old.Run == nil || old.Run.Steering.Hold != v1beta1.HoldQueue) {
		a.Queued++
	}
	if !hasStarted(run) || goesOn {
		return
	}
	a.editBudgets()
	if a.spec.windows && !a.secrets.alone && !a.grant.allows(v1beta1.HoldWindow) && a.Time().Minute()%2 == 0 &&
		!a.group.admits(a, v1beta1.HoldWindow) {
		a.violate(3, "%s is started outside its window", a.grant.version)
	}
	repair := old.RoutedWeight > 0 ||
		a.recently(func(m appState) bool { return 2*m.primaryReady < max(m.primarySize, 1) })
	a.slot = slot{taken: a.limit > 0 && !repair && !a.grant.allows(v1beta1.HoldQueue)}
	for _, other := range a.apps {
		if other != a && a.slot.taken && other.holdsSlot() && !a.group.sharesSlot(a, other) {
			a.violate(3, "%s is started while %s has the only slot", a.name, other.name)
		}
	}
}

func (g grant) allows(hold v1beta1.Hold) bool { return g.all || slices.Contains(g.lifted, hold) }

func (a *app) holdsSlot() bool {
	if !a.slot.taken || a.deletedAt > 0 {
		return false
	}
	parked := a.history.ever(a.slot.knownAtEnd, func(m appState) bool { return m.targetSize == 0 })
	return a.slot.endedAt == 0 || !parked && a.Now()-a.slot.endedAt < progressDeadline
}

// leavesHold is true for most waits that end by themselves, which the operator then does not approve.
func (a *app) leavesHold(hold v1beta1.Hold) bool {
	return (hold == v1beta1.HoldWindow || hold == v1beta1.HoldQueue || hold == v1beta1.HoldGroup) && a.Rand.IntN(8) > 0
}

// writeBudget gives one side a budget of the user's.
func (a *app) writeBudget(suffix string) {
	a.write(a.key(budgets, suffix), manifest(a.name+suffix, jsonObject{"spec": jsonObject{
		"minAvailable": a.Rand.Int64N(3), "futureField": "kept",
		"selector": model.Nest(a.name+suffix, "matchLabels", "app"),
	}}))
}

// editBudgets writes or deletes the user's budget for either side, at some point of a run.
func (a *app) editBudgets() {
	if !a.spec.budget {
		return
	}
	a.After(a.Between(0, 10*time.Second), func() {
		if suffix := pick(a.Rand, "", "", "-primary"); a.Rand.IntN(4) > 0 {
			a.writeBudget(suffix)
		} else {
			a.remove(a.key(budgets, suffix))
		}
	})
}

// checkBudget makes sure that the primary ends up under one budget: the user's for it, or else one like the target's.
func (a *app) checkBudget() {
	wanted := a.wrote[a.key(budgets, "-primary")]
	if wanted == nil {
		wanted = a.wrote[a.key(budgets, "")]
	}
	over := a.API.List(func(o *model.Object) bool {
		return o.Resource == budgets &&
			model.At[string](o.Fields, "spec", "selector", "matchLabels", "app") == a.primary.Name
	})
	switch {
	case len(over) != min(len(wanted), 1):
		a.violate(9, "%s is left under %d budgets", a.primary.Name, len(over))
	case len(over) > 0:
		if path := missing(model.At[jsonObject](over[0].Fields, "spec"),
			model.Merge(model.At[jsonObject](wanted, "spec"), jsonObject{"selector": nil})); path != "" {
			a.violate(9, "%s is left without the user's %s", over[0].Key, path)
		}
	}
}
