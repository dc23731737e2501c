package snapshot

import (
	"cmp"
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/kube/shard"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Canary is a cached Canary. If it has an Err, its view holds what could be read of it.
type Canary = kube.Cached[*v1beta1.Canary]

// Canaries is the cache of Canaries, which can be listed by target.
var Canaries = &kube.Type[*v1beta1.Canary]{
	Resource: flaggerResource("canaries", "Canary"),
	Digest:   decodeCanary,
	Keys:     func(c *Canary) []string { return []string{targetKey(c.View)} },
	Stub:     stubCanary,
}

// MetricTemplates is the cache of MetricTemplates.
var MetricTemplates = &kube.Type[*v1beta1.MetricTemplate]{
	Resource: flaggerResource("metrictemplates", "MetricTemplate"), Digest: decodeWhole[v1beta1.MetricTemplate],
}

// AlertProviders is the cache of AlertProviders.
var AlertProviders = &kube.Type[*v1beta1.AlertProvider]{
	Resource: flaggerResource("alertproviders", "AlertProvider"), Digest: decodeWhole[v1beta1.AlertProvider],
}

func flaggerResource(name, kind string) kube.Resource {
	return kube.Resource{GroupVersionResource: v1beta1.SchemeGroupVersion.WithResource(name), Kind: kind}
}

// decodeWhole goes through JSON, which names a field that it cannot decode and still fills the
// rest. Objects stored under Flagger's CRDs can hold such fields: a weight of 2.5, for one.
func decodeWhole[T any](u *unstructured.Unstructured) (*T, error) {
	defer kube.DropBody(u)
	metadata := fields.Map(u.Object, "metadata")
	delete(metadata, "managedFields")
	delete(fields.Map(metadata, "annotations"), "kubectl.kubernetes.io/last-applied-configuration")
	value := new(T)
	// Some errors do stop the decoder, so the spec comes last: a status that was not read would be overwritten.
	rest := maps.Clone(u.Object)
	delete(rest, "spec")
	restErr := json.Unmarshal(kube.JSON(rest), value)
	return value, cmp.Or(restErr, json.Unmarshal(kube.JSON(map[string]any{"spec": u.Object["spec"]}), value))
}

// targetKey leaves out the kind, whose name only the table of kinds can tell.
func targetKey(c *v1beta1.Canary) string { return c.Namespace + "/" + c.Spec.TargetRef.Name }

// stubCanary keeps only the name and the target of another shard's Canary, to find two that share a target. The API
// server could filter by label, but a shard must also see the Canaries that it has yet to release.
func stubCanary(u *unstructured.Unstructured, s shard.Shard) (*v1beta1.Canary, bool) {
	var claim *v1beta1.ShardClaim
	if lease, ok := fields.Map(u.Object, "status", "shard")["lease"].(string); ok {
		claim = &v1beta1.ShardClaim{Lease: lease}
	}
	if s.Move(u.GetLabels(), claim) != shard.Ignore {
		return nil, false
	}
	c := &v1beta1.Canary{}
	c.Namespace, c.Name, c.UID = u.GetNamespace(), u.GetName(), u.GetUID()
	_ = fields.Decode(u, &c.Spec.TargetRef, "spec", "targetRef") // its own shard reports what cannot be read
	return c, true
}
