package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
)

// cluster is a connection with the user's own credentials.
type cluster struct {
	config *rest.Config
	// namespace is that of -n or the context, or empty under -A.
	namespace string
	kube      kubernetes.Interface
	dynamic   dynamic.Interface
	canaries  versioned.Interface
	// controllers is filled in by connectAndDiscover.
	controllers discover.Set
}

// connect reads the kubeconfig. It makes no request.
func (e *env) connect() (*cluster, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(e.rules, &e.overrides)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent, config.QPS, config.Burst = command.FieldManager, 50, 300
	config.WarningHandler = rest.NewWarningWriter(e.Err, rest.WarningWriterOptions{Deduplicate: true})
	c := &cluster{config: config}
	if !e.allNamespaces {
		if c.namespace, _, err = loader.Namespace(); err != nil {
			return nil, err
		}
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	var errs [3]error
	c.kube, errs[0] = kubernetes.NewForConfigAndClient(config, client)
	c.dynamic, errs[1] = dynamic.NewForConfigAndClient(config, client)
	c.canaries, errs[2] = versioned.NewForConfigAndClient(config, client)
	return c, cmp.Or(errs[:]...)
}

// withCluster returns a RunE that connects, and then calls run.
func (e *env) withCluster(run func(context.Context, *cluster, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := e.connect()
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}

// canary gets a Canary by its name, which may be written as kubectl prints it, such as canary/web.
func (c *cluster) canary(ctx context.Context, name string) (*v1beta1.Canary, error) {
	canary, err := c.canaries.FlaggerV1beta1().Canaries(c.namespace).Get(ctx, bareName(name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w in namespace %s: `kubectl haldane list -A` shows those that there are", err,
			c.namespace)
	}
	return canary, err
}

// listTrimmed reads each object as far as it can be read. A typed client would fail all for one that it cannot decode.
func listTrimmed[V any](
	ctx context.Context, c *cluster, t *kube.Type[V], namespace, selector string,
) (objects []*kube.Cached[V], _ error) {
	options := metav1.ListOptions{LabelSelector: selector}
	list, err := c.dynamic.Resource(t.GroupVersionResource).Namespace(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		objects = append(objects, t.Trim(&list.Items[i]))
	}
	return objects, nil
}

func (c *cluster) list(ctx context.Context, selector string) ([]*snapshot.Canary, error) {
	return listTrimmed(ctx, c, snapshot.Canaries, c.namespace, selector)
}

// completeCanary is the ValidArgsFunction of a subcommand that takes the name of a Canary.
func (e *env) completeCanary(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	c, err := e.connect()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list, _ := c.list(cmd.Context(), "") // a failure leaves nothing to offer
	var names []string
	for _, canary := range list {
		if strings.HasPrefix(canary.Name, prefix) {
			names = append(names, canary.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// connectAndDiscover connects, and finds the cluster's controllers and their flags.
func (e *env) connectAndDiscover(ctx context.Context) (*cluster, error) {
	c, err := e.connect()
	if err == nil {
		c.controllers, err = discover.Find(ctx, c.kube, e.controllerFlags())
	}
	return c, err
}

// named returns the keys of the Canaries that a command line names.
func (c *cluster) named(names []string) (keys []types.NamespacedName) {
	for _, name := range names {
		keys = append(keys, types.NamespacedName{Namespace: c.namespace, Name: bareName(name)})
	}
	return keys
}

// bareName strips the kind from a Canary's name as kubectl prints it, such as canary/web.
func bareName(name string) string {
	if kind, bare, ok := strings.Cut(name, "/"); ok && strings.HasPrefix(strings.ToLower(kind), "canar") {
		return bare
	}
	return name
}
