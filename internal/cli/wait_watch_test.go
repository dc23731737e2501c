package cli

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func summary(v *verdict) string {
	if v == nil {
		return "none yet"
	}
	return fmt.Sprint(v.code, " ", v.Result)
}

func TestAPlainWaitEndsAtThePromotionUnlessTheWatchHasFailed(t *testing.T) {
	undoRun := &v1beta1.Run{ID: 3, Revision: "v1"}
	for name, test := range map[string]struct {
		state             v1beta1.WatchState
		run               *v1beta1.Run
		promoted, awaited string
		want              string
	}{
		"watching":          {v1beta1.WatchRunning, nil, "v2", "v2", "0 Promoted"},
		"with no result":    {v1beta1.WatchInconclusive, nil, "v2", "v2", "0 Promoted"},
		"about to undo":     {v1beta1.WatchUndoing, nil, "v2", "v2", "1 FailedWatch"},
		"undoing":           {v1beta1.WatchUndoing, undoRun, "v2", "v2", "1 FailedWatch"},
		"undone":            {v1beta1.WatchUndone, nil, "v1", "v2", "1 FailedWatch"},
		"not to be undone":  {v1beta1.WatchFailed, nil, "v2", "v2", "1 FailedWatch"},
		"retried":           {v1beta1.WatchUndone, &v1beta1.Run{ID: 4, Revision: "v2"}, "v1", "v2", "none yet"},
		"followed by a fix": {v1beta1.WatchUndone, nil, "v1", "v3", "none yet"},
	} {
		c := plannedCanary(t)
		c.Status.Watch, c.Status.Run, c.Status.PromotedRevision = watchOfV2(test.state, ""), test.run, test.promoted
		w := &waiter{ids: []string{test.awaited}, lastEndedRun: 2}
		assert.Equal(t, "the verdict when "+name, summary(w.findVerdict(c)), test.want)
	}
}

func TestAPromotionInTheRollbackWindowIsASuccess(t *testing.T) {
	w := &waiter{ids: []string{"v1"}}
	assert.Equal(t, "the verdict", summary(w.findVerdict(plannedCanary(t))), "0 Promoted")
}

func TestTheVerdictOnAWatch(t *testing.T) {
	sent := func(verb v1beta1.CommandVerb, actedOn int64, step v1beta1.StepName) []v1beta1.CommandRecord {
		command := v1beta1.Command{Verb: verb, Run: 2, Step: v1beta1.Step{Name: step}}
		return []v1beta1.CommandRecord{{Command: command, Accepted: true, ActedOn: actedOn}}
	}
	for name, test := range map[string]struct {
		state    v1beta1.WatchState
		commands []v1beta1.CommandRecord
		want     string
	}{
		"goes on":                     {v1beta1.WatchRunning, nil, "none yet"},
		"passed":                      {v1beta1.WatchPassed, nil, "0 Promoted"},
		"failed":                      {v1beta1.WatchUndoing, nil, "1 FailedWatch"},
		"had no result":               {v1beta1.WatchInconclusive, nil, "5 Inconclusive"},
		"was ended by promote":        {v1beta1.WatchEnded, sent(v1beta1.VerbPromote, 2, ""), "0 Promoted"},
		"ended after a skipped step":  {v1beta1.WatchEnded, sent(v1beta1.VerbPromote, 2, "Analyse"), "5 Inconclusive"},
		"was ended by undo":           {v1beta1.WatchEnded, sent(v1beta1.VerbUndo, 3, ""), "1 RolledBack"},
		"is gone since an undo ended": {"", sent(v1beta1.VerbUndo, 3, ""), "1 RolledBack"},
	} {
		s := &v1beta1.CanaryStatus{Commands: test.commands}
		if test.state != "" {
			s.Watch = watchOfV2(test.state, "")
		}
		got := verdictOnWatch(s, *watchOfV2(v1beta1.WatchRunning, ""))
		assert.Equal(t, "the verdict on a watch that "+name, summary(got), test.want)
	}
}
