package sandbox

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// AggregateRoles starts, on a ControlPlaneOnly sandbox, the one controller that fills the roles view, edit and admin.
func (s *Sandbox) AggregateRoles(ctx context.Context) error {
	path, err := toolchain.Path(ctx, toolchain.ControllerManager, s.options.Progress)
	if err != nil {
		return fmt.Errorf("install the controller manager: %w", err)
	}
	s.programs.tools[toolchain.ControllerManager] = path
	return s.programs.run(ctx, program{
		tool: toolchain.ControllerManager,
		args: []string{"--kubeconfig=" +
			s.Kubeconfig, "--controllers=clusterrole-aggregation", "--leader-elect=false", "--secure-port=0"},
		ready: func(ctx context.Context) error {
			view, err := s.Client.RbacV1().ClusterRoles().Get(ctx, "view", metav1.GetOptions{})
			if err == nil && len(view.Rules) == 0 {
				return errors.New("the role view is still empty")
			}
			return err
		},
	})
}
