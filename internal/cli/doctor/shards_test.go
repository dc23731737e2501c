package doctor

import (
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/config"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func shardNamed(t *testing.T, name, selector string, flags ...string) discover.Controller {
	t.Helper()
	profile, err := config.ProfileOf(append(flags, "-shard-name", name, "-shard-selector", selector))
	assert.Must(t, err)
	return discover.Controller{Profile: profile, Namespace: "haldane", Name: name, Desired: 1}
}

func TestACanaryNeedsExactlyOneShard(t *testing.T) {
	a, b := shardNamed(t, "a", "team in (a,both)"), shardNamed(t, "b", "team in (b,both)")
	for team, want := range map[string]Result{
		"a":    {Verdict: Pass, Message: "Deployment haldane/a has it"},
		"b":    {Verdict: Warn, Message: "Deployment haldane/b selects it and has yet to take it"},
		"both": {Verdict: Warn, Message: "both Deployment haldane/a and Deployment haldane/b"},
		"typo": {Verdict: Fail, Message: "no -shard-selector matches"},
	} {
		e := canaryChecker{Options: Options{Controllers: discover.Set{Found: []discover.Controller{a, b}}}}
		e.view.Snapshot = &snapshot.Snapshot{
			Canary: &v1beta1.Canary{Status: v1beta1.CanaryStatus{Shard: a.Shard.Claim()}},
		}
		e.view.Canary.Labels = map[string]string{"team": team}
		if e.checkShard(); len(e.results) != 1 || e.results[0].Verdict != want.Verdict ||
			!strings.HasPrefix(e.results[0].Message, want.Message) {
			t.Errorf("team %s: got %v, want %v", team, e.results, want)
		}
	}
}

func TestShardsWithOtherFlagsAreReported(t *testing.T) {
	e := clusterChecker{Options: Options{Controllers: discover.Set{Found: []discover.Controller{
		shardNamed(t, "a", "team=a"), shardNamed(t, "b", "team=b"),
		shardNamed(t, "c", "team=c", "-mesh-provider=nginx"),
	}}}}
	if e.checkShardsAgree(); len(e.results) != 1 ||
		!strings.Contains(e.results[0].Message, "haldane/a and Deployment haldane/c differ") {
		t.Errorf("got %v, want one warning, of c", e.results)
	}
}
