package release

import (
	"fmt"
	"slices"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/cli"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var budgetKind = objectKind(policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"))

func budgetFor(app, bound string) string {
	return fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s}, spec: {%[2]s, `+
		`selector: {matchLabels: {app: %[1]s}}}}`, app, bound)
}

// awaitCopies waits until the Canary has so many budgets, and the eviction API gives an answer for a pod of the
// primary.
func (a *app) awaitCopies(copies int, evictable bool) {
	a.t.Helper()
	assert.Eventually(a.t, waitLimit, func() error {
		if n := len(a.generated(budgetKind)); n != copies {
			return fmt.Errorf("there are %d copies of the budget", n)
		}
		err := a.Client.PolicyV1().Evictions(a.namespace).Evict(a.t.Context(), &policyv1.Eviction{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: a.namespace, Name: a.livePods("app=" + a.name + "-primary")[0].Name,
			},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
		return assert.ErrorUnless(evictable && err == nil || !evictable && apierrors.IsTooManyRequests(err),
			"an eviction gives: %v", err)
	})
}

func TestABudgetGuardsThePrimaryThroughReleases(t *testing.T) {
	a := newFastApp(t)
	healthy := a.addSwitch(v1beta1.RolloutHook)
	a.analysis().Threshold = 1
	a.install(budgetFor("web", "minAvailable: 2"))
	a.awaitCopies(1, false)

	a.push("2")
	a.awaitRun(1, v1beta1.OutcomeRolledBack)
	a.awaitCopies(1, false)
	healthy.Store(true)
	a.push("3")
	a.awaitRun(2, v1beta1.OutcomePromoted)
	a.awaitPrimary("3", 2)
	a.awaitCopies(1, false)

	a.apply(budgetFor("web", "maxUnavailable: 1"))
	a.awaitCopies(1, true)
	a.apply(budgetFor("web-primary", "maxUnavailable: 0")) // with two budgets, the answer would be an internal error
	a.awaitCopies(0, false)
	a.deleteObject(budgetKind, "web-primary")
	a.awaitCopies(1, true)
	a.deleteObject(budgetKind, "web")
	a.awaitCopies(0, true)
}

// setWindow gives the Canary a daily window of two hours that began, or begins, about so long from now.
func (a *app) setWindow(fromNow time.Duration) (opens time.Time) {
	a.t.Helper()
	zone, err := time.LoadLocation("Asia/Kathmandu")
	assert.Must(a.t, err)
	opens = time.Now().Add(fromNow).In(zone).Truncate(time.Minute)
	a.canary.Spec.ReleaseWindows = &v1beta1.ReleaseWindows{
		TimeZone: zone.String(), Allow: []v1beta1.ReleaseWindow{{Start: opens.Format("4 15 * * *"), Duration: "2h"}},
	}
	a.applyObject(a.canary)
	return opens
}

func TestAWindowHoldsOnlyTheStartOfARun(t *testing.T) {
	a := newFastApp(t)
	healthy := a.addSwitch(v1beta1.RolloutHook)
	healthy.Store(true)
	a.analysis().Threshold = 1
	a.install()
	opens := a.setWindow(3 * time.Hour)

	a.push("2")
	held := a.awaitHold(1, v1beta1.HoldWindow)
	assert.Equal(t, "the opening", held.Run.WindowOpensAt.Unix(), opens.Unix())
	assert.Contains(t, a.pluginExits(cli.ExitOK, "status", "web"), "Waiting,OutsideWindow",
		opens.Format("2 Jan 2006 15:04"))
	a.awaitParked()
	a.setWindow(-time.Hour)
	a.awaitStatus("the start", func(s v1beta1.CanaryStatus) bool { return s.Phase != v1beta1.PhaseWaiting })
	a.setWindow(3 * time.Hour)
	a.awaitRun(1, v1beta1.OutcomePromoted)

	healthy.Store(false)
	a.push("3")
	a.awaitHold(2, v1beta1.HoldWindow)
	assert.Contains(t, a.pluginExits(cli.ExitOK, "approve", "web"), "outside its release windows")
	a.awaitRun(2, v1beta1.OutcomeRolledBack)
	a.awaitParked()

	a.canary.Spec.ReleaseWindows.Allow[0].Start = "0 25 * * *"
	a.applyObject(a.canary)
	assert.Contains(t, a.awaitProblem("InvalidWindow").Message, "spec.releaseWindows.allow[0].start")
}

// The limit is a flag, so this needs a controller of its own. That one also has a role from before budgets were copied.
func TestRunsQueueForOneSlotAcrossACrash(t *testing.T) {
	t.Parallel()
	c := privateCluster(t, sandbox.Options{Unprivileged: true})
	c.grantAllBut(t, map[string][]string{"poddisruptionbudgets": {"get", "list", "watch", "create", "patch", "delete"}})
	controller := c.runController(t, "-max-concurrent-releases=1")
	first := newAppOn(t, c)
	second, third, elsewhere := first.neighbour("second"), first.neighbour("third"), newAppOn(t, c)
	apps := []*app{first, elsewhere, second, third} // in the order in which they are to run
	first.analysis().ManualGates, second.analysis().Threshold = &v1beta1.ManualGates{BeforePromotion: true}, 1
	second.addSwitch(v1beta1.RolloutHook)
	for _, a := range apps {
		a.makeFast().applyObject(a.deployment)
		a.applyObject(a.canary)
	}
	for _, a := range apps {
		a.awaitPhase(v1beta1.PhaseInitialized)
	}
	assert.Contains(t, first.awaitProblem("DisruptionBudget").Message,
		"may not get, list, watch, create, patch, delete poddisruptionbudgets.policy")

	first.push("2")
	first.awaitHold(1, v1beta1.HoldPromotion)
	for _, a := range []*app{second, third, elsewhere} {
		a.push("2")
		a.awaitHold(1, v1beta1.HoldQueue)
	}
	controller.Kill()
	controller = c.runController(t, "-max-concurrent-releases=1")
	first.awaitSeries(controller, `haldane_releases{namespace="NAMESPACE",state="running"} 1`,
		`haldane_releases{namespace="NAMESPACE",state="queued"} 2`)

	first.pluginExits(cli.ExitOK, "approve", "web")
	var ended time.Time
	for i, outcome := range []v1beta1.Outcome{
		v1beta1.OutcomePromoted, v1beta1.OutcomePromoted, v1beta1.OutcomeRolledBack, v1beta1.OutcomePromoted,
	} {
		run, log := apps[i].awaitRun(1, outcome), apps[i].statuses.all()
		began := log[slices.IndexFunc(log, func(s timedStatus) bool { return s.HoldsSlot })].Run.Began()
		if began.Before(ended) {
			t.Errorf("run %d in line began at %s, and the one before it ended at %s", i+1, began, ended)
		}
		ended = run.EndedAt.Time
	}

	first.apply(budgetFor("web", "minAvailable: 2"))
	assert.Must(t, haldane.Grant(t.Context(), c.Sandbox))
	first.awaitCopies(1, false)
	assert.Must(t, c.Denials())
}
