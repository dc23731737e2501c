package rollout

import (
	"testing"
	"time"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkedApp is a Canary at rest, with 5 pods, whose scaler's queries have just been edited.
type checkedApp struct {
	canary  v1beta1.Canary
	queries Queries
	now     time.Time
	floor   int32
	wakeAt  time.Time
}

func newCheckedApp(q Queries) *checkedApp {
	a := &checkedApp{queries: q, now: time.Unix(0, 0)}
	a.canary.Spec.Analysis.Interval, a.queries.Period, a.queries.Changed = "10s", 30*time.Second, true
	a.elapse(0)
	a.queries.Changed = false
	a.elapse(0)
	return a
}

func (a *checkedApp) elapse(span time.Duration) {
	a.now = a.now.Add(span)
	s := newState(&a.canary, &Observation{Queries: &a.queries, Stable: Side{Desired: 5, Limits: &Limits{Max: 9}}},
		a.now)
	out := &effects{state: s}
	s.status.ScalerCheck = checkScaler(s, out)
	a.canary.Status, a.floor, a.wakeAt = *s.status, s.scalerFloor(), out.wakeAt
}

func (a *checkedApp) wantAfter(t *testing.T, span time.Duration, floor int32, finding string) {
	t.Helper()
	a.elapse(span)
	var found string
	if check := a.canary.Status.ScalerCheck; check != nil {
		found = check.Finding
	}
	if a.floor != floor || found != finding {
		t.Fatalf("at %d s the floor is %d and the finding %q, want %d and %q",
			a.now.Unix(), a.floor, found, floor, finding)
	}
}

func TestDataCountsOnlyOnceOldPodsAreOutOfTheQueriesRange(t *testing.T) {
	a := newCheckedApp(Queries{Lookback: 2 * time.Minute})
	a.wantAfter(t, 149*time.Second, 5, "")
	a.wantAfter(t, time.Second, 0, "")
}

func TestAReportMustOutlastAPollToEndTheCheck(t *testing.T) {
	a := newCheckedApp(Queries{Missing: "none"})
	a.wantAfter(t, 49*time.Second, 5, "")
	if a.wantAfter(t, time.Second, 5, "none"); !a.wakeAt.IsZero() {
		t.Errorf("it wakes at %v, with nothing to wait for but a report", a.wakeAt)
	}
	a.queries.Missing = "" // as KEDA says whenever it reconciles
	a.wantAfter(t, time.Hour, 5, "none")
	a.queries.Missing = "none"
	a.wantAfter(t, 29*time.Second, 5, "none")
	a.queries.Missing = ""
	a.wantAfter(t, time.Hour, 5, "none")
	a.wantAfter(t, 30*time.Second, 0, "")
}

func TestAZeroThatMayBeNoDataKeepsTheFloor(t *testing.T) {
	a := newCheckedApp(Queries{Ambiguous: "only 0"})
	a.wantAfter(t, time.Minute, 5, "only 0")
	a.queries.Ambiguous = ""
	a.wantAfter(t, time.Second, 0, "")
}

func TestACheckThatStopsScalingUpIsLeftOffAndTriedAgain(t *testing.T) {
	a := newCheckedApp(Queries{Missing: "none", Costly: true})
	if a.wantAfter(t, time.Minute, 5, "none"); a.canary.Status.ScalerCheck.Since != nil {
		t.Fatal("the scaler is still asked")
	}
	a.queries.Missing = ""
	a.wantAfter(t, a.wakeAt.Sub(a.now), 5, "none")
	a.wantAfter(t, time.Minute, 0, "")
}
