package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/internal/resource/revision"
	"github.com/haldane-cd/haldane/internal/resource/workload"
)

// shareTokenLabel lets a provider use a Secret that holds a service account's token.
const shareTokenLabel = kube.Prefix + "share-token"

// fetchSecret reads a Secret when it is needed, since no Secret's data is cached.
func (c *Controller) fetchSecret(ctx context.Context, name types.NamespacedName) (*corev1.Secret, error) {
	u, err := c.cache.Fetch(ctx, revision.ConfigTypes[workload.Secret].Resource, name.Namespace, name.Name)
	if err != nil {
		return nil, err
	}
	var secret corev1.Secret
	return &secret, fields.Decode(u, &secret)
}

// secret reads a provider's credentials. They go to an address of the user's choosing, so a
// token for the cluster, the controller's own included, needs the consent of its Secret's owner.
func (c *Controller) secret(ctx context.Context, name types.NamespacedName) (map[string][]byte, error) {
	secret, err := c.fetchSecret(ctx, name)
	if err != nil {
		return nil, err
	}
	if secret.Type == corev1.SecretTypeServiceAccountToken && secret.Labels[shareTokenLabel] != "true" {
		return nil, fmt.Errorf("the Secret %s holds a service account's token: label it %s=true to let providers send it", name, shareTokenLabel)
	}
	return secret.Data, nil
}
