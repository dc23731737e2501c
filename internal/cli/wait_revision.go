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

// desiredRevision is the revision that a target and its config now specify. It is read from the API server, and not
// from the Canary's status, which may not have caught up with an apply.
type desiredRevision struct {
	// name is set in place of the rest for a Knative Service or a StatefulSet, which name their own revisions.
	name string

	template string
	hashes   map[workload.ConfigName]string
	// unreadable is the config that the user may not read, and so cannot have applied.
	unreadable []workload.ConfigName
	// secrets holds those that were read, originals and copies, by name.
	secrets map[string]*kube.Cached[revision.Content]
}

// desiredRevision returns nil while the target, or config that it needs, does not exist.
func (c *cluster) desiredRevision(ctx context.Context, canary *v1beta1.Canary) (*desiredRevision, error) {
	targetRef := canary.Spec.TargetRef
	if knative.IsTarget(targetRef) {
		return c.desiredRevisionByName(ctx, targetRef.Name, knative.Services.Resource, knative.CurrentRevision)
	}
	if statefulset.IsTarget(targetRef) {
		return c.desiredRevisionByName(ctx, targetRef.Name, statefulset.Sets.Resource, statefulset.TemplateRevision)
	}
	kind := workload.Kinds[targetRef.Kind]
	if kind == nil {
		return nil, fmt.Errorf("this plugin does not know targets of kind %s: upgrade it", targetRef.Kind)
	}
	target, err := c.find(ctx, kind.Resource(), targetRef.Name)
	if target == nil {
		return nil, err
	}
	outline := kind.Template(target).Outline()
	d := &desiredRevision{template: outline.Fingerprint, hashes: map[workload.ConfigName]string{}}
	d.secrets = map[string]*kube.Cached[revision.Content]{}
	if canary.Status.ConfigUntracked {
		return d, nil
	}
	for _, ref := range outline.Configs {
		t := revision.ConfigTypes[ref.Kind]
		switch config, err := c.find(ctx, t.Resource, ref.Name); {
		case apierrors.IsForbidden(err), ref.Pull: // the template names a pull Secret, and a revision may have no copy
			d.unreadable = append(d.unreadable, ref.ConfigName)
		case err != nil, config == nil && !ref.Optional:
			return nil, err
		case config != nil:
			original := t.Trim(config)
			if original.View.Tracked {
				d.hashes[ref.ConfigName] = original.View.Hash
			}
			if ref.Kind == workload.Secret {
				d.secrets[ref.Name] = original
			}
		}
	}
	return d, nil
}

// desiredRevisionByName also returns nil until the target's own controller has made a revision of the last change.
func (c *cluster) desiredRevisionByName(
	ctx context.Context, targetName string, r kube.Resource, nameOf func(*unstructured.Unstructured) (string, error),
) (*desiredRevision, error) {
	target, err := c.find(ctx, r, targetName)
	if target == nil {
		return nil, err
	}
	name, err := nameOf(target)
	if name == "" {
		return nil, err
	}
	return &desiredRevision{name: name}, nil
}

func (d *desiredRevision) equal(b *desiredRevision) bool {
	return d.name == b.name && d.template == b.template && maps.Equal(d.hashes, b.hashes)
}

// sameButForSecrets reports whether b differs in nothing but the data of Secrets. Such a rotation does not supersede a
// revision.
func (d *desiredRevision) sameButForSecrets(b *desiredRevision) bool {
	for name, hash := range d.hashes {
		if other, ok := b.hashes[name]; !ok || other != hash && name.Kind != workload.Secret {
			return false
		}
	}
	return d.name == b.name && d.template == b.template && len(d.hashes) == len(b.hashes)
}

// matches reports whether a stored revision is the desired one. Only its copies can tell what Secret data it has, so
// unread names the Secrets that were left out because the user may not get those.
func (c *cluster) matches(
	ctx context.Context, canary *v1beta1.Canary, d *desiredRevision, r *revision.Stored,
) (same bool, unread []string, err error) {
	if !slices.Contains(r.View.Sources, d.template) {
		return false, nil, nil
	}
	var forbidden []string
	get := func(name string) *kube.Cached[revision.Content] {
		found, failure := c.secret(ctx, d, name)
		if apierrors.IsForbidden(failure) {
			forbidden = append(forbidden, name)
		} else {
			err = cmp.Or(err, failure)
		}
		return found
	}
	hashes := map[workload.ConfigName]string{}
	secrets := revision.Secrets{Canary: canary, Get: get}
	for _, config := range secrets.WithHashes(r).View.Configs {
		denied := slices.Contains(forbidden, config.Copy) || slices.Contains(forbidden, secrets.WitnessName(config))
		switch {
		case slices.Contains(d.unreadable, config.ConfigName):
		case config.IsUnknown() && denied:
			hashes[config.ConfigName], unread = d.hashes[config.ConfigName], append(unread, config.Name)
		default:
			hashes[config.ConfigName] = config.Hash
		}
	}
	return err == nil && maps.Equal(hashes, d.hashes), unread, err
}

// secret returns nil for a Secret that does not exist. One that does is read only once, since a copy never changes.
func (c *cluster) secret(ctx context.Context, d *desiredRevision, name string) (*kube.Cached[revision.Content], error) {
	if t := revision.ConfigTypes[workload.Secret]; d.secrets[name] == nil {
		u, err := c.find(ctx, t.Resource, name)
		if u == nil {
			return nil, err
		}
		d.secrets[name] = t.Trim(u)
	}
	return d.secrets[name], nil
}

// find gets an object in the cluster's namespace. It returns nil, and no error, if there is none.
func (c *cluster) find(ctx context.Context, r kube.Resource, name string) (*unstructured.Unstructured, error) {
	u, err := c.dynamic.Resource(r.GroupVersionResource).Namespace(c.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return u, err
}
