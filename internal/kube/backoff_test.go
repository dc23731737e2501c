package kube

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func scaleTo(size int32) Change {
	return Scale(things.Resource, &Object{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", ResourceVersion: "1"}, Writer: "flux",
	}, size)
}

// repeat writes a change n times, each as early as it may, and returns the pauses and the time of the last.
func repeat(l *writeHistory, c Change, err error, n int) (pauses []time.Duration, now time.Time) {
	now = epoch
	for range n {
		pause := max(l.schedule(c).Sub(now), 0)
		pauses, now = append(pauses, pause), now.Add(pause)
		l.record(c, objectVersion{version: "2"}, err, now)
		l.expire([]Change{c}, now)
	}
	return pauses, now
}

func TestAFailingWriteBacksOffAndIsReportedWhileItIsWanted(t *testing.T) {
	var l writeHistory
	c, refused := scaleTo(1), errors.New("refused")
	pauses, now := repeat(&l, c, refused, 100)
	if want := []time.Duration{0, firstDelay, 2 * firstDelay, 4 * firstDelay}; !slices.Equal(pauses[:4], want) ||
		pauses[99] != maxRetryDelay {
		t.Errorf("the pauses are %v, want %v and so on up to %s", pauses, want, maxRetryDelay)
	}
	if due := l.expire([]Change{c}, now); !due.Equal(now.Add(maxRetryDelay)) {
		t.Errorf("the retry is %s away, want %s", due.Sub(now), maxRetryDelay)
	}
	if got := l.problems(); len(got) != 1 || !errors.Is(got[0].Err, refused) {
		t.Errorf("the troubles are %v, want the error", got)
	}
	if at := l.schedule(scaleTo(0)); !at.IsZero() {
		t.Errorf("another wish for the object must wait until %s", at)
	}
	if due := l.expire(nil, now); !due.IsZero() || len(l.problems()) > 0 {
		t.Errorf("once it is not wanted, it is due at %s with troubles %v", due, l.problems())
	}
}

func TestAWriteThatIsUndoneIsPacedReportedAndThenForgotten(t *testing.T) {
	var l writeHistory
	c := scaleTo(1)
	if repeat(&l, c, nil, immediateRepairs); len(l.problems()) > 0 {
		t.Errorf("a short race is reported: %v", l.problems())
	}
	l = nil
	pauses, now := repeat(&l, c, nil, 6)
	if want := []time.Duration{0, 0, 0, 0, firstDelay, 2 * firstDelay}; !slices.Equal(pauses, want) {
		t.Errorf("the pauses are %v, want %v", pauses, want)
	}
	if got, want := l.problems(), []WriteProblem{
		{Object: "Thing shop/web", Writer: "flux", Fields: []string{"/spec/replicas"}},
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("the troubles are %v, want %v", got, want)
	}
	due := l.expire(nil, now)
	if next := l.expire(nil, due); !due.Equal(now.Add(fightWindow)) || !next.IsZero() || len(l) > 0 {
		t.Errorf("after %s the ledger holds %v, want it empty after %s", due.Sub(now), l, fightWindow)
	}
}

func TestASlowFightIsReportedAndRareEditsAreNot(t *testing.T) {
	for period, want := range map[time.Duration]int{10 * time.Minute: 1, time.Hour: 0} {
		var l writeHistory
		c, now := scaleTo(0), epoch
		for range immediateRepairs + 1 {
			now = now.Add(period)
			l.markUnmet(c, now)
			l.record(c, objectVersion{version: "2"}, nil, now)
			l.expire([]Change{c}, now)
		}
		if l.expire(nil, now.Add(period)); len(l.problems()) != want {
			t.Errorf("undone every %s, the troubles are %v, want %d", period, l.problems(), want)
		}
		if l.expire(nil, now.Add(2*period)); len(l) > 0 {
			t.Errorf("undone every %s, it is remembered after two quiet rounds", period)
		}
	}
}

func TestAFightIsLaidToWhoeverOwnsTheField(t *testing.T) {
	live := things.Trim(object(t, `{metadata: {managedFields: [
		{manager: flux, time: "2026-01-01T00:00:00Z", fieldsV1: {"f:spec": {"f:template": {}}}},
		{manager: labeller, time: "2026-01-02T00:00:00Z", fieldsV1: {"f:metadata": {}}},
		{manager: scaler, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}]}}`)).Meta()
	if got := Scale(things.Resource, live, 0).describeFight(); got.Writer != "scaler" {
		t.Errorf("the size is undone by %q", got.Writer)
	}
	park := Patch(things.Resource, live, object(t, `{spec: {template: {spec: {nodeSelector: {parked: "true"}}}}}`).
		Object)
	if got := park.describeFight(); got.Writer != "flux" || !slices.Contains(got.Fields,
		"/spec/template/spec/nodeSelector") || slices.Contains(got.Fields, "/spec/template") {
		t.Errorf("the node selector is undone by %q at %v", got.Writer, got.Fields)
	}
}

func TestAConflictIsNoFailure(t *testing.T) {
	var l writeHistory
	if pauses, _ := repeat(&l, scaleTo(1), ErrStale, 10); slices.Max(pauses) > 0 || len(l.problems()) > 0 {
		t.Errorf("got pauses %v and troubles %v, want neither", pauses, l.problems())
	}
}

// An admission webhook can change what is applied, so that the wish is never met.
func TestWhatTheServerMadeOfAnApplyIsNotAppliedAgain(t *testing.T) {
	wish := func(version string, generation int64, colour string) Change {
		live := Apply(things.Resource, nil, object(t, `{spec: {colour: red}}`)).Object
		fields.Set(live.Object, colour, "spec", "colour")
		live.SetResourceVersion(version)
		live.SetGeneration(generation)
		return Apply(things.Resource, things.Trim(live).Meta(), object(t, `{spec: {colour: red}}`))
	}
	var a Applier
	if a.Settled(wish("1", 1, "mutated")) {
		t.Error("settled before any write")
	}
	a.history.record(wish("1", 1, "mutated"), objectVersion{version: "2", generation: 2}, nil, epoch)
	a.history.expire([]Change{wish("2", 2, "mutated")}, epoch.Add(time.Hour))
	if written, statusMoved, edited := a.Settled(wish("2", 2, "mutated")), a.Settled(wish("3", 2, "mutated")),
		a.Settled(wish("4", 3, "edited")); !written || !statusMoved || edited {
		t.Errorf("settled as written: %t, after a status update: %t, after an edit: %t", written, statusMoved, edited)
	}
	if !a.Settled(wish("5", 4, "mutated")) {
		t.Error("not settled after a change of size, which the cached body leaves out")
	}
}
