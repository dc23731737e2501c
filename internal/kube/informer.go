package kube

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/haldane-cd/haldane/internal/wire"
)

// informer is a Feed from an API server.
type informer struct {
	cache.SharedIndexInformer
	refusal atomic.Pointer[error]
}

// Informers returns a Watcher whose feeds run until ctx ends.
func Informers(ctx context.Context, client *wire.Client) Watcher {
	return func(s Subscription) Feed {
		i := &informer{SharedIndexInformer: cache.NewSharedIndexInformerWithOptions(s.listWatch(client), &unstructured.Unstructured{},
			cache.SharedIndexInformerOptions{Indexers: s.Indexers, ObjectDescription: s.String()})}
		ctx, stop := context.WithCancel(ctx)
		i.connect(s, stop)
		go i.RunWithContext(ctx)
		go func() {
			select {
			case <-i.Synced():
				s.Settled()
			case <-ctx.Done():
			}
		}()
		go func() {
			select {
			case <-s.Done:
				stop()
			case <-ctx.Done():
			}
		}()
		return i
	}
}

// connect ignores errors that only an informer that has started can give.
func (i *informer) connect(s Subscription, stop func()) {
	_ = i.SetTransform(s.transform)
	_ = i.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if !i.HasSynced() && (errors.IsNotFound(err) || errors.IsForbidden(err)) {
			i.refusal.Store(&err)
			if s.Settled(); s.Abandoned() {
				stop()
			}
		}
		cache.DefaultWatchErrorHandler(ctx, r, err)
	})
	_, _ = i.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: s.Changed,
		UpdateFunc: func(old, current any) {
			if s.Same(old, current) {
				return
			}
			s.Updating(old, current)
			s.Changed(old)
			s.Changed(current)
		},
		DeleteFunc: func(stored any) {
			if gone, ok := stored.(cache.DeletedFinalStateUnknown); ok {
				stored = gone.Obj
			}
			if stored != nil {
				s.Changed(stored)
			}
		},
	})
}

func (i *informer) Store() cache.Indexer { return i.GetIndexer() }

func (i *informer) Synced() <-chan struct{} { return i.HasSyncedChecker().Done() }

func (i *informer) Refusal() error {
	if err := i.refusal.Load(); err != nil {
		return *err
	}
	return nil
}
