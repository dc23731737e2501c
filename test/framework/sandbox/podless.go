package sandbox

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// fakeRollouts gives each Deployment the status that it would have if its pods started at once.
func (s *Sandbox) fakeRollouts() error {
	config := rest.CopyConfig(s.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := appsclient.NewForConfig(config)
	if err != nil {
		return err
	}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	add := func(object any) {
		key, _ := cache.MetaNamespaceKeyFunc(object) // a Deployment has a name
		queue.Add(key)
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "deployments", metav1.NamespaceAll,
			fields.Everything()),
		ObjectType: &appsv1.Deployment{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, object any) { add(object) }},
	})
	ctx, cancel := context.WithCancel(context.Background())
	s.onStop(func() error {
		cancel()
		queue.ShutDown()
		return nil
	})
	go informer.RunWithContext(ctx)
	for range 16 {
		go func() {
			for key, stopped := queue.Get(); !stopped; key, stopped = queue.Get() {
				object, _, _ := store.GetByKey(key) // a store in memory cannot fail
				if d, ok := object.(*appsv1.Deployment); ok && rollOut(ctx, client, d) != nil {
					queue.AddRateLimited(key)
				} else {
					queue.Forget(key)
				}
				queue.Done(key)
			}
		}()
	}
	return nil
}

func rollOut(ctx context.Context, client appsclient.DeploymentsGetter, d *appsv1.Deployment) error {
	if d.Status.ObservedGeneration == d.Generation {
		return nil
	}
	d, n := d.DeepCopy(), *d.Spec.Replicas
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
	}
	_, err := client.Deployments(d.Namespace).UpdateStatus(ctx, d,
		metav1.UpdateOptions{FieldManager: "kube-controller-manager"})
	return err
}
