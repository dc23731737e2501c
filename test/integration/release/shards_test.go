package release

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const noShard = "none"

func (c *cluster) runShard(t testing.TB, name string) *haldane.Controller {
	t.Helper()
	flags := []string{"-enable-leader-election", "-leader-election-namespace", sandbox.ControllerNamespace}
	if name != noShard {
		flags = append(flags, "-shard-name", name, "-shard-selector", kube.ShardLabel+"="+name)
	}
	return c.runController(t, flags...)
}

func (a *app) labelFor(shard string) {
	a.t.Helper()
	a.canary.Labels = map[string]string{kube.ShardLabel: shard}
	a.applyObject(a.canary)
}

// awaitShard returns the primary once the shard has claimed the Canary and labelled that.
func (a *app) awaitShard(name string) *appsv1.Deployment {
	a.t.Helper()
	a.awaitStatus("the claim of shard "+name,
		func(s v1beta1.CanaryStatus) bool { return s.Shard != nil && s.Shard.Name == name })
	return a.awaitDeployment(a.name+"-primary", func(d *appsv1.Deployment) error {
		return assert.ErrorUnless(d.Labels[kube.ShardLabel] == name, "the primary has the labels %v", d.Labels)
	})
}

// writers lists, without repeats, the shards that have tried to change the app's objects, in the order received.
func (a *app) writers() (shards []string) {
	a.t.Helper()
	writes := a.requestsWhere(func(r sandbox.Request) bool {
		return r.IsWrite() && r.Namespace == a.namespace && r.Resource != "events" && strings.HasPrefix(r.Name, a.name)
	})
	slices.SortStableFunc(writes, func(x, y sandbox.Request) int { return x.Time.Compare(y.Time) })
	for _, r := range writes {
		_, shard, sharded := strings.Cut(r.UserAgent, " shard/")
		if !sharded {
			shard = noShard
		}
		shards = append(shards, shard)
	}
	return slices.Compact(shards)
}

func TestACanaryMovesBetweenShardsWithOneWriterAtATime(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{Unprivileged: true})
	assert.Must(t, haldane.Grant(t.Context(), c.Sandbox, "leaderElection.enabled=true", "shards={a,b}"))
	unsharded := c.runShard(t, noShard)
	a := newAppOn(t, c).skipDrain()
	a.analysis().StepWeights = []int32{10, 20, 30}
	hooks := a.receiveHooks(v1beta1.PreRolloutHook, v1beta1.ConfirmPromotionHook)
	a.install()

	// Sharding is turned on. The shards wait for the unsharded controller to go.
	a.labelFor("a")
	before := a.awaitPrimary("1", 2)
	shardA, shardB := c.runShard(t, "a"), c.runShard(t, "b")
	a.awaitSeries(shardA, "haldane_leader 1")
	a.awaitSeries(shardB, "haldane_leader 1")
	assert.Equal(t, "the claim while the unsharded Lease is held", a.status().Shard, nil)
	assert.Must(t, unsharded.Stop())
	assert.Equal(t, "the primary's generation", a.awaitShard("a").Generation, before.Generation)

	// It moves in mid-run, and its series with it.
	traffic := a.serve()
	hooks.refuse(v1beta1.ConfirmPromotionHook)
	a.push("2")
	a.awaitWeight(10)
	a.labelFor("b")
	a.awaitShard("b")
	a.awaitPhase(v1beta1.PhaseWaitingPromotion)
	a.awaitSeries(shardB, `flagger_canary_weight{namespace="NAMESPACE",workload="web"} 30`)
	assert.Equal(t, "whether the first shard still has series of it",
		strings.Contains(a.awaitSeries(shardA), a.namespace), false)

	// Its shard dies, and so can release nothing. Meanwhile the other sees that names are taken.
	shardB.Kill()
	a.labelFor("a")
	rival, namesake := a.neighbour("rival"), a.neighbour("namesake")
	rival.canary.Spec.TargetRef.Name, namesake.canary.Spec.Service.Name = a.name, a.name
	namesake.applyObject(namesake.deployment)
	for other, reason := range map[*app]string{rival: "TargetTaken", namesake: "NameTaken"} {
		other.labelFor("a")
		other.awaitProblem(reason)
	}
	a.awaitShard("a")
	hooks.approve(v1beta1.ConfirmPromotionHook)
	a.awaitRun(1, v1beta1.OutcomePromoted)
	a.awaitParked()
	a.assertNoneDropped(traffic)
	assert.Equal(t, "the weights", a.statuses.weights(), []int32{0, 10, 20, 30, 0})
	assert.Equal(t, "pre-rollout calls", len(hooks.calls(v1beta1.PreRolloutHook)), 1)
	before = a.awaitPrimary("2", 2)

	// A restart writes nothing, and reads only the unsharded Lease besides its own.
	a.awaitEvent("Promotion completed!")
	a.awaitRecord(a.status().PromotedRevision)
	assert.Must(t, shardA.Stop())
	restarted := time.Now()
	shardA = c.runShard(t, "a")
	a.awaitSeries(shardA, `flagger_canary_total{namespace="NAMESPACE"} 3`)
	<-time.After(quietPeriod / 2)
	assert.Equal(t, "writes after a restart", a.requestsWhere(func(r sandbox.Request) bool {
		return r.Time.After(restarted) && r.IsWrite() && r.Resource != "leases"
	}), []sandbox.Request{})
	assert.Equal(t, "readings of other Leases after a restart", len(a.requestsWhere(func(r sandbox.Request) bool {
		return r.Time.After(restarted) && r.Verb == "get" && r.Resource == "leases" && !strings.HasSuffix(r.Name, "-a")
	})), 1)

	// Sharding is turned off, in the same order.
	a.awaitSeries(c.runShard(t, noShard), "haldane_leader 1")
	assert.Must(t, shardA.Stop())
	a.awaitStatus("no claim", func(s v1beta1.CanaryStatus) bool { return s.Shard == nil })
	assert.Eventually(a.t, waitLimit, func() error {
		writers := a.writers()
		return assert.ErrorUnless(slices.Equal(writers, []string{noShard, "a", "b", "a", noShard}),
			"the writers were %v", writers)
	})
	after, err := c.Client.AppsV1().Deployments(a.namespace).Get(t.Context(), "web-primary", metav1.GetOptions{})
	assert.Must(t, err)
	assert.Equal(t, "the primary's generation", after.Generation, before.Generation)
	assert.Must(t, c.Denials())
}
