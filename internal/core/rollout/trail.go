package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	trailLimit = 30
	// readingLimit is shared by all metrics, so that a Canary with hundreds still fits in one object.
	readingLimit = 300
)

// withTrails returns a round's checks, each with its earlier readings and this one. A round is stored anyway, so they cost no write.
func (d *decision) withTrails(round []v1beta1.CheckStatus) []v1beta1.CheckStatus {
	checks, last := slices.Clone(round), d.Status.Checks
	for i, check := range checks {
		var trail []v1beta1.Reading
		if i < len(last) && last[i].Name == check.Name { // by place too, since names may repeat
			trail = last[i].Trail
		}
		trail = append(slices.Clone(trail), v1beta1.Reading{
			Time: metav1.NewTime(d.now.Truncate(time.Second)), Result: check.Result, Value: check.Value, Weight: d.Status.RoutedWeight,
		})
		checks[i].Trail = trail[max(0, len(trail)-min(trailLimit, readingLimit/len(checks))):]
	}
	return checks
}
