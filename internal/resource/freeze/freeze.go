// Package freeze holds new releases with a Lease of a fixed name. A Lease already has a holder and
// a time, needs no CRD, and can be watched with a right to that one name.
package freeze

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// Name is that of the Lease. It freezes the namespace that it is in.
	Name = "haldane-freeze"
	// ClusterNamespace is where the Lease freezes every namespace. Managed clusters may forbid writes to kube-system.
	ClusterNamespace = metav1.NamespacePublic

	reasonAnnotation = kube.Prefix + "reason"
)

// Leases is the cache of freezes.
var Leases = &kube.Type[v1beta1.Freeze]{
	Resource: kube.Resource{
		GroupVersionResource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Kind: "Lease", Only: Name,
	},
	Digest: func(u *unstructured.Unstructured) (v1beta1.Freeze, error) {
		defer kube.DropBody(u)
		holder, _ := fields.Map(u.Object, "spec")["holderIdentity"].(string)
		return v1beta1.Freeze{
			Cluster: u.GetNamespace() == ClusterNamespace, By: holder, Reason: u.GetAnnotations()[reasonAnnotation],
			Since: u.GetCreationTimestamp(),
		}, nil
	},
}

// Read returns the freeze that holds a namespace, or nil. Its own comes before the cluster's,
// which a controller that serves one namespace cannot see.
func Read(r *kube.Reader, namespace string) *v1beta1.Freeze {
	for _, where := range []string{namespace, ClusterNamespace} {
		if lease := kube.Get(r, Leases, where, Name); lease != nil {
			return lease.View.DeepCopy()
		}
	}
	return nil
}

// Set freezes a namespace, and reports whether it was not frozen before. An earlier freeze is left as it is.
func Set(ctx context.Context, client kubernetes.Interface, namespace, by, reason, fieldManager string) (bool, error) {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: Name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &by, AcquireTime: new(metav1.NowMicro())},
	}
	if reason != "" {
		lease.Annotations = map[string]string{reasonAnnotation: reason}
	}
	_, err := client.CoordinationV1().Leases(namespace).Create(ctx, lease,
		metav1.CreateOptions{FieldManager: fieldManager})
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}

// Lift ends the freeze of a namespace, and reports whether there was one.
func Lift(ctx context.Context, client kubernetes.Interface, namespace string) (bool, error) {
	err := client.CoordinationV1().Leases(namespace).Delete(ctx, Name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
