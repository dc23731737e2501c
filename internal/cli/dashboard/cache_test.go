package dashboard

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func canary(name string, status v1beta1.CanaryStatus) *v1beta1.Canary {
	status.ObservedGeneration = 1
	return &v1beta1.Canary{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Status: status}
}

func TestAPageIsSentOnlyWhatChanged(t *testing.T) {
	f := newStore().canaryFeed()
	for _, name := range []string{"kept", "changed", "deleted"} {
		f.put(canary(name, v1beta1.CanaryStatus{}))
	}
	sent := f.store.snapshot()
	assert.Equal(t, "the result", len(changesSince(cacheState{}, sent).Rows), 3)
	f.put(canary("changed", v1beta1.CanaryStatus{Message: "missed"}))
	f.put(canary("changed", v1beta1.CanaryStatus{Message: "latest"}))
	f.remove(cache.DeletedFinalStateUnknown{Key: "shop/deleted"})
	<-sent.outdated
	changes := changesSince(sent, f.store.snapshot())
	if assert.Equal(t, "changes.Gone", changes.Gone, []string{"shop/deleted"}); len(changes.Rows) != 1 ||
		changes.Rows[0].Message != "latest" {
		t.Errorf("the rows are %+v, want the latest of the one that changed", changes.Rows)
	}
}

func TestAnUnreadableCanaryIsListedAsBlocked(t *testing.T) {
	u := &unstructured.Unstructured{Object: map[string]any{"spec": "text"}}
	u.SetName("web")
	f := newStore().canaryFeed()
	f.put(decodeCanary(u))
	row := changesSince(cacheState{}, f.store.snapshot()).Rows[0]
	assert.Equal(t, "the result", []string{row.Name, row.Badge.Label, row.Problems[0].Reason},
		[]string{"web", "Blocked", "Unreadable"})
}

func TestStandingTellsAStuckRunFromOneThatMoves(t *testing.T) {
	type status = v1beta1.CanaryStatus
	held := &v1beta1.Run{Steering: v1beta1.Steering{Hold: v1beta1.HoldWeight}}
	failing := []v1beta1.CheckStatus{{Result: v1beta1.CheckFail}}
	for want, s := range map[badge]status{
		{categoryRunning, "Progressing"}: {
			Run: &v1beta1.Run{}, Problems: []v1beta1.Problem{{Effect: v1beta1.EffectNone}},
		},
		{categoryRunning, "Promoting"}:        {Run: &v1beta1.Run{}, Phase: v1beta1.PhasePromoting, Checks: failing},
		{categoryAttention, "Needs approval"}: {Run: held},
		{categoryAttention, "Failing checks"}: {Run: held, Checks: failing},
		{categoryRunning, "Held by group"}:    {Run: &v1beta1.Run{Steering: v1beta1.Steering{Hold: v1beta1.HoldGroup}}},
		{categoryFailed, "Back with group"}: {Phase: v1beta1.PhaseFailed,
			History: []v1beta1.RunRecord{{Command: v1beta1.ByGroup}}},
		{categoryAttention, "Paused"}:         {Run: &v1beta1.Run{Steering: v1beta1.Steering{PausedBy: "admin"}}},
		{categoryAttention, "Gate closed"}:    {Run: &v1beta1.Run{Gate: v1beta1.GateClosed}},
		{categoryAttention, "Cannot measure"}: {Run: &v1beta1.Run{ErrorSince: &metav1.MicroTime{}}},
		{categoryAttention, "Blocked"}: {Phase: v1beta1.PhaseSucceeded,
			Problems: []v1beta1.Problem{{Effect: v1beta1.EffectNoNewRun}}},
		{categoryFailed, "Aborted"}: {Phase: v1beta1.PhaseFailed,
			History: []v1beta1.RunRecord{{Command: v1beta1.VerbAbort}}},
		{categoryFailed, "Rolled back"}: {Phase: v1beta1.PhaseFailed, Checks: failing},
		{categorySettled, "Promoted"}:   {Phase: v1beta1.PhaseSucceeded},
	} {
		assert.Equal(t, "the result", badgeOf(canary("web", s)), want)
	}
}
