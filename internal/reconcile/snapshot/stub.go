package snapshot

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// stubCanary keeps of another shard's Canary only what shows it to be a rival for a target. The API
// server could filter by label, but a shard must also see the Canaries that it has yet to release.
func stubCanary(u *unstructured.Unstructured, s shard.Shard) (*v1beta1.Canary, bool) {
	var claim *v1beta1.ShardClaim
	if lease, ok := kube.Field(u.Object, "status", "shard")["lease"].(string); ok {
		claim = &v1beta1.ShardClaim{Lease: lease}
	}
	if s.Move(u.GetLabels(), claim) != shard.Ignore {
		return nil, false
	}
	c := &v1beta1.Canary{}
	c.Namespace, c.Name, c.UID = u.GetNamespace(), u.GetName(), u.GetUID()
	_ = kube.Decode(u, &c.Spec.TargetRef, "spec", "targetRef") // its own shard reports what cannot be read
	return c, true
}
