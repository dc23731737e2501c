package main

import (
	"context"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// stage is how far an app has come.
type stage int

const (
	busy stage = iota
	ready
	promoted
)

// progress is what was seen of one app.
type progress struct {
	stage stage
	// weightChanges holds each change of the canary's weight.
	weightChanges []weightChange
}

type weightChange struct {
	weight int64
	at     time.Time
}

func (e progress) weight() int64 {
	if len(e.weightChanges) == 0 {
		return 0
	}
	return e.weightChanges[len(e.weightChanges)-1].weight
}

// progressLog records what watches show, with the time at which they show it.
type progressLog struct {
	mu      sync.Mutex
	entries map[types.NamespacedName]progress
}

func (l *progressLog) of(app types.NamespacedName) progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[app]
}

// follow watches until ctx ends.
func (l *progressLog) follow(ctx context.Context, client *client.Client, of subject) {
	l.entries = map[types.NamespacedName]progress{}
	watch := func(resource schema.GroupVersionResource, note func(*progress, *unstructured.Unstructured)) {
		kube.Informers(ctx, client)(kube.Subscription{
			Resource: kube.Resource{GroupVersionResource: resource},
			Trim: func(object any) (any, error) {
				u, ok := object.(*unstructured.Unstructured)
				if !ok {
					return object, nil
				}
				app := types.NamespacedName{Namespace: u.GetNamespace(), Name: u.GetName()}
				l.mu.Lock()
				defer l.mu.Unlock()
				e := l.entries[app]
				note(&e, u)
				l.entries[app] = e
				return &metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name}, nil
			},
			Same: func(any, any) bool { return true }, Updating: func(any, any) {}, Changed: func(any) {},
			Settled: func() {}, Abandoned: func() bool { return false },
		})
	}
	watch(of.release, func(e *progress, u *unstructured.Unstructured) { e.stage = of.stage(u) })
	watch(traefikServices, func(e *progress, u *unstructured.Unstructured) {
		if weight := canaryWeight(u); weight != e.weight() {
			e.weightChanges = append(e.weightChanges, weightChange{weight, time.Now()})
		}
	})
}

func canaryWeight(route *unstructured.Unstructured) (weight int64) {
	for _, service := range fields.Items(fields.Map(route.Object, "spec", "weighted"), "services") {
		if name, _ := service["name"].(string); strings.HasSuffix(name, "-canary") {
			weight, _ = service["weight"].(int64)
		}
	}
	return weight
}
