package dashboard

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func groupWith(phase v1alpha1.GroupPhase, release *v1alpha1.Release) *v1alpha1.CanaryGroup {
	return &v1alpha1.CanaryGroup{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Status:     v1alpha1.CanaryGroupStatus{ObservedGeneration: 1, Phase: phase, Release: release},
	}
}

func TestTheBadgeOfAGroup(t *testing.T) {
	type release = v1alpha1.Release
	failed := func(outcome v1alpha1.Outcome, by v1beta1.CommandVerb) *v1alpha1.CanaryGroup {
		return groupWith(v1alpha1.PhaseFailed, &release{Outcome: outcome, Failure: &v1alpha1.Failure{Command: by}})
	}
	for want, g := range map[badge]*v1alpha1.CanaryGroup{
		{categoryAttention, "No controller"}:  {},
		{categorySettled, "Ready"}:            groupWith(v1alpha1.PhaseInitialized, nil),
		{categoryRunning, "Settling"}:         groupWith(v1alpha1.PhaseWaiting, &release{}),
		{categoryRunning, "Queued"}:           groupWith(v1alpha1.PhaseWaiting, &release{Hold: v1beta1.HoldQueue}),
		{categoryAttention, "Needs approval"}: groupWith(v1alpha1.PhaseWaiting, &release{Hold: v1alpha1.HoldApproval}),
		{categoryAttention, "Rolling back"}:   failed("", ""),
		{categoryAttention, "Stopped"}:        failed(v1alpha1.OutcomeStopped, v1beta1.VerbAbort),
		{categoryFailed, "Aborted"}:           failed(v1alpha1.OutcomeRolledBack, v1beta1.VerbAbort),
		{categoryFailed, "Rolled back"}:       failed(v1alpha1.OutcomeRolledBack, ""),
	} {
		assert.Equal(t, "the badge", groupBadgeOf(g), want)
	}
}

func TestAGroupLeavesTheListWithoutTheCanaryOfItsName(t *testing.T) {
	s := newStore()
	s.canaryFeed().put(canary("web", v1beta1.CanaryStatus{}))
	s.groupFeed().put(groupWith(v1alpha1.PhaseInitialized, nil))
	sent := s.snapshot()
	assert.Equal(t, "the groups at first", len(changesSince(cacheState{}, sent).Groups), 1)
	s.groupFeed().remove(cache.DeletedFinalStateUnknown{Key: "shop/web"})
	assert.Equal(t, "the changes", *changesSince(sent, s.snapshot()), listChanges{Gone: []string{"shop/group/web"}})
}

func TestGroupsThatCannotBeListedTroubleOnlyTheirOwnPage(t *testing.T) {
	s := &Server{store: newStore()}
	s.store.canaryFeed().put(canary("web", v1beta1.CanaryStatus{}))
	s.store.state.canaryWatch.synced = true
	s.store.groupFeed().setError(errors.New("no such resource"))
	firstFrame := func(stream http.HandlerFunc) string {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		response := httptest.NewRecorder()
		stream(response, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		return response.Body.String()
	}
	list := firstFrame(s.streamList)
	assert.Contains(t, list, `"name":"web"`)
	assert.Equal(t, "the list has trouble", strings.Contains(list, "trouble"), false)
	assert.Contains(t, firstFrame(s.streamGroup), "CanaryGroups cannot be watched: no such resource", `"missing":true`)
}
