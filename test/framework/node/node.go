// Package node stands in for the scheduler, the kubelet, the EndpointSlice controller and the apps themselves.
// Each pod is an HTTP server in this process, on a loopback address of its own.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Name is the name of the cluster's only Node.
const Name = "sandbox"

// workers mostly wait for the API server, so there are more of them than cores.
const workers = 16

type queue = workqueue.TypedRateLimitingInterface[cache.ObjectName]

// Node runs every pod of a cluster. Its methods may be called from any goroutine.
type Node struct {
	client    kubernetes.Interface
	log       *slog.Logger
	addresses *addressPool

	podCache     cache.Indexer
	serviceCache corelisters.ServiceLister
	// A queue gives each name to one worker at a time, which is all the locking that a pod's own state needs.
	podQueue, serviceQueue queue

	pods      objectMap[*pod]
	endpoints objectMap[endpoint]
	published objectMap[sliceSet]
	hooks     objectMap[Hook] // by namespace, with no name
	lags      objectMap[*lag] // likewise

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start registers the Node and runs pods, on addresses from a part of 127.0.0.0/8, until Stop.
// The context bounds only start-up.
func Start(ctx context.Context, config *rest.Config, addresses netip.Prefix, log *slog.Logger) (*Node, error) {
	if !addresses.Addr().Is4() || !addresses.Masked().Addr().IsLoopback() {
		return nil, fmt.Errorf("pod addresses %s are not loopback: choose a part of 127.0.0.0/8", addresses)
	}
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{} // FQDN slices are deprecated, and we know
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if _, err := client.CoreV1().Nodes().Create(ctx, nodeObject(), metav1.CreateOptions{}); err != nil {
		return nil, fmt.Errorf("register the node: %w", err)
	}

	life, cancel := context.WithCancel(context.Background())
	n := &Node{
		client: client, log: log, addresses: newAddressPool(addresses),
		podQueue: newQueue(), serviceQueue: newQueue(), cancel: cancel,
	}
	synced, err := n.watch(life)
	if err == nil {
		err = awaitSync(ctx, synced)
	}
	if err != nil {
		n.Stop()
		return nil, fmt.Errorf("start the node: %w", err)
	}
	for range workers {
		n.running.Go(func() { n.work(life, n.podQueue, n.syncPod) })
		n.running.Go(func() { n.work(life, n.serviceQueue, n.syncService) })
	}
	return n, nil
}

// Stop closes every pod's ports. It leaves the API objects as they are.
func (n *Node) Stop() {
	n.cancel()
	n.podQueue.ShutDown()
	n.serviceQueue.ShutDown()
	n.running.Wait()
	for _, p := range n.pods.all() {
		p.app.close()
	}
}

// A Hook adjusts a pod's behaviour, which its image and environment have already set. It is called once, when
// the pod starts, and for several pods at a time. It must not change the pod.
type Hook func(pod *corev1.Pod, b *Behaviour)

// Behave sets the hook for pods that start in a namespace from now on. Nil removes it.
func (n *Node) Behave(namespace string, hook Hook) {
	n.hooks.put(cache.ObjectName{Namespace: namespace}, hook)
}

// SetReady makes a running pod fail its readiness probe, or pass it again. The pod serves either way.
// Its status and its endpoints follow in a moment.
func (n *Node) SetReady(namespace, name string, ready bool) error {
	key := cache.NewObjectName(namespace, name)
	p, ok := n.pods.get(key)
	if !ok {
		return fmt.Errorf("pod %s is not running: wait until it is", key)
	}
	p.probeFails.Store(!ready)
	n.podQueue.Add(key)
	return nil
}

func newQueue() queue {
	return workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](5*time.Millisecond, time.Second))
}

func (n *Node) work(ctx context.Context, q queue, sync func(context.Context, cache.ObjectName) error) {
	for {
		key, shutDown := q.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		if err := sync(ctx, key); err != nil {
			n.log.Warn("will retry", "object", key, "error", err)
			q.AddRateLimited(key)
		} else {
			q.Forget(key)
		}
		q.Done(key)
	}
}

func nodeObject() *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("10k"),
		corev1.ResourceMemory: resource.MustParse("100Ti"),
		corev1.ResourcePods:   resource.MustParse("30k"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   Name,
			Labels: map[string]string{corev1.LabelHostname: Name, corev1.LabelOSStable: "linux"},
		},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated"},
			},
		},
	}
}
