package manager

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// meshConfig returns the cluster of -kubeconfig-service-mesh, with the limits and the connections of
// the Canaries' own, or nil without that flag. It must answer, or Canaries would wait for it in silence.
func (c config) meshConfig(ctx context.Context, home *rest.Config) (*rest.Config, error) {
	if c.meshKubeconfig == "" {
		return nil, nil
	}
	mesh, err := clientcmd.BuildConfigFromFlags("", c.meshKubeconfig)
	if err != nil {
		return nil, fmt.Errorf("-kubeconfig-service-mesh cannot be used: %w", err)
	}
	mesh.QPS, mesh.Burst, mesh.UserAgent, mesh.Dial = home.QPS, home.Burst, home.UserAgent, home.Dial
	client, err := discovery.NewDiscoveryClientForConfig(mesh)
	if err == nil {
		err = client.RESTClient().Get().AbsPath("/apis").Timeout(30 * time.Second).Do(ctx).Error()
	}
	if err != nil {
		return nil, fmt.Errorf("the cluster of -kubeconfig-service-mesh cannot be reached: %w: check the address and the credentials in %s", err, c.meshKubeconfig)
	}
	return mesh, nil
}
