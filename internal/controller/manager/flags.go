package manager

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/haldane-cd/haldane/internal/config/rbac"
	"github.com/haldane-cd/haldane/internal/controller"
	"github.com/haldane-cd/haldane/internal/logging"
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/internal/resource/router/nginx"
)

// minWorkers keeps a -threadiness chosen for Flagger, where it does not limit runs, from limiting them here.
const minWorkers = 16

// config is the command line and the environment.
type config struct {
	controller.Options

	kubeconfig, master string
	meshKubeconfig     string
	qps, burst         int

	leaderElection          bool
	leaderElectionNamespace string
	leaseName               string

	bindAddress, port string
	profiles          bool

	logLevel, logEncoding string
	replaceGlobals        bool
	printVersion          bool

	// These run a step of an uninstall, and no controller.
	abortRuns, removeFinalizers bool

	// warnings lists the settings that have no effect.
	warnings []string
}

func parse(args []string, getenv func(string) string, usage io.Writer) (config, error) {
	var c config
	flags := flag.NewFlagSet("haldane", flag.ContinueOnError)
	flags.SetOutput(usage)
	klog.InitFlags(flags)
	c.declareProcess(flags)
	c.declareReleases(flags)
	selectorLabels := flags.String("selector-labels", "app,name,app.kubernetes.io/name", "Label `keys`, separated by commas, that may tell a primary's pods from its target's. The first in the target's selector is used.")
	inherit := flags.String("include-label-prefix", "", "Key `prefixes`, separated by commas, of the labels and annotations that a primary inherits. * means all.")
	var notifier notifierFlags
	notifier.declare(flags)
	var sharding shardFlags
	sharding.declare(flags)
	flags.Func("allowed-hosts", "`Hosts`, separated by commas, to which webhooks and providers may point: names, *.suffixes, addresses and CIDRs, with or without a port. Empty allows all but link-local and metadata addresses, and in a pod loopback.",
		func(list string) (err error) {
			c.AllowedHosts, err = httpclient.ParsePolicy(list)
			return err
		})
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	c.SelectorLabels, c.Inherit = splitList(*selectorLabels), splitList(*inherit)
	c.EventWebhook = cmp.Or(getenv("EVENT_WEBHOOK_URL"), c.EventWebhook)
	if c.inPod() {
		c.AllowedHosts = c.AllowedHosts.InPod()
	}
	c.Workers = max(c.Workers, minWorkers)
	if err := sharding.apply(&c); err != nil {
		return c, err
	}
	switch {
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q: every setting is a flag, and a boolean is written -flag=false", flags.Arg(0))
	case c.leaderElection && (c.lease().Name == "" || c.lease().Namespace == ""):
		return c, errors.New("the Lease needs a name and a namespace: set -leader-election-name and -leader-election-namespace")
	case c.MaxReleases < 0:
		return c, errors.New("-max-concurrent-releases is negative: give a number of runs, or 0 for no limit")
	case !(c.Queries.PerSecond >= 0) || c.Queries.InFlight < 0:
		return c, errors.New("-provider-qps and -provider-concurrency must each be a number above 0, or 0 for no limit")
	case len(c.SelectorLabels) == 0:
		return c, errors.New("-selector-labels is empty: name at least one label key, such as app")
	}
	return c, notifier.apply(&c, getenv)
}

func (c config) inPod() bool { return c.kubeconfig == "" && c.master == "" }

// lease is zero without leader election.
func (c config) lease() types.NamespacedName {
	if !c.leaderElection {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: cmp.Or(c.Namespace, c.leaderElectionNamespace), Name: c.leaseName}
}

