package revision

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Recover returns the changes that store what a primary runs, when no revision holds it: the
// primary was Flagger's, or its ControllerRevision is lost. The primary's template and config
// names are kept verbatim, so no pod restarts. They must be made in order.
func (s Store) Recover(ctx context.Context, a SaveRequest, primary *workload.Live) ([]kube.Change, error) {
	c := a.Canary
	whole, err := s.API.Fetch(ctx, a.Kind.Resource(), c.Namespace, primary.Name)
	if err != nil {
		return nil, err
	}
	data := Data{Primary: a.Kind.Template(whole), Selector: a.Identity.Primary}
	if data.Primary.Outline().Fingerprint != primary.View.Template.Fingerprint {
		return nil, kube.ErrStale
	}
	copies, err := s.findCopies(ctx, a, primary.View.Template.Configs)
	if err != nil {
		return nil, err
	}
	wholeTarget, err := s.fetchTarget(ctx, a)
	if err != nil {
		return nil, err
	}
	target := a.Kind.Template(wholeTarget)
	// What users added was never promoted. In the revision, it would start a run that removes it.
	promoted, drifted := workload.FlaggersTemplate(whole, target)
	if drifted {
		data.Primary = promoted
	}
	originals := map[workload.ConfigName]string{}
	for _, found := range copies {
		originals[workload.ConfigName{Kind: found.Kind, Name: found.Copy}] = found.Name
	}
	namespace, name := c.Namespace, c.Spec.TargetRef.Name
	data.Source = data.Primary.WithFluxKeysOf(target).ForTarget(namespace, name, a.Identity, originals)
	data.Source = data.Source.RestartedAs(target)
	sameTemplate := kube.Hash(data.Source) == kube.Hash(target.ForTarget(namespace, name, a.Identity, nil))
	if sameTemplate {
		data.Source = target // the undoing is not exact for every template, but it agrees that this is the one
	}
	for _, found := range copies {
		found.Hash = found.promotedHash(c.Status, sameTemplate, a.Secrets)
		found.Unproven = found.Kind == workload.Secret && found.IsFlaggers() &&
			(found.copied == nil || found.Hash != hashConfig(found.copied))
		data.Configs = append(data.Configs, found.Config)
	}
	stored := encodeRecovered(a, data, primary.Annotations[workload.RevisionAnnotation])
	if drifted {
		fields.Set(stored.Object, primary.View.Template.Fingerprint, "metadata", "annotations", recoveredAnnotation)
	}
	return append(s.witnessFlaggerCopies(a.Secrets, data.Configs), kube.Create(Revisions.Resource, nil, stored)), nil
}

// encodeRecovered gives a revision the id that the primary names, unless that is taken or may be from format 1.
func encodeRecovered(a SaveRequest, data Data, named string) *unstructured.Unstructured {
	free := named != "" && a.Stored.Find(named) == nil
	older := slices.ContainsFunc(data.Configs,
		func(c Config) bool { return c.Kind == workload.Secret && !c.IsOpaque() })
	if data.ID = named; !free || older {
		data.ID = data.newID(a.Stored)
	}
	u := encode(a.Canary, data, a.Stored.nextNumber())
	if free && data.ID != named {
		setReplaces(u, named)
	}
	return u
}

// foundCopy is a config copy that a primary reads. Either object is nil if it is gone.
type foundCopy struct {
	Config
	copied, original *unstructured.Unstructured
}

// findCopies finds which of a primary's config is copies, and of what.
func (s Store) findCopies(
	ctx context.Context, a SaveRequest, refs []workload.ConfigRef,
) (copies []foundCopy, err error) {
	for _, ref := range refs {
		name := copyPattern.FindStringSubmatch(ref.Name)
		shared := slices.ContainsFunc(a.Source.Template.Configs,
			func(r workload.ConfigRef) bool { return r.ConfigName == ref.ConfigName })
		if name == nil || shared {
			continue
		}
		found := foundCopy{
			Config: Config{ConfigName: workload.ConfigName{Kind: ref.Kind, Name: name[1]}, Copy: ref.Name},
		}
		if found.copied, err = s.fetchConfig(ctx, a, ref.ConfigName); err != nil {
			return nil, err
		}
		if found.original, err = s.fetchConfig(ctx, a, found.ConfigName); err != nil {
			return nil, err
		}
		if found.copied == nil || isCopy(found.copied) {
			copies = append(copies, found)
		}
	}
	slices.SortFunc(copies, func(a, b foundCopy) int { return a.Compare(b.ConfigName) })
	return copies, nil
}

// promotedHash returns the hash of the config with which the primary was promoted. If that is
// unknown it is empty, so the target differs, and a release corrects the primary.
//
// A copy of Flagger's may not tell: every Canary that reads the original overwrites it when it promotes.
func (f foundCopy) promotedHash(status v1beta1.CanaryStatus, sameTemplate bool, secrets Secrets) string {
	if f.copied == nil {
		return ""
	}
	hash := hashConfig(f.copied)
	if !f.IsFlaggers() {
		return hash
	}
	tracked := status.TrackedConfigs[trackingKey(f.ConfigName)]
	fromFlagger := len(tracked) == len(hash) // or it is a tag
	if f.Kind == workload.Secret && !fromFlagger && secrets.witnessHash(f.Config) != "" {
		return secrets.witnessHash(f.Config)
	}
	switch status.Phase {
	case v1beta1.PhaseInitialized, v1beta1.PhaseSucceeded:
		if fromFlagger {
			hash = tracked
		}
	case v1beta1.PhaseWaiting, v1beta1.PhaseProgressing, v1beta1.PhaseWaitingPromotion:
		// The run is about config, which a neighbour may have promoted first.
		if sameTemplate && len(f.copied.GetOwnerReferences()) > 1 {
			return ""
		}
	default:
	}
	if f.original != nil && checksum(f.original) == hash {
		return hashConfig(f.original) // Flagger copies no binaryData, which is no reason for a run
	}
	return hash
}

// fetchConfig returns nil for an object that does not exist.
func (s Store) fetchConfig(
	ctx context.Context, a SaveRequest, name workload.ConfigName,
) (*unstructured.Unstructured, error) {
	u, err := s.API.Fetch(ctx, ConfigTypes[name.Kind].Resource, a.Canary.Namespace, name.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return u, err
}

// isCopy accepts any Canary as the owner, since Flagger shares one copy between those that read a config.
func isCopy(u *unstructured.Unstructured) bool {
	return u.GetLabels()[kube.CanaryLabel] != "" ||
		slices.ContainsFunc(u.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.Kind == "Canary" })
}
