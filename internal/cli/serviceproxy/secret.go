package serviceproxy

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// The flag without which a command reads no Secret.
const (
	SecretsFlag      = "use-secrets"
	SecretsFlagUsage = "Read the Secret of each MetricTemplate, and send it from this machine to that template's provider"
)

// Secret never gives out a token for the cluster. Whoever labelled it for sharing meant the controller.
func Secret(ctx context.Context, client kubernetes.Interface, name types.NamespacedName) (map[string][]byte, error) {
	secret, err := client.CoreV1().Secrets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return nil, Refuse("%v", err)
	case secret.Type == corev1.SecretTypeServiceAccountToken:
		return nil, Refuse("Secret %s holds a service account's token, which is never sent from here", name)
	}
	return secret.Data, nil
}
