package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/test/framework/node"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// systemNamespace holds the sandbox's own objects.
const systemNamespace = "sandbox-system"

// probeDeployment shows, by gaining a status, that the controller manager is at work.
const probeDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: probe}
spec:
  replicas: 0
  selector: {matchLabels: {app: probe}}
  template:
    metadata: {labels: {app: probe}}
    spec: {containers: [{name: probe, image: probe}]}
`

// startControllerManager must follow the CRDs, or the garbage collector would not know their kinds for 30 s.
func (s *Sandbox) startControllerManager(ctx context.Context) error {
	if err := s.Apply(ctx, systemNamespace, probeDeployment); err != nil {
		return err
	}
	controllers := "deployment,replicaset,daemonset,statefulset,job," +
		"garbagecollector,namespace,horizontalpodautoscaling,resourcequota,disruption"
	if s.options.Podless {
		controllers = "garbagecollector"
	}
	deployments := s.Client.AppsV1().Deployments(systemNamespace)
	err := s.programs.run(ctx, program{
		tool: toolchain.ControllerManager,
		args: []string{
			"--kubeconfig=" + s.Kubeconfig,
			"--controllers=" + controllers,
			"--leader-elect=false",
			"--secure-port=0",
			"--kube-api-qps=5000", "--kube-api-burst=10000",
			"--concurrent-deployment-syncs=16", "--concurrent-replicaset-syncs=16",
		},
		ready: func(ctx context.Context) error {
			probe, err := deployments.Get(ctx, "probe", metav1.GetOptions{})
			if err == nil && probe.Status.ObservedGeneration == 0 {
				return errors.New("the Deployment controller has done nothing yet")
			}
			return err
		},
	})
	if err != nil {
		return err
	}
	return deployments.Delete(ctx, "probe", metav1.DeleteOptions{})
}

func (s *Sandbox) startNode(ctx context.Context) error {
	if s.options.Podless {
		return s.fakeRollouts() //nolint:contextcheck // it outlives start-up
	}
	log, err := os.Create(s.path("node.log"))
	if err != nil {
		return err
	}
	s.onStop(log.Close)
	if s.Node, err = node.Start(ctx, s.Config, s.network.pods, slog.New(slog.NewTextHandler(log, nil))); err != nil {
		return err
	}
	s.onStop(func() error {
		s.Node.Stop()
		return nil
	})

	listener, err := net.Listen("tcp4", s.network.nodeMetrics.String())
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(s.Node.ServeMetrics), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it returns when closed
	s.onStop(server.Close)
	return nil
}
