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
)

// stage is how far an app has come.
type stage int

const (
	busy stage = iota
	ready
	promoted
)

// entry is what was seen of one app.
type entry struct {
	stage stage
	// shifts holds each change of the canary's weight.
	shifts []shift
}

type shift struct {
	weight int64
	at     time.Time
}

func (e entry) weight() int64 {
	if len(e.shifts) == 0 {
		return 0
	}
	return e.shifts[len(e.shifts)-1].weight
}

// logbook records what watches show, with the time at which they show it.
type logbook struct {
	mu      sync.Mutex
	entries map[types.NamespacedName]entry
}

func (l *logbook) of(app types.NamespacedName) entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[app]
}

// follow watches until ctx ends.
func (l *logbook) follow(ctx context.Context, client *client.Client, of subject) {
	l.entries = map[types.NamespacedName]entry{}
	watch := func(resource schema.GroupVersionResource, note func(*entry, *unstructured.Unstructured)) {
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
			Same: func(any, any) bool { return true }, Updating: func(any, any) {}, Changed: func(any) {}, Settled: func() {}, Abandoned: func() bool { return false },
		})
	}
	watch(of.release, func(e *entry, u *unstructured.Unstructured) { e.stage = of.stage(u) })
	watch(traefikServices, func(e *entry, u *unstructured.Unstructured) {
		if weight := canaryWeight(u); weight != e.weight() {
			e.shifts = append(e.shifts, shift{weight, time.Now()})
		}
	})
}

func canaryWeight(route *unstructured.Unstructured) (weight int64) {
	for _, service := range kube.Items(kube.Field(route.Object, "spec", "weighted"), "services") {
		if name, _ := service["name"].(string); strings.HasSuffix(name, "-canary") {
			weight, _ = service["weight"].(int64)
		}
	}
	return weight
}
