package clone

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestASideIsComparedWithWhatItsServiceLists(t *testing.T) {
	type sliceList = []*kube.Cached[endpoints]
	slice := func(pods ...discoveryv1.Endpoint) *kube.Cached[endpoints] {
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
			Endpoints:  pods,
		})
		assert.Must(t, err)
		return endpointSlices.Trim(&unstructured.Unstructured{Object: object})
	}
	entry := func(pod types.UID, conditions discoveryv1.EndpointConditions) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{TargetRef: &corev1.ObjectReference{UID: pod}, Conditions: conditions}
	}
	current, unmarked := entry("new", discoveryv1.EndpointConditions{}), entry("old", discoveryv1.EndpointConditions{})
	stopping := entry("old", discoveryv1.EndpointConditions{Ready: new(false), Terminating: new(true)})
	known := map[types.UID]bool{"new": true}
	for name, c := range map[string]struct {
		slices sliceList
		live   map[types.UID]bool
		want   rollout.Side
	}{
		"its pod is listed":         {sliceList{slice(current)}, known, rollout.Side{}},
		"its pod is not listed yet": {sliceList{slice()}, known, rollout.Side{Unlisted: 1, Unreachable: true}},
		"only a stopping pod is listed": {sliceList{slice(stopping)}, known,
			rollout.Side{Unlisted: 1, Leaving: 1, Unreachable: true}},
		"only an unmarked pod is listed": {sliceList{slice(unmarked)}, known, rollout.Side{Unlisted: 1, Leaving: 1}},
		"an old pod is in another slice": {sliceList{slice(current), slice(stopping)}, known,
			rollout.Side{Leaving: 1}},
		"both families list both": {sliceList{slice(current, stopping), slice(current, stopping)}, known,
			rollout.Side{Leaving: 1}},
		"pods that are unknown are counted": {sliceList{slice(current, unmarked)}, nil, rollout.Side{Leaving: 1}},
	} {
		side := rollout.Side{Pods: 1, Available: 1}
		listed, _ := listedBy("web", c.slices)
		c.want.Pods, c.want.Available = 1, 1
		if noteEndpoints(&side, listed, c.live); side != c.want {
			t.Errorf("%s: got %+v, want %+v", name, side, c.want)
		}
	}
}

func TestARestartDoesNotStartTheWaitForProxiesAgain(t *testing.T) {
	side, now := rollout.Side{Available: 1}, time.Unix(1000, 0)
	var restarted, watching listing
	if got, want := restarted.follow(side, false, now.Add(-time.Minute), now), now.Add(-time.Minute); !got.Equal(want) {
		t.Errorf("a slice from before the restart counts from %s, want %s", got, want)
	}
	watching.follow(rollout.Side{}, false, time.Time{}, now)
	if got, want := watching.follow(side, false, now.Add(time.Second), now.Add(time.Minute)),
		now.Add(time.Minute); !got.Equal(want) {
		t.Errorf("a slice that arrives late counts from %s, want %s", got, want)
	}
}
