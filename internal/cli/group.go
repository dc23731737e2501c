package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// This file names and reads a CanaryGroup.

const groupPrefix = "group/"

// groupIn returns the name of the group that the arguments name: as group/shop, as kubectl prints it, or in two words.
func groupIn(args ...string) (name string, ok bool) {
	kind, name, named := strings.Cut(strings.Join(args, "/"), "/")
	resource, apiGroup, qualified := strings.Cut(strings.ToLower(kind), ".")
	apiGroup = strings.TrimPrefix(apiGroup, v1alpha1.SchemeGroupVersion.Version+".")
	return name, named && (!qualified || apiGroup == v1alpha1.GroupName) &&
		slices.Contains([]string{"group", "groups", "canarygroup", "canarygroups"}, resource)
}

// canaryOrGroup is the Args of a subcommand that takes either.
func canaryOrGroup(cmd *cobra.Command, args []string) error {
	name, isGroup := groupIn(args...)
	if isGroup && (name == "" || strings.Contains(name, "/")) || !isGroup && len(args) != 1 {
		return fmt.Errorf("name one Canary, or one CanaryGroup as group/NAME: %s", cmd.UseLine())
	}
	return nil
}

// noGroups is the Args of a subcommand that takes any number of Canaries.
func noGroups(cmd *cobra.Command, args []string) error {
	for _, arg := range args {
		if _, isGroup := groupIn(arg); isGroup {
			return notForGroups(cmd)
		}
	}
	return nil
}

func notForGroups(cmd *cobra.Command) error {
	return fmt.Errorf("%s takes a Canary, so name a member: a group takes status, wait, history, approve, abort, "+
		"retry and undo", cmd.Name())
}

func (c *cluster) group(ctx context.Context, name string) (*v1alpha1.CanaryGroup, error) {
	g, err := c.canaries.HaldaneV1alpha1().CanaryGroups(c.namespace).Get(ctx, name, metav1.GetOptions{})
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !isStatus || !apierrors.IsNotFound(err):
		return g, err
	case apierrors.IsUnexpectedServerError(err) || status.ErrStatus.Details == nil ||
		status.ErrStatus.Details.Name == "": // the server knows no such path, and so names no object
		return nil, fmt.Errorf("%w: the cluster lacks the CanaryGroup CRD: upgrade Haldane's chart or CRDs", err)
	default:
		return nil, fmt.Errorf("%w in namespace %s: `kubectl get canarygroups -A` shows those that there are", err,
			c.namespace)
	}
}

// canariesByName reads all of the namespace in one request, however many members a group has.
func (c *cluster) canariesByName(ctx context.Context) (map[string]*v1beta1.Canary, error) {
	list, err := c.list(ctx, "")
	byName := map[string]*v1beta1.Canary{}
	for _, canary := range list {
		byName[canary.Name] = canary.View
	}
	return byName, err
}

// completeCanaryOrGroup is the ValidArgsFunction of a subcommand that takes either.
func (e *env) completeCanaryOrGroup(
	cmd *cobra.Command, args []string, prefix string,
) ([]string, cobra.ShellCompDirective) {
	names, directive := e.completeCanary(cmd, args, prefix)
	c, err := e.connect()
	if err != nil || len(args) > 0 {
		return names, directive
	}
	list, err := c.canaries.HaldaneV1alpha1().CanaryGroups(c.namespace).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return names, directive
	}
	kind := groupPrefix
	if name, isGroup := groupIn(prefix); isGroup {
		kind = strings.TrimSuffix(prefix, name)
	}
	for _, g := range list.Items {
		if strings.HasPrefix(kind+g.Name, prefix) {
			names = append(names, kind+g.Name)
		}
	}
	return names, directive
}
