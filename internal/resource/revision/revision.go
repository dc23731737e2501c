// Package revision stores what is released: a pod template with the ConfigMaps and Secrets that it reads.
// Each revision is a ControllerRevision, and its config is kept in immutable copies.
package revision

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	// format is the newest version of Data. It differs from 1 only in Secrets, so a revision with none is stored as 1.
	format = 2
	// defaultedAnnotation holds the fingerprint of the source template as a newer API server defaults it.
	defaultedAnnotation = kube.Prefix + "defaulted-template"
	// recoveredAnnotation holds the fingerprint of the drifted primary that a revision was recovered from.
	recoveredAnnotation = kube.Prefix + "recovered-template"
)

// Data is the stored form of a revision, in a ControllerRevision.
type Data struct {
	Format int64  `json:"format"`
	ID     string `json:"id"`
	// Source is the target's template.
	Source workload.Template `json:"source"`
	// Primary is the template that the primary runs, verbatim.
	Primary workload.Template `json:"primary"`
	// Selector is one that matches Primary, for making the primary anew.
	Selector metav1.LabelSelector `json:"selector"`
	Configs  []Config             `json:"configs,omitempty"`
}

// Revision is what is cached of a stored revision. The templates themselves are not cached.
type Revision struct {
	ID string
	// Number orders a Canary's revisions by when they were first admitted.
	Number int64
	// Sources holds each fingerprint that the source template is known by.
	Sources  []string
	Primary  workload.Outline
	Selector metav1.LabelSelector
	Configs  []Config
	// Reads is all the config that the source template refers to, tracked or not.
	Reads []workload.ConfigRef
	// TargetPorts is nil if none are on record.
	TargetPorts workload.TargetPorts
	// NamedByDigest is true if it has Secrets and is in format 1, where its id follows from their data.
	NamedByDigest bool
	// Replaces is the id of the revision that it succeeds, for as long as that may be in use.
	Replaces string
	// Pruned names the Secrets whose data is no longer kept for it.
	Pruned []string
	// Restored is true if its object came from a backup.
	Restored bool
}

// Stored is a cached revision.
type Stored = kube.Cached[Revision]

// Revisions is the cache of the ControllerRevisions that Haldane has made.
var Revisions = &kube.Type[Revision]{
	Resource: kube.Resource{
		GroupVersionResource: appsv1.SchemeGroupVersion.WithResource("controllerrevisions"),
		Kind:                 "ControllerRevision",
		Selector:             kube.CanaryLabel,
	},
	Digest: digest,
	Keys:   func(r *Stored) []string { return []string{NamespaceKey(r.Namespace)} },
}

// NamespaceKey is the key under which Reader.List finds the revisions of every Canary in a namespace.
func NamespaceKey(namespace string) string { return namespace + "/" }

func digest(u *unstructured.Unstructured) (Revision, error) {
	defer kube.DropBody(u)
	data, err := decode(u)
	if err != nil {
		return Revision{}, err
	}
	number, _ := u.Object["revision"].(int64)
	data.Selector.MatchLabels = kube.Intern(data.Selector.MatchLabels)
	r := Revision{ID: data.ID, Number: number, Primary: data.Primary.Outline(), Selector: data.Selector}
	r.Configs, r.TargetPorts, r.Pruned = withUnknownHashes(data), targetPortsOf(u), prunedOf(u)
	r.NamedByDigest, r.Replaces = data.Format == 1 && hasSecrets(data.Configs), u.GetAnnotations()[replacesAnnotation]
	// Some backups keep the record of managers, which is then older than the object.
	r.Restored = fields.LastSet(u, fields.IsHaldane, "data").Add(time.Minute).Before(u.GetCreationTimestamp().Time)
	source := data.Source.Outline()
	r.Sources, r.Reads = []string{source.Fingerprint}, source.Configs
	for _, key := range []string{defaultedAnnotation, alteredAnnotation} {
		if alias := u.GetAnnotations()[key]; alias != "" {
			r.Sources = append(r.Sources, alias)
		}
	}
	return r, nil
}

func decode(u *unstructured.Unstructured) (Data, error) {
	if version, _ := fields.Map(u.Object, "data")["format"].(int64); version < 1 || version > format {
		return Data{}, fmt.Errorf("its format is %d, and this controller reads up to %d: "+
			"run the version of Haldane that wrote it", version, format)
	}
	var data Data
	err := fields.Decode(u, &data, "data")
	return data, err
}

func encode(c *v1beta1.Canary, data Data, number int64) *unstructured.Unstructured {
	return encodeAs(c, data, number, "")
}

// encodeAs is the only way for a revision to be stored, so no hash of a Secret ever is.
func encodeAs(c *v1beta1.Canary, data Data, number int64, suffix string) *unstructured.Unstructured {
	if data.Format, data.Configs = 1, Redacted(data.Configs); hasSecrets(data.Configs) {
		data.Format = format
	}
	u := Revisions.New(c.Namespace, kube.FitName(c.Name, "-"+data.ID+suffix, validation.DNS1123SubdomainMaxLength))
	u.Object["revision"], u.Object["data"] = number, fields.Encode(&data)
	kube.Own(c, u)
	return u
}

func hasSecrets(configs []Config) bool {
	return slices.ContainsFunc(configs, func(c Config) bool { return c.Kind == workload.Secret })
}

// alteredAnnotation holds the fingerprint of the source template as admission last altered it, in an edit of ours.
const alteredAnnotation = kube.Prefix + "altered-template"

// RecordAltered returns the change that makes a revision's source template known by that fingerprint too.
func RecordAltered(r *Stored, fingerprint string) kube.Change {
	return annotate(r, alteredAnnotation, fingerprint)
}

// annotate returns the change that sets an annotation of a revision to a string, or removes it if value is nil.
func annotate(r *Stored, key string, value any) kube.Change {
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{key: value}}}
	return kube.Patch(Revisions.Resource, r.Meta(), patch)
}

// targetPortsAnnotation holds where a revision's pods listen. Revisions gain it when the app's ports first move.
const targetPortsAnnotation = kube.Prefix + "target-ports"

// RecordTargetPorts returns the change that records them on a revision.
func RecordTargetPorts(r *Stored, ports workload.TargetPorts) kube.Change {
	text, _ := json.Marshal(ports) // it is plain data
	if r.Annotations[targetPortsAnnotation] == string(text) {
		return kube.Patch(Revisions.Resource, r.Meta(), nil)
	}
	return annotate(r, targetPortsAnnotation, string(text))
}

// targetPortsOf is nil if there is no record, or none that can be read.
func targetPortsOf(u *unstructured.Unstructured) (ports workload.TargetPorts) {
	if json.Unmarshal([]byte(u.GetAnnotations()[targetPortsAnnotation]), &ports) != nil {
		return nil
	}
	return ports
}
