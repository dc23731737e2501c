package manager

import (
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
)

// podNamespace returns the namespace of the controller's own pod.
func podNamespace() (string, error) {
	// With no file to load, client-go takes it from POD_NAMESPACE or the mounted service account.
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(&clientcmd.ClientConfigLoadingRules{}, &clientcmd.ConfigOverrides{})
	namespace, _, err := loader.Namespace()
	if err != nil {
		return "", fmt.Errorf("cannot learn the controller's own namespace: %w: set -controller-namespace", err)
	}
	return namespace, nil
}
