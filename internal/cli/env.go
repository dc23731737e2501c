package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/haldane-cd/haldane/internal/cli/discover"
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
	flags.StringVar(&e.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "",
		"Path to the kubeconfig file to use")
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

// list reads each Canary as far as it can be read. A typed client would fail them all for one that it cannot decode.
func (c *cluster) list(ctx context.Context, selector string) (canaries []*snapshot.Canary, _ error) {
	list, err := c.dynamic.Resource(snapshot.Canaries.GroupVersionResource).Namespace(c.namespace).List(ctx,
		metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		canaries = append(canaries, snapshot.Canaries.Trim(&list.Items[i]))
	}
	return canaries, nil
}

// completeCanary is the ValidArgsFunction of such a subcommand.
func (e *env) completeCanary(
	cmd *cobra.Command, args []string, prefix string,
) (names []string, _ cobra.ShellCompDirective) {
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

// connectTo connects, and finds the cluster's controllers and their flags.
func (e *env) connectTo(ctx context.Context, args *controllerArgs) (*cluster, discover.Set, error) {
	c, err := e.connect()
	if err != nil {
		return nil, discover.Set{}, err
	}
	controllers, err := discover.Find(ctx, c.kube, args.split())
	return c, controllers, err
}

// bareName strips the kind from a Canary's name as kubectl prints it, such as canary/web.
func bareName(name string) string {
	if kind, bare, ok := strings.Cut(name, "/"); ok && strings.HasPrefix(strings.ToLower(kind), "canar") {
		return bare
	}
	return name
}

// oneCanary is the Args of a subcommand that takes the name of a Canary.
func oneCanary(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one Canary: %s", cmd.UseLine())
	}
	return nil
}

// controllerArgs is the value of --controller-args.
type controllerArgs []string

func bindControllerArgs(cmd *cobra.Command, usage string) *controllerArgs {
	args := new(controllerArgs)
	cmd.Flags().StringArrayVar((*[]string)(args), "controller-args", nil,
		"The controller's `flags`, separated by spaces, "+usage)
	return args
}

// addToDeploymentUsage ends the usage of --controller-args for a subcommand that can read the Deployment.
const addToDeploymentUsage = "to add to those of its Deployment"

func (a *controllerArgs) split() []string { return strings.Fields(strings.Join(*a, " ")) }

// bindFiles gives a subcommand -f.
func bindFiles(cmd *cobra.Command, usage string) *[]string {
	files := cmd.Flags().StringArrayP("filename", "f", nil, usage)
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json") // the flag exists
	return files
}

// untilDone gives up on work when ctx ends. Otherwise a read from a silent pipe would outlast Ctrl-C.
func untilDone[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// poll calls done at once, and then after each pause, until it returns true or an error, or ctx ends.
func poll(ctx context.Context, pause time.Duration, done wait.ConditionWithContextFunc) error {
	return wait.Backoff{Duration: pause}.DelayFunc().Until(ctx, true, true, done)
}

// withOptionalTimeout limits a context, unless the limit is 0.
func withOptionalTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}
