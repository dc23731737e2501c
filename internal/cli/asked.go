package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
	"github.com/haldane-cd/haldane/internal/resource/workload/knative"
	"github.com/haldane-cd/haldane/internal/resource/workload/statefulset"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// asked is the revision that a target and its config amount to. It is read from the API server,
// and not from the Canary's status, which may not have caught up with an apply.
type asked struct {
	// named is set in place of the rest for a Knative Service or a StatefulSet, which name their own revisions.
	named string

	template string
	hashes   map[workload.ConfigName]string
	// hidden is the config that the user may not read, and so cannot have applied.
	hidden []workload.ConfigName
	// secrets holds those that were read, originals and copies, by name.
	secrets map[string]*kube.Cached[revision.Content]
}

// asked returns nil while the target, or config that it needs, does not exist.
func (c *cluster) asked(ctx context.Context, canary *v1beta1.Canary) (*asked, error) {
	if knative.IsTarget(canary.Spec.TargetRef) {
		return c.askedByName(ctx, canary, knative.Services.Resource, knative.CurrentRevision)
	}
	if statefulset.IsTarget(canary.Spec.TargetRef) {
		return c.askedByName(ctx, canary, statefulset.Sets.Resource, statefulset.TemplateRevision)
	}
	kind := workload.Kinds[canary.Spec.TargetRef.Kind]
	if kind == nil {
		return nil, fmt.Errorf("this plugin does not know targets of kind %s: upgrade it", canary.Spec.TargetRef.Kind)
	}
	target, err := c.dynamic.Resource(kind.Resource().GroupVersionResource).Namespace(canary.Namespace).Get(ctx, canary.Spec.TargetRef.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	outline := kind.Template(target).Outline()
	a := &asked{template: outline.Fingerprint, hashes: map[workload.ConfigName]string{}}
	a.secrets = map[string]*kube.Cached[revision.Content]{}
	if canary.Status.ConfigUntracked {
		return a, nil
	}
	for _, ref := range outline.Configs {
		t := revision.ConfigTypes[ref.Kind]
		switch config, err := c.dynamic.Resource(t.GroupVersionResource).Namespace(canary.Namespace).Get(ctx, ref.Name, metav1.GetOptions{}); {
		case apierrors.IsForbidden(err), ref.Pull: // the template names the latter, and not every revision has a copy
			a.hidden = append(a.hidden, ref.ConfigName)
		case apierrors.IsNotFound(err) && ref.Optional:
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		default:
			original := t.Trim(config)
			if original.View.Tracked {
				a.hashes[ref.ConfigName] = original.View.Hash
			}
			if ref.Kind == workload.Secret {
				a.secrets[ref.Name] = original
			}
		}
	}
	return a, nil
}

// askedByName also returns nil until the target's own controller has made a revision of the last change.
func (c *cluster) askedByName(ctx context.Context, canary *v1beta1.Canary, r kube.Resource, nameOf func(*unstructured.Unstructured) (string, error)) (*asked, error) {
	target, err := c.dynamic.Resource(r.GroupVersionResource).Namespace(canary.Namespace).Get(ctx, canary.Spec.TargetRef.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	name, err := nameOf(target)
	if name == "" {
		return nil, err
	}
	return &asked{named: name}, nil
}

func (a *asked) equal(b *asked) bool {
	return a.named == b.named && a.template == b.template && maps.Equal(a.hashes, b.hashes)
}

// rotatedTo reports whether b differs in nothing but the data of Secrets, which is no newer push.
func (a *asked) rotatedTo(b *asked) bool {
	for name, hash := range a.hashes {
		if other, ok := b.hashes[name]; !ok || other != hash && name.Kind != workload.Secret {
			return false
		}
	}
	return a.named == b.named && a.template == b.template && len(a.hashes) == len(b.hashes)
}

// is reports whether a stored revision is the one asked for. Only its copies can tell what Secret data it has, so
// unread names the Secrets that were left out because the user may not get those.
func (c *cluster) is(
	ctx context.Context, canary *v1beta1.Canary, a *asked, r *revision.Stored,
) (same bool, unread []string, err error) {
	if !slices.Contains(r.View.Sources, a.template) {
		return false, nil, nil
	}
	var forbidden []string
	get := func(name string) *kube.Cached[revision.Content] {
		found, failure := c.secret(ctx, canary.Namespace, a, name)
		if apierrors.IsForbidden(failure) {
			forbidden = append(forbidden, name)
		} else {
			err = cmp.Or(err, failure)
		}
		return found
	}
	hashes := map[workload.ConfigName]string{}
	secrets := revision.Secrets{Canary: canary, Get: get}
	for _, config := range secrets.Join(r).View.Configs {
		denied := slices.Contains(forbidden, config.Copy) || slices.Contains(forbidden, secrets.WitnessName(config))
		switch {
		case slices.Contains(a.hidden, config.ConfigName):
		case config.IsUnknown() && denied:
			hashes[config.ConfigName], unread = a.hashes[config.ConfigName], append(unread, config.Name)
		default:
			hashes[config.ConfigName] = config.Hash
		}
	}
	return err == nil && maps.Equal(hashes, a.hashes), unread, err
}

// secret reads one that exists only once, since a copy never changes.
func (c *cluster) secret(
	ctx context.Context, namespace string, a *asked, name string,
) (*kube.Cached[revision.Content], error) {
	if found := a.secrets[name]; found != nil {
		return found, nil
	}
	t := revision.ConfigTypes[workload.Secret]
	u, err := c.dynamic.Resource(t.GroupVersionResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	a.secrets[name] = t.Trim(u)
	return a.secrets[name], nil
}
