package node

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// endpoint is what Services need to know of a pod. It is never changed once stored.
type endpoint struct {
	name                 string
	uid                  types.UID
	labels               map[string]string
	address              netip.Addr
	declared             []corev1.ContainerPort
	served               map[int32]int32
	serving, terminating bool
}

func (n *Node) setEndpoint(object *corev1.Pod, p *pod) {
	key := cache.MetaObjectToName(object)
	next := endpoint{
		name: object.Name, uid: object.UID, labels: object.Labels, address: p.app.address,
		declared: containerPorts(object), served: p.app.ports,
		serving: p.ready(), terminating: object.DeletionTimestamp != nil,
	}
	n.applyAfterLag(key.Namespace, func() {
		if last, _ := n.endpoints.get(key); !reflect.DeepEqual(last, next) {
			n.endpoints.put(key, next)
			n.wakeServices(key.Namespace, last, next)
		}
	})
}

func (n *Node) removeEndpoint(key cache.ObjectName) {
	n.applyAfterLag(key.Namespace, func() {
		last, _ := n.endpoints.get(key)
		n.endpoints.delete(key)
		n.wakeServices(key.Namespace, last, endpoint{})
	})
}

func (n *Node) wakeServices(namespace string, before, after endpoint) {
	services, _ := n.serviceCache.Services(namespace).List(labels.Everything()) // a cache cannot fail to list
	for _, service := range services {
		if selects(service, before) || selects(service, after) {
			n.serviceQueue.Add(cache.MetaObjectToName(service))
		}
	}
}

func hasEndpoints(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

func selects(service *corev1.Service, e endpoint) bool {
	return hasEndpoints(service) && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(e.labels))
}

// syncService writes the slices that changed before it deletes those not wanted, so that no pod goes missing between.
func (n *Node) syncService(ctx context.Context, key cache.ObjectName) error {
	var wanted sliceSet
	if service, err := n.serviceCache.Services(key.Namespace).Get(key.Name); err == nil && hasEndpoints(service) {
		wanted = renderSlices(service,
			n.endpoints.filter(key.Namespace, func(e endpoint) bool { return selects(service, e) }))
	}
	published, ok := n.published.get(key)
	if !ok {
		published = sliceSet{}
		n.published.put(key, published)
	}

	for name, slice := range wanted {
		last, exists := published[name]
		if reflect.DeepEqual(last, slice) {
			continue
		}
		published[name] = nil // a write that fails may still have happened
		if err := n.writeSlice(ctx, slice.DeepCopy(), exists); err != nil {
			return fmt.Errorf("write EndpointSlice %s: %w", name, err)
		}
		published[name] = slice
	}
	for name := range published {
		if wanted[name] != nil {
			continue
		}
		err := n.client.DiscoveryV1().EndpointSlices(key.Namespace).Delete(ctx, name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete EndpointSlice %s: %w", name, err)
		}
		delete(published, name)
	}
	if len(published) == 0 {
		n.published.delete(key)
	}
	return nil
}

func (n *Node) writeSlice(ctx context.Context, slice *discoveryv1.EndpointSlice, mayExist bool) error {
	client := n.client.DiscoveryV1().EndpointSlices(slice.Namespace)
	if mayExist {
		if _, err := client.Update(ctx, slice, metav1.UpdateOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
	}
	_, err := client.Create(ctx, slice, metav1.CreateOptions{})
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