func (c *config) declareProcess(flags *flag.FlagSet) {
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "Kubeconfig `file`. Without it, the pod's service account is used.")
	flags.StringVar(&c.meshKubeconfig, "kubeconfig-service-mesh", "", "Kubeconfig `file` of the cluster that holds the mesh's objects, if that is not the one with the Canaries.")
	flags.StringVar(&c.master, "master", "", "API server `URL`, in place of the kubeconfig's.")
	flags.IntVar(&c.qps, "kubeconfig-qps", 100, "Most API requests a second, for each of: built-in kinds, Canaries, routes and scalers, and Events. Rollbacks have a limit of their own.")
	flags.IntVar(&c.burst, "kubeconfig-burst", 250, "Most API requests in a burst.")
	flags.BoolVar(&c.leaderElection, "enable-leader-election", false, "Work only while holding the Lease.")
	flags.StringVar(&c.leaseName, "leader-election-name", rbac.DefaultLease, "`Name` of the Lease. Installations that share one take turns.")
	flags.StringVar(&c.leaderElectionNamespace, "leader-election-namespace", "kube-system", "`Namespace` of the Lease, unless -namespace is set.")
	flags.StringVar(&c.bindAddress, "bind-address", "", "IP `address` for /healthz, /readyz and /metrics. Empty means all.")
	flags.StringVar(&c.port, "port", "8080", "`Port` for /healthz, /readyz and /metrics.")
	flags.BoolVar(&c.profiles, "enable-pprof", false, "Serve Go's profiles under /debug/pprof/, on -port.")
	flags.StringVar(&c.logLevel, "log-level", logging.DefaultLevel, "Lowest `level` to log: debug, info, warn or error.")
	flags.StringVar(&c.logEncoding, "zap-encoding", "json", "Log `format`: json or console.")
	flags.BoolVar(&c.replaceGlobals, "zap-replace-globals", false, "Make this logger zap's global one too.")
	flags.BoolVar(&c.printVersion, "version", false, "Print the version and exit.")
	flags.BoolVar(&c.abortRuns, "abort-runs", false,
		"Have the running controller abort each run that has started, and exit. It is for an uninstall.")
	flags.BoolVar(&c.removeFinalizers, "remove-finalizers", false,
		"Remove Haldane's finalizer from every Canary, or from those in -namespace, and exit. It is for an uninstall.")
	flags.IntVar(&c.Workers, "threadiness", minWorkers, fmt.Sprintf("Canaries of one namespace worked on at one moment; at least %d. "+
		"One that waits for a slow API request, a hook or a query is not counted.", minWorkers))
	flags.Duration("control-loop-interval", 10*time.Second, "Has no effect: changes are seen as they happen.")
}

func (c *config) declareReleases(flags *flag.FlagSet) {
	flags.StringVar(&c.Namespace, "namespace", "", "The only `namespace` to serve. Empty means all.")
	flags.StringVar(&c.Provider, "mesh-provider", "istio", "`Router` for a Canary that has no spec.provider.")
	flags.StringVar(&c.MetricsServer, "metrics-server", "http://prometheus:9090", "Prometheus `URL` for a Canary that has no spec.metricsServer.")
	flags.StringVar(&c.Routing.AnnotationsPrefix, "ingress-annotations-prefix", nginx.DefaultAnnotationsPrefix, "`Prefix` of the annotations that the NGINX ingress controller reads.")
	flags.StringVar(&c.Routing.IngressClass, "ingress-class", "", "Ingress `class` of the HTTPProxies made for Contour.")
	flags.BoolVar(&c.TrackConfig, "enable-config-tracking", true, "Release changes to ConfigMaps and Secrets, and give the primary copies of them.")
	flags.BoolVar(&c.NoCrossNamespaceRefs, "no-cross-namespace-refs", false, "Refuse a Canary's references to other namespaces.")
	flags.StringVar(&c.Sharing.ControllerNamespace, "controller-namespace", "",
		"The `namespace` whose MetricTemplates and AlertProviders every Canary may use. Empty means that of the controller's pod.")
	flags.Var(&c.JobHooks, "job-hooks", "`Which` hooks may run Jobs: none, cronjobs for those that name a labelled CronJob, or all. The default is none.")
	flags.StringVar(&c.EventWebhook, "event-webhook", "", "`URL` that receives the Events of Canaries with no event hook. EVENT_WEBHOOK_URL overrides it.")
	flags.StringVar(&c.ClusterName, "cluster-name", "", "`Name` to give in every alert.")
	flags.BoolVar(&c.RevertOnDeletion, "revert-on-deletion", true,
		"Hand the app back to its target when a Canary that has no spec.revertOnDeletion is deleted.")
	flags.IntVar(&c.MaxReleases, "max-concurrent-releases", 0, "Most `runs` that have canary pods at once. The rest queue, and namespaces take turns. 0 means any number.")
	flags.Float64Var(&c.Queries.PerSecond, "provider-qps", 500, "Most `checks` a second to one metric provider. 0 means any number.")
	flags.IntVar(&c.Queries.InFlight, "provider-concurrency", 64, "Most `checks` under way at one metric provider. 0 means any number.")
	flags.BoolVar(&c.SkipBudgets, "skip-disruption-budgets", false, "Give no primary a copy of its target's PodDisruptionBudget, and so need no right to them.")
	flags.BoolVar(&c.KStatus, "kstatus-conditions", false, "Add the conditions Ready, Reconciling and Stalled, which make Flux wait for a release.")
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}
