package rollout

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func TestTrailsKeepTheLatestReadingsWithinABudget(t *testing.T) {
	const rounds = 50
	for metrics, want := range map[int]int{1: trailLimit, 100: 3, 500: 0} {
		d := &decision{now: time.Unix(0, 0)}
		round := make([]v1beta1.CheckStatus, metrics)
		for n := range int32(rounds) {
			for i := range round {
				round[i] = v1beta1.CheckStatus{Name: fmt.Sprint(i), Result: v1beta1.CheckPass, Value: ptr.To(float64(n))}
			}
			d.now, d.Status.RoutedWeight = time.Unix(int64(n), 5), n
			d.Status.Checks = d.withTrails(round)
		}
		trail := d.Status.Checks[metrics-1].Trail
		if len(trail) != want || round[0].Trail != nil {
			t.Fatalf("%d metrics have %d readings each, want %d, and the task's result untouched", metrics, len(trail), want)
		}
		for i, r := range trail {
			if n := rounds - want + i; *r.Value != float64(n) || int(r.Weight) != n || !r.Time.Time.Equal(time.Unix(int64(n), 0)) {
				t.Errorf("reading %d is %+v, want that of round %d", i, r, n)
			}
		}
		if other := d.withTrails([]v1beta1.CheckStatus{{Name: "other"}}); len(other[0].Trail) != 1 {
			t.Errorf("a new metric took over %d readings", len(other[0].Trail)-1)
		}
	}
}
