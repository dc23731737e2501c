package kube

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestADeletionIsShownAsAnUpdateToNothingBeforeItIsAChange(t *testing.T) {
	object := &metav1.ObjectMeta{Namespace: "shop", Name: "web"}
	for name, remove := range map[string]func(*store) error{
		"a watch event": func(s *store) error { return s.Delete(object) },
		"a later list":  func(s *store) error { return s.Replace(nil, "2") },
	} {
		var calls []string
		s := newStore(Subscription{
			Trim:    func(object any) (any, error) { return object, nil },
			Changed: func(any) { calls = append(calls, "changed") },
			Updating: func(old, current any) {
				if old == object && current == nil {
					calls = append(calls, "deleting")
				}
			},
			Settled: func() {},
		})
		assert.Must(t, s.Add(object))
		assert.Must(t, remove(s))
		assert.Equal(t, "the calls after "+name, calls[:min(3, len(calls))], []string{"changed", "deleting", "changed"})
	}
}
