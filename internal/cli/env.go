package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
)

// env is what every subcommand is given: its streams, and kubectl's flags.
type env struct {
	Streams
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	// allNamespaces is set by the -A of the subcommands that have it.
	allNamespaces bool
}

func newEnv(streams Streams) *env {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil // a plugin has no business moving the user's files
	return &env{Streams: streams, rules: rules}
}

// bindFlags takes kubectl's flags from client-go. cli-runtime has the same, and would link Kustomize too.
func (e *env) bindFlags(root *cobra.Command) {
	flags, names := root.PersistentFlags(), clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags.StringVar(&e.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	clientcmd.BindOverrideFlags(&e.overrides, flags, names)
}

// bindAllNamespaces gives a subcommand -A, under which the namespace of its cluster is empty.
func (e *env) bindAllNamespaces(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVarP(&e.allNamespaces, "all-namespaces", "A", false, usage)
}

// cluster is a connection with the user's own credentials.
type cluster struct {
	config *rest.Config
	// namespace is that of -n or the context, or empty under -A.
	namespace string
	kube      kubernetes.Interface
	dynamic   dynamic.Interface
	canaries  versioned.Interface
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
	if c.kube, err = kubernetes.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	c.canaries, err = versioned.NewForConfigAndClient(config, client)
	return c, err
}

// canary gets a Canary by its name, which may be written as kubectl prints it, such as canary/web.
func (c *cluster) canary(ctx context.Context, name string) (*v1beta1.Canary, error) {
	canary, err := c.canaries.FlaggerV1beta1().Canaries(c.namespace).Get(ctx, bareName(name), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w in namespace %s: `kubectl haldane list -A` shows those that there are", err, c.namespace)
	}
	return canary, err
}

// list reads each Canary as far as it can be read. A typed client would fail them all for one that it cannot decode.
func (c *cluster) list(ctx context.Context, selector string) (canaries []*snapshot.Canary, _ error) {
	list, err := c.dynamic.Resource(snapshot.Canaries.GroupVersionResource).Namespace(c.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		canaries = append(canaries, snapshot.Canaries.Trim(&list.Items[i]))
	}
	return canaries, nil
}

// oneCanary is the Args of a subcommand that takes the name of a Canary.
func oneCanary(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one Canary: %s", cmd.UseLine())
	}
	return nil
}

// completeCanary is the ValidArgsFunction of such a subcommand.
func (e *env) completeCanary(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	c, err := e.connect()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	list, err := c.list(cmd.Context(), "")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	for _, canary := range list {
		if strings.HasPrefix(canary.Name, prefix) {
			names = append(names, canary.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
