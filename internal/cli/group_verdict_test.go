package cli

import (
	"cmp"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// waitFor begins a wait for which the targets of api, web and worker hold three revisions.
func (s *shop) waitFor(revisions string) *groupWaiter {
	w := &groupWaiter{progress: &progress{env: newEnv(Streams{Err: &strings.Builder{}})}}
	w.update(s.group, s.canaries)
	w.begin(s.now)
	for i, revision := range strings.Fields(revisions) {
		if m := w.first(func(m *awaitedMember) bool { return m.name == shopMembers[i] }); m != nil {
			m.ids, m.desired = []string{revision}, &desiredRevision{}
			w.noteChange(m)
		}
	}
	return w
}

func (s *shop) verdict(w *groupWaiter) string {
	w.update(s.group, maps.Clone(s.canaries))
	v, _, err := w.findVerdict(s.now)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(summary(v) + " " + cmp.Or(v, &verdict{}).Member)
}

func (s *shop) revert(names ...string) {
	for _, name := range names {
		status := &s.canaries[name].Status
		status.TakenRevision, status.Group.Target = status.PromotedRevision, v1beta1.TargetPromoted
	}
}

func TestTheVerdictOnAGroup(t *testing.T) {
	nothing := func(*shop) {}
	failAtAPI := func(s *shop) { s.startAll(); s.fail("api") }
	takeUp := func(name string) func(*shop) { return func(s *shop) { s.takeUp("v3", name) } }
	for _, test := range []struct {
		name string
		// before comes before the wait begins, and then after.
		before  func(*shop)
		targets string
		then    func(*shop)
		want    string
	}{
		{"nothing has changed", nothing, "v1 v1 v1", nothing, "0 Promoted"},
		{"it was promoted before", (*shop).promoteAll, "v2 v2 v2", nothing, "0 Promoted"},
		{"no Canary has seen the apply", (*shop).promoteAll, "v2 v3 v2", nothing, "none yet"},
		{"only the Canary has seen it", (*shop).promoteAll, "v2 v3 v2", takeUp("web"), "none yet"},
		{"one stage is promoted", (*shop).startAll, "v2 v2 v2", func(s *shop) { s.promote("api") }, "none yet"},
		{"an earlier release ends", (*shop).startAll, "v2 v2 v3",
			func(s *shop) { s.promote(shopMembers...) }, "none yet"},
		{"the next release has begun", nothing, "v2 v2 v2",
			func(s *shop) { s.promoteAll(); s.takeUp("v3", "web"); s.decide() }, "0 Promoted"},
		{"it fails", nothing, "v2 v2 v2", failAtAPI, "1 RolledBack api"},
		{"it is being undone", (*shop).gateWeb, "v2 v2 v2", func(s *shop) { s.fail("web") }, "none yet"},
		{"it had stopped", (*shop).stopAtWeb, "v2 v2 v2", nothing, "1 Stopped web"},
		{"no Canary has seen the fix", failAtAPI, "v3 v2 v2", nothing, "none yet"},
		{"only the Canary has seen the fix", failAtAPI, "v3 v2 v2", takeUp("api"), "none yet"},
		{"an earlier stage may have the fix", (*shop).stopAtWeb, "v3 v2 v2", takeUp("api"), "none yet"},
		{"the push is no fix", failAtAPI, "v2 v3 v2", takeUp("web"), "1 RolledBack api"},
		{"a revert releases the rest", (*shop).stopAtWeb, "v2 v1 v2", func(s *shop) { s.revert("web") }, "none yet"},
		{"a revert leaves a later stage", failAtAPI, "v1 v2 v2", func(s *shop) { s.revert("api") }, "1 RolledBack api"},
		{"only the Canaries have seen a full revert", failAtAPI, "v1 v1 v1",
			func(s *shop) { s.revert(shopMembers...) }, "none yet"},
		{"all are reverted", failAtAPI, "v1 v1 v1",
			func(s *shop) { s.revert(shopMembers...); s.decide() }, "0 Promoted"},
		{"the fix is suspended", failAtAPI, "v3 v2 v2",
			func(s *shop) { s.canaries["api"].Spec.Suspend = true }, "1 RolledBack api"},
		{"a member is missing", func(s *shop) { delete(s.canaries, "web"); s.decide() }, "v1 v1 v1",
			func(s *shop) { s.now = s.now.Add(time.Minute) },
			"Canary shop/web does not exist: create it, or take it out of spec.stages"},
	} {
		s := newShop()
		test.before(s)
		w := s.waitFor(test.targets)
		test.then(s)
		assert.Equal(t, "the verdict when "+test.name, s.verdict(w), test.want)
	}
}

func TestAFailedGroupWaitsOnlyBrieflyForABlockedMember(t *testing.T) {
	s := newShop()
	s.stopAtWeb()
	s.canaries["web"].Status.Problems = []v1beta1.Problem{{Effect: v1beta1.EffectNoNewRun, Message: "no config"}}
	w := s.waitFor("v2 v3 v2")
	assert.Equal(t, "the verdict at first", s.verdict(w), "none yet")
	s.now = s.now.Add(2 * problemPatience)
	assert.Equal(t, "the verdict later", s.verdict(w), "1 Stopped web")
}

func TestTheVerdictOnTheWatchesOfAGroup(t *testing.T) {
	const running, passed = v1beta1.WatchRunning, v1beta1.WatchPassed
	for _, test := range []struct {
		api, web v1beta1.WatchState
		undone   bool
		want     string
	}{
		{passed, running, false, "none yet"},
		{passed, passed, false, "0 Promoted"},
		{running, v1beta1.WatchUndoing, false, "1 FailedWatch"},
		{v1beta1.WatchInconclusive, running, false, "none yet"},
		{v1beta1.WatchInconclusive, passed, false, "5 Inconclusive"},
		{running, running, true, "1 RolledBack"},
	} {
		s := newShop()
		s.promoteAll()
		api, web := watchOfV2(running, ""), watchOfV2(running, "")
		s.canaries["api"].Status.Watch, s.canaries["web"].Status.Watch = api, web
		w := s.waitFor("v2 v2 v2")
		promotion, _, err := w.findVerdict(s.now)
		assert.Must(t, err)
		watches := w.watches()
		if api.State, web.State = test.api, test.web; test.undone {
			s.group.Annotations = map[string]string{
				v1beta1.CommandAnnotation: `{"id": 1, "uid": "shop", "verb": "undo", "run": 1}`,
			}
			s.decide()
		}
		v, err := w.judgeWatches(t.Context(), watches, promotion)
		assert.Must(t, err)
		assert.Equal(t, "the verdict at "+string(test.api)+" and "+string(test.web), summary(v), test.want)
	}
}
