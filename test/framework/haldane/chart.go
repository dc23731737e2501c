package haldane

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/haldane-cd/haldane/test/framework/checkout"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// Source returns the full path of a directory of the repository. It looks at each file there, so
// that `go test` forgets a cached result when one changes, though only other programs read them.
func Source(dir string) (string, error) {
	root, err := checkout.Root()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(root, dir)
	return dir, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			_, err = os.Stat(path)
		}
		return err
	})
}

// Helm runs helm as the sandbox's administrator, in the controller's namespace, with none of the
// user's settings. It returns the standard output; an error holds the rest.
func Helm(ctx context.Context, s *sandbox.Sandbox, args ...string) (string, error) {
	helm, err := toolchain.Path(ctx, toolchain.Helm, os.Stderr)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, helm, args...)
	cmd.Env = []string{"HOME=" + s.Dir, "KUBECONFIG=" + s.Kubeconfig, "HELM_NAMESPACE=" + sandbox.ControllerNamespace}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w: %s%s", args[0], err, out, &stderr)
	}
	return string(out), nil
}

// Grant gives an Unprivileged sandbox's controller the roles that the chart renders with these
// values, each written key=value.
func Grant(ctx context.Context, s *sandbox.Sandbox, values ...string) error {
	chart, err := Source("charts/haldane")
	if err != nil {
		return err
	}
	args := []string{"template", sandbox.ControllerAccount, chart, "--show-only", "templates/rbac.yaml"}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	roles, err := Helm(ctx, s, args...)
	if err != nil {
		return err
	}
	if err := s.Apply(ctx, sandbox.ControllerNamespace, roles); err != nil {
		return err
	}
	return AwaitRoles(ctx, s)
}

// AwaitRoles returns once the API server's authorizer, which reads a cache, honours each role that
// is bound to the controller's account.
func AwaitRoles(ctx context.Context, s *sandbox.Sandbox) error {
	questions, err := boundRules(ctx, s.Client)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(s.ControllerConfig)
	if err != nil {
		return err
	}
	for _, question := range questions {
		review := &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: question},
		}
		err := wait.PollUntilContextTimeout(ctx, 25*time.Millisecond, time.Minute, true,
			func(ctx context.Context) (bool, error) {
				answer, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review,
					metav1.CreateOptions{})
				return err == nil && answer.Status.Allowed, err
			})
		if err != nil {
			return fmt.Errorf("await the right to %s %s: %w", question.Verb, question.Resource, err)
		}
	}
	return nil
}

// boundRules returns a request that each rule of the account's roles allows.
func boundRules(
	ctx context.Context, client kubernetes.Interface,
) (requests []*authorizationv1.ResourceAttributes, err error) {
	add := func(namespace string, rules []rbacv1.PolicyRule) {
		for _, rule := range rules {
			resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
			requests = append(requests, &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: resource,
				Subresource: subresource,
				Name:        cmp.Or(rule.ResourceNames...),
			})
		}
	}
	rbac := client.RbacV1()
	account := rbacv1.Subject{
		Kind: rbacv1.ServiceAccountKind, Namespace: sandbox.ControllerNamespace, Name: sandbox.ControllerAccount,
	}
	wide, err := rbac.ClusterRoleBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, binding := range wide.Items {
		if slices.Contains(binding.Subjects, account) {
			role, err := rbac.ClusterRoles().Get(ctx, binding.RoleRef.Name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			add("", role.Rules)
		}
	}
	local, err := rbac.RoleBindings("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, binding := range local.Items {
		if slices.Contains(binding.Subjects, account) {
			role, err := rbac.Roles(binding.Namespace).Get(ctx, binding.RoleRef.Name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			add(binding.Namespace, role.Rules)
		}
	}
	return requests, nil
}
