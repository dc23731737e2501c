package rollout

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestTrailsKeepTheLatestReadingsWithinABudget(t *testing.T) {
	const rounds = 50
	for metrics, want := range map[int]int{1: trailLimit, 100: 3, 500: 0} {
		var checks []v1beta1.CheckStatus
		round := make([]v1beta1.CheckStatus, metrics)
		for n := range int32(rounds) {
			for i := range round {
				round[i] = v1beta1.CheckStatus{
					Name: fmt.Sprint(i), Result: v1beta1.CheckPass, Value: ptr.To(float64(n)),
				}
			}
			checks = withTrails(round, checks, n, state{now: time.Unix(int64(n), 5)}.second())
		}
		trail := checks[metrics-1].Trail
		if len(trail) != want || round[0].Trail != nil {
			t.Fatalf("%d metrics have %d readings each, want %d, and the task's result untouched", metrics,
				len(trail), want)
		}
		for i, r := range trail {
			if n := rounds - want + i; *r.Value != float64(n) || int(r.Weight) != n ||
				!r.Time.Time.Equal(time.Unix(int64(n), 0)) {
				t.Errorf("reading %d is %+v, want that of round %d", i, r, n)
			}
		}
		if other := withTrails([]v1beta1.CheckStatus{{Name: "other"}}, checks, 0,
			metav1.Time{}); len(other[0].Trail) != 1 {
			t.Errorf("a new metric took over %d readings", len(other[0].Trail)-1)
		}
	}
}
