package view

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/haldane-cd/haldane/internal/resource/scaler"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// loadInPlace is Load for a StatefulSet, whose pods are shared out between the sides by their revision.
func (r *Release) loadInPlace(ctx context.Context, client dynamic.Interface, c *v1beta1.Canary) {
	r.Primary.Name, r.Canary.Name = c.Spec.TargetRef.Name, c.Spec.TargetRef.Name
	if ref := c.Spec.AutoscalerRef; ref != nil && scaler.Kinds[ref.Kind] != nil {
		r.Primary.readScaler(ctx, client, scaler.Kinds[ref.Kind], c.Namespace, ref.Name)
	}
	set, err := readStatefulSet(ctx, client, c.Namespace, c.Spec.TargetRef.Name)
	if r.Primary.noteError(err) {
		return
	}
	v, updated := set.View, &Pods{}
	if v.Update != v.Current {
		updated.Desired, updated.Ready = set.Count(v.Update)
	} else {
		r.Primary.Images = v.Template.Images
	}
	_, ready := set.Count(v.Current)
	r.Primary.Pods, r.Canary.Pods, r.Canary.Images = &Pods{Desired: v.Replicas - updated.Desired, Ready: ready},
		updated, v.Template.Images
}

func readStatefulSet(ctx context.Context, client dynamic.Interface, namespace, name string) (*statefulset.Set, error) {
	u, err := client.Resource(statefulset.Sets.GroupVersionResource).Namespace(namespace).Get(ctx, name,
		metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	live := statefulset.Sets.Trim(u)
	if live.Err != nil {
		return nil, live.Err
	}
	selector := fmt.Sprintf("%s in (%s,%s)", appsv1.StatefulSetRevisionLabel, live.View.Current, live.View.Update)
	list, err := client.Resource(statefulset.Pods.GroupVersionResource).Namespace(namespace).List(ctx,
		metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var pods []*statefulset.Pod
	for i := range list.Items {
		pods = append(pods, statefulset.Pods.Trim(&list.Items[i]))
	}
	return statefulset.New(live,
		slices.DeleteFunc(pods, func(p *statefulset.Pod) bool { return !metav1.IsControlledBy(p, live) })), nil
}
