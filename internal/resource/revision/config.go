package revision

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// trackingAnnotation exempts a ConfigMap or Secret from tracking when it begins with "disable".
const trackingAnnotation = "flagger.app/config-tracking"

// Config is a tracked ConfigMap or Secret as it was in one revision.
type Config struct {
	workload.ConfigName `json:",inline"`
	// Hash is that of the data. A Secret's is never stored: see Secrets.
	Hash string `json:"hash,omitempty"`
	// Copy names the immutable copy that the primary reads.
	Copy string `json:"copy"`
	// Unproven is true if Flagger's copy of a Secret may hold other data than was promoted. Only a witness tells.
	Unproven bool `json:"unproven,omitempty"`
}

// Content is what is cached of a ConfigMap or Secret. Its data is never cached.
type Content struct {
	Hash string
	// Checksum leaves out binaryData, which makes it equal to Flagger's in status.trackedConfigs.
	Checksum string
	Tracked  bool
	// TrackedToPull is Tracked for a pull Secret, whose type does not exempt it.
	TrackedToPull bool
	// Synced is true for a Secret that the Secrets Store CSI driver has made.
	Synced bool
	// Sealed is true when Haldane made it immutable, so that only admission can have altered its data.
	Sealed bool
	// Keys and CopiedHash, the Hash that its original had, are set for a copy of a Secret.
	Keys       Keys
	CopiedHash string
	// Witnessed is set for a witness, to the Hash that it holds.
	Witnessed string
	// WrittenAt is set, to the second, for an original.
	WrittenAt time.Time
}

// ConfigTypes holds the caches of config.
var ConfigTypes = map[workload.ConfigKind]*kube.Type[Content]{
	workload.ConfigMap: configType("configmaps", workload.ConfigMap),
	workload.Secret:    configType("secrets", workload.Secret),
}

func configType(resource string, kind workload.ConfigKind) *kube.Type[Content] {
	return &kube.Type[Content]{
		Resource: kube.Resource{
			GroupVersionResource: corev1.SchemeGroupVersion.WithResource(resource), Kind: string(kind),
		},
		Digest: digestConfig,
	}
}

func digestConfig(u *unstructured.Unstructured) (Content, error) {
	disabled := strings.HasPrefix(u.GetAnnotations()[trackingAnnotation], "disable")
	content := Content{Hash: hashConfig(u), Tracked: !disabled, TrackedToPull: !disabled, Synced: isSynced(u)}
	if content.Checksum = content.Hash; u.Object["binaryData"] != nil {
		content.Checksum = checksum(u)
	}
	switch secretType, _ := u.Object["type"].(string); corev1.SecretType(secretType) {
	case "", corev1.SecretTypeOpaque, corev1.SecretTypeBasicAuth, corev1.SecretTypeSSHAuth, corev1.SecretTypeTLS:
	default:
		content.Tracked = false
	}
	switch secret := u.GetKind() == string(workload.Secret); {
	case isCopy(u):
		content.Sealed = u.Object["immutable"] == true && !fields.LastSet(u, fields.IsHaldane, "immutable").IsZero()
		if secret {
			content.Keys, content.CopiedHash, content.Witnessed = keysOf(u), copiedHash(u), readWitnessHash(u)
		}
	case secret:
		content.WrittenAt = fields.LastSet(u, fields.IsUser, "data")
	default:
		content.WrittenAt = fields.LastSet(u, fields.IsUser, "data")
		if at := fields.LastSet(u, fields.IsUser, "binaryData"); at.After(content.WrittenAt) {
			content.WrittenAt = at
		}
	}
	kube.DropBody(u)
	u.SetAnnotations(nil)
	if labels := u.GetLabels(); labels[kube.CanaryLabel] == "" && labels[kube.LeftLabel] == "" {
		u.SetLabels(nil)
		if !isCopy(u) {
			u.SetOwnerReferences(nil)
		}
	}
	return content, nil
}

// hashConfig is stored in revisions for a ConfigMap, so it must never change.
func hashConfig(u *unstructured.Unstructured) string {
	if binary := fields.Map(u.Object, "binaryData"); len(binary) > 0 {
		return kube.Hash([]any{u.Object["data"], binary})
	}
	return checksum(u)
}

func checksum(u *unstructured.Unstructured) string { return kube.Hash(u.Object["data"]) }

// trackingKey names a config in status.trackedConfigs.
func trackingKey(name workload.ConfigName) string {
	return strings.ToLower(string(name.Kind)) + "/" + name.Name
}

// Copy returns the change that creates the copy of a config. Its data is read from the original at the time of
// the write, which fails unless the original still has the revision's hash.
func (s Store) Copy(c *v1beta1.Canary, config Config, live *kube.Object) kube.Change {
	resource := ConfigTypes[config.Kind].Resource
	change := kube.Create(resource, live, resource.New(c.Namespace, config.Copy))
	change.Expand = func(ctx context.Context, u *unstructured.Unstructured) error {
		original, err := s.API.Fetch(ctx, resource, c.Namespace, config.Name)
		if apierrors.IsNotFound(err) || err == nil && hashConfig(original) != config.Hash {
			return fmt.Errorf("%s has changed: %w", resource.Describe(c.Namespace, config.Name), kube.ErrStale)
		}
		if err != nil {
			return err
		}
		s.fillCopy(c, config, u, original)
		return nil
	}
	return change
}

func (s Store) fillCopy(c *v1beta1.Canary, config Config, u, original *unstructured.Unstructured) {
	for _, key := range []string{"data", "binaryData", "type"} {
		if value, ok := original.Object[key]; ok {
			u.Object[key] = value
		}
	}
	u.Object["immutable"] = !config.IsFlaggers() // Flagger could never promote again
	u.SetLabels(s.Inherit.Inherit(original.GetLabels()))
	if kube.Own(c, u); config.Kind == workload.Secret {
		recordCopiedKeys(u)
	}
}
