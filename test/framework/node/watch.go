package node

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// pendingIndex finds a namespace's pods that have not started.
const pendingIndex = "pending"

// watch feeds the queues until the context ends. The returned function reports whether the caches are filled.
func (n *Node) watch(ctx context.Context) (func() bool, error) {
	pods := n.informer("pods", &corev1.Pod{}, cache.Indexers{pendingIndex: pendingNamespace})
	services := n.informer("services", &corev1.Service{},
		cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	n.podCache, n.serviceCache = pods.GetIndexer(), corelisters.NewServiceLister(services.GetIndexer())

	handlers := map[cache.SharedIndexInformer]func(cache.ObjectName){
		pods:     n.podQueue.Add,
		services: n.serviceQueue.Add,
		n.informer("configmaps", &corev1.ConfigMap{}, nil): n.wakePending,
		n.informer("secrets", &corev1.Secret{}, nil):       n.wakePending,
	}
	var errs []error
	for informer, handle := range handlers {
		_, err := informer.AddEventHandler(onAnyChange(handle))
		errs = append(errs, err)
		n.running.Go(func() { informer.RunWithContext(ctx) })
	}
	return func() bool {
		for informer := range handlers {
			if !informer.HasSynced() {
				return false
			}
		}
		return true
	}, errors.Join(errs...)
}

func (n *Node) informer(resource string, example runtime.Object, indexers cache.Indexers) cache.SharedIndexInformer {
	source := cache.NewListWatchFromClient(n.client.CoreV1().RESTClient(), resource, corev1.NamespaceAll,
		fields.Everything())
	return cache.NewSharedIndexInformer(source, example, 0, indexers)
}

func awaitSync(ctx context.Context, synced func() bool) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return synced(), nil
	})
}

func onAnyChange(handle func(cache.ObjectName)) cache.ResourceEventHandler {
	changed := func(object any) {
		if key, err := cache.DeletionHandlingObjectToName(object); err == nil {
			handle(key)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc: changed, DeleteFunc: changed,
		UpdateFunc: func(_, object any) { changed(object) },
	}
}

func pendingNamespace(object any) ([]string, error) {
	if pod, ok := object.(*corev1.Pod); ok && pod.Status.Phase == corev1.PodPending {
		return []string{pod.Namespace}, nil
	}
	return nil, nil
}

// wakePending retries the pods that may have been waiting for a ConfigMap or Secret.
func (n *Node) wakePending(config cache.ObjectName) {
	pending, _ := n.podCache.ByIndex(pendingIndex, config.Namespace) // fails only for an unknown index
	for _, object := range pending {
		if key, err := cache.ObjectToName(object); err == nil {
			n.podQueue.Add(key)
		}
	}
}
