// Package revision stores what is released: a pod template with the config that it reads.
package revision

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haldane-cd/haldane/internal/kube"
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

// Revision is the view of a stored revision. The templates themselves are not cached.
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
	data.Selector.MatchLabels = kube.Share(data.Selector.MatchLabels)
	r := Revision{ID: data.ID, Number: number, Primary: data.Primary.Outline(), Selector: data.Selector}
	r.Configs, r.TargetPorts, r.Pruned = unjoined(data), targetPortsOf(u), prunedOf(u)
	r.NamedByDigest, r.Replaces = data.Format == 1 && hasSecrets(data.Configs), u.GetAnnotations()[replacesAnnotation]
	// Some backups keep the record of managers, which is then older than the object.
	r.Restored = kube.LastSet(u, kube.IsHaldane, "data").Add(time.Minute).Before(u.GetCreationTimestamp().Time)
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
	if version, _ := kube.Field(u.Object, "data")["format"].(int64); version < 1 || version > format {
		return Data{}, fmt.Errorf("its format is %d, and this controller reads up to %d: "+
			"run the version of Haldane that wrote it", version, format)
	}
	var data Data
	err := kube.Decode(u, &data, "data")
	return data, err
}

func encode(c *v1beta1.Canary, data Data, number int64) *unstructured.Unstructured {
	return encodeAs(c, data, number, "")
}

// encodeAs is the only way for a revision to be stored, so no hash of a Secret ever is.
func encodeAs(c *v1beta1.Canary, data Data, number int64, suffix string) *unstructured.Unstructured {
	if data.Format, data.Configs = 1, Published(data.Configs); hasSecrets(data.Configs) {
		data.Format = format
	}
	u := Revisions.New(c.Namespace, kube.Fit(c.Name, "-"+data.ID+suffix, validation.DNS1123SubdomainMaxLength))
	u.Object["revision"], u.Object["data"] = number, kube.Encode(&data)
	kube.Own(c, u)
	return u
}

func hasSecrets(configs []Config) bool {
	return slices.ContainsFunc(configs, func(c Config) bool { return c.Kind == workload.Secret })
}

// Set is the stored revisions of one Canary.
type Set []*Stored

// Find returns the revision with an id, or else its successor, or nil.
func (s Set) Find(id string) *Stored {
	if i := slices.IndexFunc(s, func(r *Stored) bool { return r.View.ID == id }); i >= 0 {
		return s[i]
	}
	if i := slices.IndexFunc(s, func(r *Stored) bool { return r.View.Replaces == id }); i >= 0 && id != "" {
		return s[i]
	}
	return nil
}

// Match returns the revision that equals the source, or nil. Of several, it takes the last in preferred.
func (s Set) Match(source Source, preferred ...string) *Stored {
	var match *Stored
	for _, r := range s {
		if r.View.HasTemplate(source) && r.View.HasConfig(source) && (match == nil || slices.Index(preferred, r.View.ID) > slices.Index(preferred, match.View.ID)) {
			match = r
		}
	}
	return match
}

// RunBy returns the revision that a primary runs, or nil if that is not stored. It is the one that
// the primary names, unless Flagger has had the primary since: then only its template can tell.
func (s Set) RunBy(primary *workload.Live) *Stored {
	named := s.Find(primary.Annotations[workload.RevisionAnnotation])
	live := primary.View.Template.Fingerprint
	same := func(r *Stored) bool {
		return r.View.Primary.Fingerprint == live || r.Annotations[recoveredAnnotation] == live
	}
	if named != nil && (same(named) || primary.FlaggerWroteAt.IsZero()) {
		return named
	}
	if i := slices.IndexFunc(s, same); i >= 0 {
		return s[i]
	}
	return nil
}

// HasTemplate reports whether r was made from the source's template.
func (r Revision) HasTemplate(source Source) bool {
	return slices.Contains(r.Sources, source.Template.Fingerprint)
}

// HasConfig reports whether r tracks the same config as the source, with the same data.
func (r Revision) HasConfig(source Source) bool {
	same := func(a, b Config) bool { return a.ConfigName == b.ConfigName && a.Hash == b.Hash }
	return slices.EqualFunc(source.withoutSynced(r.Configs), r.comparable(source), same)
}

// comparable returns the source's config, less any pull Secret that r has no copy of. That is no
// difference, since Flagger made none and a takeover must restart nothing.
func (r Revision) comparable(source Source) []Config {
	return slices.DeleteFunc(slices.Clone(source.Configs), func(c Config) bool {
		pull := func(ref workload.ConfigRef) bool { return ref.ConfigName == c.ConfigName && ref.Pull }
		_, copied := ConfigNamed(r.Configs, c.ConfigName)
		return !copied && slices.ContainsFunc(source.Template.Configs, pull)
	})
}

func (s Set) nextNumber() (n int64) {
	for _, r := range s {
		n = max(n, r.View.Number)
	}
	return n + 1
}
