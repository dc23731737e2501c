package sim

import (
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/sim/model"
)

// Rules 1, 3 and 4 where the weight is a share of the pods. No route holds that weight, so the
// status claims it, and each claim is compared with the pods.

// demandLag is how long the pods may take to follow a change of demand.
const demandLag = 5 * time.Second

// pool is what the oracle knows of the total that the two sides share.
type pool struct {
	// least and most bound what the total has been since the primary last gave up pods.
	least, most int
	// shiftedAt is when demand, or a bound on it, last changed, or the weight last fell.
	shiftedAt model.Instant
	wanted    int
	// excess is when a pod began to take work that its version is not allowed.
	excess model.Instant
}

// demand returns the size that the user's scaler would give one Deployment with all of the work.
func (a *app) demand() int { return min(max(a.traffic.Demand(), a.spec.minPods), a.spec.maxPods) }

// noteTotal follows the sizes that the pool may rightly have.
func (a *app) noteTotal() {
	p := &a.pool
	if a.weight == 0 && len(a.target.Pods) == 0 {
		p.least, p.most = a.history.least(a.knownUntil(), primarySize), a.primary.Replicas
	}
	p.most = max(p.most, a.primary.Replicas)
	if a.spec.scaler == "" {
		return
	}
	if p.wanted != a.demand() {
		p.wanted, p.shiftedAt = a.demand(), a.Now()
	}
	p.least, p.most = min(p.least, p.wanted), max(p.most, p.wanted)
}

// checkPoolWeight judges the weight in a new status.
func (a *app) checkPoolWeight() {
	weight := int(a.status.RoutedWeight)
	if a.spec.worker {
		a.handedOver = a.status.PromotedRevision != "" && !a.status.HandingBack
	}
	if weight > a.weight {
		needed := max(max(a.pool.least*weight/100, 1)*a.spec.readyPercent/100, 1)
		if v := a.currentState().version; a.skipping() {
			a.recordOf(v).approved = true // it is being promoted, and may have to cover for the primary
		}
		switch {
		case !a.recently(func(m appState) bool { return m.targetReady >= needed }):
			a.violate(1, "%s claims %d%% of at least %d pods with %d that are ready", a.name, weight, a.pool.least,
				a.target.Ready())
		case !a.recently(func(m appState) bool { return m.versionReady > 0 && a.allowedWeight(m.version) >= weight }):
			a.violate(3, "%s claims %d%% for %s, which has not earned it", a.name, weight, a.currentState().version)
		}
		a.checkRiseApproved(weight)
		a.roseAt = a.Now()
	}
	if weight > 0 && weight < a.weight { // a step back, which the pods have yet to follow
		a.pool.shiftedAt = a.Now()
	}
	a.weight = weight
}

// checkResize judges a write of the controller's to the size of either side.
func (a *app) checkResize(c model.Change, side *model.Workload) {
	if c.Old == nil || c.New == nil || c.By != kube.FieldManager || a.deletedAt > 0 || !a.handedOver {
		return
	}
	was := int(model.At[int64](c.Old.Fields, "spec", "replicas"))
	switch {
	case side == a.target && side.Replicas == 0 && was > 0:
		a.checkParking()
	case side == a.target && side.Replicas > was:
		allowed := 0
		for _, v := range a.pushed { // the pods may be of an earlier one, for all that the controller knows
			allowed = max(allowed, a.allowedWeight(v))
		}
		if side.Replicas > max(a.pool.most*allowed/100, 1) && !a.skipping() {
			a.violate(3, "%s is given %d of at most %d pods, and has earned %d%%", a.name, side.Replicas,
				a.pool.most, allowed)
		}
	case side == a.primary && side.Replicas < was && a.weight > 0 && a.resizedAt == 0:
		if !a.recently(func(m appState) bool { return side.Replicas+m.targetReady >= a.pool.least }) ||
			side.Replicas == 0 {
			a.violate(1, "%s is shrunk to %d pods beside %d of the canary's, and the work needs %d", side.Name,
				side.Replicas, a.target.Ready(), a.pool.least)
		}
	}
}

// checkWork makes sure that a pod soon stops taking work that its version is not, or no longer, allowed.
func (a *app) checkWork() {
	a.noteTotal()
	i := slices.IndexFunc(a.target.Pods, func(p *model.Pod) bool {
		skipped := a.skipping() || a.grant.all && a.grant.version == p.Version
		return p.Ready && (a.allowedWeight(p.Version) == 0 && !skipped || p.Version == a.abortedVersion && !a.covers())
	})
	working := i >= 0 && (a.spec.worker || a.traffic.Written.Pooled)
	if a.overdue(&a.pool.excess, working && a.handedOver && a.deletedAt == 0 && primaryCanTakeOver(a.currentState())) {
		a.violate(3, "pod %s has taken work since %.3f, and may not", a.target.Pods[i], a.pool.excess.Seconds())
	}
}

// checkShares judges the sizes at which a round is measured, if nothing has kept them from settling.
func (a *app) checkShares() {
	total := a.pool.most
	if a.spec.scaler != "" {
		total = max(a.demand(), 1)
	}
	calm := max(a.pool.shiftedAt, a.downtime.until, a.interferenceUntil)+demandLag < a.Now()
	if !a.spec.pooled() || !calm || a.podLossUntil > 0 || a.spec.userPause || a.spec.readyPercent < 100 ||
		a.weight == 0 || a.recreated || a.resizedAt > 0 {
		return
	}
	a.Shares++
	if canary := max(total*a.weight/100, 1); a.target.Replicas != canary || a.primary.Replicas != max(total-canary, 1) {
		a.violate(1, "%d%% of the %d pods that %s needs is %d beside %d", a.weight, total, a.name, a.target.Replicas,
			a.primary.Replicas)
	}
}

// checkPoolAtRest makes sure that the primary's scaler has all of the work again.
func (a *app) checkPoolAtRest() {
	if a.spec.pooled() && a.spec.scaler != "" && a.primary.Replicas < a.demand() &&
		(a.spec.scaler != model.HPAs || a.primary.Replicas > 0) {
		a.violate(9, "%s is left with %d pods, and the work needs %d", a.primary.Name, a.primary.Replicas, a.demand())
	}
}
