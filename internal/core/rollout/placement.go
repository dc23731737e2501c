package rollout

import (
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// placement is how a weight becomes real: by a route, by a share of the replicas, or in place. Every run has the
// same steps, and asks its placement for whatever differs. byRoute is the usual one, and the others embed it.
type placement interface {
	// initialize takes charge of the target, and reports whether a release can follow in the same decision.
	initialize(d *decision) bool
	// review follows what scalers and Kubernetes have done since the last decision.
	review(d *decision)
	// scale has the last word on the sizes in the intent, and scaleSuspended on those of a suspended Canary.
	scale(d *decision)
	scaleSuspended(d *decision)
	// handBack gives the app of a deleted Canary back to its target.
	handBack(d *decision)
	// syncTraffic moves the routed weight towards the one that the run wants.
	syncTraffic(d draft)

	// clear is the first step of a run.
	clear(r *runner) bool
	// awaitCandidate waits for the candidate to be ready at a size, and awaitStable for the promotion to be done.
	awaitCandidate(r *runner, size int32) bool
	awaitStable(r *runner) bool
	// awaitPassingRound holds back more traffic from a candidate that has failed a round while it waited for pods.
	awaitPassingRound(r *runner) bool
	// awaitRoutable waits until the candidate may be given its first requests, and awaitRoute until it gets its share.
	awaitRoutable(r *runner) bool
	awaitRoute(r *runner) bool
	// keepRoute is awaitRoute, during the rounds.
	keepRoute(r *runner) bool

	// candidateFloor is the size at which the candidate is kept.
	candidateFloor(s state) int32
	// requiredPods returns how many of that many pods the candidate cannot do without.
	requiredPods(s state, size int32) int32
	// podsToCover is how many pods a paused candidate needs to take all the traffic after an abort.
	podsToCover(s state) int32
	// mustRebuild reports whether a Canary that has lost its status has to give the stable side its recorded size.
	mustRebuild(s state, record Record) bool
	// irreversible is true once the promotion under way cannot be taken back.
	irreversible(s state) bool
	// promotesWithoutTarget reports whether that promotion can finish although the target has moved on.
	promotesWithoutTarget(s state) bool

	// These word a weight, the round under way, what a drain waits for, and traffic that cannot leave the candidate.
	describeWeight(s state, weight int32) string
	describeRound(s state) string
	describeDrain(s state) string
	describeHeldTraffic(s state) string
}

// traits are the facts about a placement on which the common rules depend.
type traits struct {
	// sharedService is true if one Service leads to both sides, so that no side's share of a route can fail.
	sharedService bool
	// pullsWork is true if pods pull their work, which then needs no drain and can wait for more pods.
	pullsWork bool
	// random is true if every request can have the same chance of reaching the candidate.
	random bool
	// stepsBack is true if a weight can be lowered without replacing pods.
	stepsBack bool
	// reusesPodNames is true if new pods have the old ones' names, and so their series.
	reusesPodNames bool
	// podsApart is true if the candidate's size does not follow from its weight, and podsAreTraffic if it can have
	// no pod without one.
	podsApart, podsAreTraffic bool
	words                     *words
}

// words are the parts of messages that say what happens to the pods.
type words struct {
	starting, promoted, rollingBack, rolledBack string
	promoting, aborted                          func(s state) string
}

// placementOf chooses once for the whole decision.
func placementOf(c *v1beta1.Canary, obs *Observation) (placement, traits) {
	t := traits{random: true, stepsBack: true, words: &cloneWords}
	switch {
	case obs.InPlace != nil:
		return inPlace{}, traits{reusesPodNames: true, podsAreTraffic: true, words: &inPlaceWords}
	case obs.ReplicaSplit == nil:
		t.podsApart = true
		return byRoute{}, t
	}
	t.podsAreTraffic = obs.ReplicaSplit.Pulls
	if t.sharedService, t.pullsWork = true, obs.ReplicaSplit.Pulls; c.DeletionTimestamp != nil {
		return byRoute{}, t // a hand-back scales the target for all of the work
	}
	return byReplicas{}, t
}

// unsupportedCommands has, by the kind in status.target, why a placement cannot carry out a command. Clients ask too,
// and have no observation from which to choose one.
var unsupportedCommands = map[string]map[v1beta1.CommandVerb]string{inPlaceKind: inPlaceRefusals}

// CanUndo reports whether the kind of a Canary's target allows for an undo.
func CanUndo(c *v1beta1.Canary) bool {
	kind, _, _ := strings.Cut(c.Status.Target, "/")
	return unsupportedCommands[kind][v1beta1.VerbUndo] == ""
}
