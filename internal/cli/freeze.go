package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/internal/resource/freeze"
)

// freezeState is what `freeze` and `unfreeze` print.
type freezeState struct {
	// Namespace is empty for the cluster.
	Namespace string `json:"namespace,omitempty"`
	Frozen    bool   `json:"frozen"`
	// Changed is false if it was so already.
	Changed bool `json:"changed"`
}

// printFreeze words the state by whether it has changed.
func (e *env) printFreeze(state freezeState, changed, unchanged string) error {
	scope := "the cluster"
	if state.Namespace != "" {
		scope = "namespace " + state.Namespace
	}
	return e.print(state, func() {
		e.printf("%s %s\n", scope, map[bool]string{true: changed, false: unchanged}[state.Changed])
	})
}

func newFreeze(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "freeze", Short: "Hold every new release in a namespace, or in the cluster", Args: cobra.NoArgs,
		Long: `Hold every new release in a namespace, or in the cluster. Releases that have started go on, and so
do rollbacks and undo. To let a hotfix through, approve it.`,
		Example: `  kubectl haldane freeze -n shop --reason "Black Friday"
  kubectl haldane freeze -A`,
	}
	e.bindAllNamespaces(cmd, "Freeze the cluster")
	reason := cmd.Flags().String("reason", "", "A note, which each release that is held shows")
	timeout := cmd.Flags().Duration("timeout", 30*time.Second,
		"How long to wait for each Canary to show the freeze; 0 is for ever")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, _ []string) error {
		where, err := c.freezeNamespace()
		if err != nil {
			return err
		}
		state, user := freezeState{Namespace: c.namespace, Frozen: true}, command.Whoami(ctx, c.kube)
		if state.Changed, err = freeze.Set(ctx, c.kube, where, user, *reason, command.FieldManager); err != nil {
			return err
		}
		if err := e.confirmFreeze(ctx, c, *timeout); err != nil {
			return err
		}
		return e.printFreeze(state, "is frozen", "was frozen already")
	})
	return cmd
}

func newUnfreeze(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "unfreeze", Short: "End a freeze, which starts the releases that it held", Args: cobra.NoArgs,
		Example: `  kubectl haldane unfreeze -n shop
  kubectl haldane unfreeze -A`,
	}
	e.bindAllNamespaces(cmd, "End the cluster's freeze, and leave those of single namespaces")
	cmd.RunE = e.withCluster(func(ctx context.Context, c *cluster, _ []string) error {
		where, err := c.freezeNamespace()
		if err != nil {
			return err
		}
		state := freezeState{Namespace: c.namespace}
		if state.Changed, err = freeze.Lift(ctx, c.kube, where); err != nil {
			return err
		}
		e.warnOfOtherFreezes(ctx, c)
		return e.printFreeze(state, "is unfrozen", "had no freeze of its own")
	})
	return cmd
}

// freezeNamespace returns the namespace of the freeze's Lease.
func (c *cluster) freezeNamespace() (string, error) {
	if c.namespace == freeze.ClusterNamespace {
		return "", fmt.Errorf("a freeze in namespace %s is one of the whole cluster: use -A if you mean that",
			c.namespace)
	}
	return cmp.Or(c.namespace, freeze.ClusterNamespace), nil
}

// confirmFreeze returns once each Canary shows the freeze, so that a deploy which follows is sure to be held.
func (e *env) confirmFreeze(ctx context.Context, c *cluster, timeout time.Duration) error {
	ctx, cancel := withOptionalTimeout(ctx, timeout)
	defer cancel()
	var behind []string
	err := poll(ctx, pollInterval, func(ctx context.Context) (bool, error) {
		list, err := c.list(ctx, "")
		if err != nil {
			return false, err
		}
		behind = nil
		for _, canary := range list {
			releases := canary.Err == nil && canary.DeletionTimestamp == nil
			if releases && canary.View.Status.Freeze == nil && !slices.Contains(behind, canary.Namespace) {
				behind = append(behind, canary.Namespace)
			}
		}
		return len(behind) == 0, nil
	})
	switch {
	case apierrors.IsForbidden(err):
		e.warnf("you may not list Canaries, so it is not confirmed that their controller has seen the freeze")
		return nil
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return exitf(ExitTimeout,
			"the freeze is set, but Canaries in %s do not show it: check that their controller is running. "+
				"One that serves a single namespace sees only a freeze of that namespace",
			cmp.Or(strings.Join(behind, ", "), "some namespaces"))
	}
	return err
}

// warnOfOtherFreezes names the freezes that still hold releases. It is only a hint, so a user who may not list them is
// told nothing.
func (e *env) warnOfOtherFreezes(ctx context.Context, c *cluster) {
	where := freeze.ClusterNamespace
	if c.namespace == "" {
		where = metav1.NamespaceAll
	}
	leases, err := c.kube.CoordinationV1().Leases(where).List(ctx,
		metav1.ListOptions{FieldSelector: "metadata.name=" + freeze.Name})
	if err != nil {
		return
	}
	for _, lease := range leases.Items {
		if lease.Namespace == freeze.ClusterNamespace {
			e.warnf("the cluster is still frozen: unfreeze -A ends that")
		} else {
			e.warnf("namespace %[1]s is still frozen: unfreeze -n %[1]s ends that", lease.Namespace)
		}
	}
}
