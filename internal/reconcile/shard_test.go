package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/concurrency"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/sim/model"
)

func TestARunSurvivesRelabelsAndCrashes(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f, teams := newFleet(t, seed), []string{"a", "b", "nobody"}
			shards := []*member{f.start("a", "team=a"), f.start("b", "team=b")}
			f.label("a")
			f.expect(v1beta1.PhaseInitialized, "a")
			f.push("app:2")
			for range 20 {
				f.pass(f.Between(0, 4*time.Second))
				switch i := f.Rand.IntN(8); {
				case i >= len(shards):
					f.label(teams[i%len(teams)])
				case shards[i].down:
					shards[i] = f.start(teams[i], "team="+teams[i])
				case f.Rand.IntN(2) == 0:
					shards[i].kill()
				default:
					shards[i].stop()
				}
			}
			shards[0].kill()
			shards[1].stop()
			f.start("b", "team=b")
			f.label("b")
			f.pass(time.Minute)
			f.expect(v1beta1.PhaseSucceeded, "b")
			if weights := slices.Compact(f.weights); !slices.Equal(weights, []int64{0, 10, 20, 30, 0}) {
				t.Errorf("the weights were %v", weights)
			}
			for _, o := range f.API.List(func(*model.Object) bool { return true }) {
				if set := model.At[model.Fields](o.Fields, "metadata", "labels"); set[kube.CanaryLabel] != nil &&
					set[kube.ShardLabel] != "b" {
					t.Errorf("%s has the labels %v", o.Key, set)
				}
			}
			f.expectRest()
		})
	}
}

func (f *fleet) expectRest() {
	f.t.Helper()
	before := f.requests
	if f.pass(time.Hour); f.requests != before {
		f.t.Errorf("%d requests at rest", f.requests-before)
	}
}

func (f *fleet) expectWarning(text string) {
	f.t.Helper()
	if len(f.warnings) != 1 || !strings.Contains(f.warnings[0], text) {
		f.t.Errorf("the warnings are %q, want one with %q", f.warnings, text)
	}
}

func TestOverlappingShardsLeaveOneWriterAndSaySoOnce(t *testing.T) {
	f := newFleet(t, 1)
	first := f.start("a", "!legacy")
	f.expect(v1beta1.PhaseInitialized, "a")
	f.start("b", "!legacy")
	f.push("app:2")
	f.pass(time.Hour)
	f.expect(v1beta1.PhaseSucceeded, "a")
	f.expectWarning("shard b selects this Canary, but shard a keeps it")
	first.stop()
	f.expect(v1beta1.PhaseSucceeded, "b")
	f.expectRest()
}

func TestARunThatAnotherShardKeepsHoldsASlotOnlyUntilItEnds(t *testing.T) {
	f := newFleet(t, 1)
	f.start("a", "!legacy")
	f.expect(v1beta1.PhaseInitialized, "a")
	f.push("app:2")
	for f.status("phase") != string(v1beta1.PhaseProgressing) {
		f.pass(time.Second)
	}
	queue := concurrency.New(1, func(types.NamespacedName) {})
	f.start("b", "!legacy").reconciler.Slots = queue
	f.pass(3 * time.Second)
	other := types.NamespacedName{Namespace: "shop", Name: "other"}
	if queue.Take(other, f.Time()) {
		t.Fatal("a run that may be handed over is not counted")
	}
	if f.expect(v1beta1.PhaseSucceeded, "a"); !queue.Take(other, f.Time()) {
		t.Error("the run has ended, and still has the slot")
	}
}

func TestAClaimGoesBackToAnOwnerThatReturnedMeanwhile(t *testing.T) {
	f := newFleet(t, 1)
	first := f.start("a", "!legacy")
	f.expect(v1beta1.PhaseInitialized, "a")
	first.stop()
	var writes []string
	f.intercept = func(m *member, r model.Request) error {
		if m.Name == "b" && r.Writes() {
			if writes = append(writes, r.Verb); len(writes) == 1 {
				f.leases[first.Lease] = &member{watches: &model.Watches{}}
			}
		}
		return nil
	}
	f.start("b", "!legacy")
	if f.expect(v1beta1.PhaseInitialized, "a"); !slices.Equal(writes, []string{"status", "status"}) {
		t.Errorf("b wrote %v, want a claim and its return", writes)
	}
}

func TestShardsAndAnUnshardedControllerWaitForEachOther(t *testing.T) {
	f := newFleet(t, 1)
	unsharded, sharded := f.start("", ""), f.start("a", "!legacy")
	f.expect(v1beta1.PhaseInitialized, "")
	f.expectWarning("a controller that is no shard holds the Lease lock")
	unsharded.kill()
	f.expect(v1beta1.PhaseInitialized, "a")

	f.warnings = nil
	f.start("", "")
	f.push("app:2")
	f.expect(v1beta1.PhaseSucceeded, "a")
	f.expectWarning("shard a keeps this Canary from a controller that is no shard")
	sharded.kill()
	f.expect(v1beta1.PhaseSucceeded, "")
	f.expectRest()
}

func TestTimeWithoutAnOwnerCountsTowardsNoDeadline(t *testing.T) {
	f := newFleet(t, 1)
	first := f.start("a", "team=a")
	f.start("b", "team=b")
	f.label("a")
	f.expect(v1beta1.PhaseInitialized, "a")
	f.Startup = time.Hour
	f.push("app:2")
	for f.status("run", "waitingSince") == "" {
		f.pass(time.Second)
	}
	f.pass(2 * time.Second)
	first.kill()
	for f.label("b"); f.status("shard", "name") != "b"; {
		f.pass(time.Second)
	}
	if f.pass(5 * time.Second); f.status("phase") != string(v1beta1.PhaseProgressing) {
		t.Errorf("half of a deadline after the change of hands: %s", f.status("message"))
	}
	f.expect(v1beta1.PhaseFailed, "b")
}

func TestObjectsThatCannotBeRelabelledHoldUpNoRelease(t *testing.T) {
	f := newFleet(t, 1)
	f.start("a", "team=a")
	f.start("b", "team=b")
	f.label("a")
	f.expect(v1beta1.PhaseInitialized, "a")
	unread := 3
	f.intercept = func(_ *member, r model.Request) error {
		if r.Verb == "get" && unread > 0 {
			unread--
			return errors.New("connection reset")
		}
		if r.Verb == "patch" && r.Resource != model.Canaries && r.Name != "web" {
			return errors.New("denied by policy")
		}
		return nil
	}
	f.label("b")
	f.expect(v1beta1.PhaseInitialized, "b")
	if len(f.warnings) == 0 ||
		slices.ContainsFunc(f.warnings, func(w string) bool { return !strings.Contains(w, "denied by policy") }) {
		t.Errorf("the warnings are %q, want only those of the refused labels", f.warnings)
	}
	f.push("app:2")
	f.expect(v1beta1.PhaseSucceeded, "b")
	f.intercept = nil
	f.expect(v1beta1.PhaseSucceeded, "b")
	f.expectRest()
}
