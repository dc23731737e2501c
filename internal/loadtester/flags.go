package loadtester

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/logging"
)

// config is the command line and the environment.
type config struct {
	bindAddress, port string
	timeout           time.Duration
	maxTasks          int
	namespaces        *regexp.Regexp
	token             token
	log               logging.Options
	printVersion      bool

	workerURL, serverURL string
	kubeconfig           string
	confirmHooks         bool
	hookHosts            []string
	canaryNamespaces     []string
	switchesConfigMap    types.NamespacedName
}

func (c *config) usesAPIServer() bool { return c.confirmHooks || c.switchesConfigMap.Name != "" }

func parse(args []string, getenv func(string) string, usage io.Writer) (config, error) {
	c := config{token: token{fixed: getenv(tokenVariable)}}
	flags := flag.NewFlagSet("haldane-loadtester", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&c.bindAddress, "bind-address", "", "IP `address` to listen on. Empty means all.")
	flags.StringVar(&c.port, "port", "9090", "`Port` to listen on.")
	flags.DurationVar(&c.timeout, "timeout", time.Hour, "Time after which a task is killed.")
	flags.IntVar(&c.maxTasks, "max-tasks", 100, "Most tasks at one moment. One more is answered 429.")
	namespaces := flags.String("namespace-regexp", "", "`Pattern` to be found in a payload's namespace.")
	flags.StringVar(&c.token.file, "token-file", "",
		"`File` with the bearer token that callers must send. "+tokenVariable+" can hold the token instead.")
	flags.StringVar(&c.log.Level, "log-level", logging.DefaultLevel,
		"Lowest `level` to log: debug, info, warn or error.")
	flags.StringVar(&c.log.Encoding, "zap-encoding", "json", "Log `format`: json or console.")
	flags.BoolVar(&c.log.ReplaceGlobals, "zap-replace-globals", false, "Make this logger zap's global one too.")
	flags.BoolVar(&c.printVersion, "version", false, "Print the version and exit.")
	c.addClusterFlags(flags)
	err := flags.Parse(args)
	if err != nil {
		return c, err
	}
	if c.namespaces, err = regexp.Compile(*namespaces); err != nil {
		return c, fmt.Errorf("-namespace-regexp is wrong: %w", err)
	}
	switch {
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q: every setting is a flag, and a boolean is written -flag=false",
			flags.Arg(0))
	case c.timeout <= 0:
		return c, errors.New("-timeout must be more than 0")
	case c.maxTasks <= 0:
		return c, errors.New("-max-tasks must be more than 0")
	case c.token.file != "" && c.token.fixed != "":
		return c, errors.New("both -token-file and " + tokenVariable + " are set: remove one")
	case c.token.required():
		_, err = c.token.read()
	}
	return c, cmp.Or(c.checkClusterFlags(), err)
}

func (c *config) addClusterFlags(flags *flag.FlagSet) {
	flags.Func("worker-url", "`URL` of the worker that runs the tasks. Without it they run here.", setURL(&c.workerURL))
	flags.Func("server-url", "Be the worker of the server at this `URL`.", setURL(&c.serverURL))
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "`File` to use in place of the pod's service account.")
	flags.BoolVar(&c.confirmHooks, "confirm-hooks", false,
		"Run only what a Canary calls for, and let only those who may patch it open its gates.")
	flags.Func("hook-hosts", "`Hosts` by which hooks call this server, with commas between. * matches anything.",
		func(list string) error {
			c.hookHosts = splitList(list)
			for _, pattern := range c.hookHosts {
				if _, err := path.Match(pattern, ""); err != nil {
					return err
				}
			}
			return nil
		})
	flags.Func("canary-namespaces", "`Namespaces` whose Canaries are served, with commas between. Empty means all.",
		func(list string) error {
			c.canaryNamespaces = splitList(list)
			return nil
		})
	flags.Func("switches-configmap", "The `namespace/name` of a ConfigMap that keeps the gates, in place of memory.",
		func(value string) error {
			namespace, name, _ := strings.Cut(value, "/")
			if namespace == "" || name == "" {
				return errors.New("write namespace/name")
			}
			c.switchesConfigMap = types.NamespacedName{Namespace: namespace, Name: name}
			return nil
		})
}

func (c *config) checkClusterFlags() error {
	switch {
	case c.serverURL != "" && (c.workerURL != "" || c.token.required()):
		return errors.New("-server-url makes this a worker: give -worker-url and the token to the server instead")
	case c.usesAPIServer() && c.workerURL == "":
		return errors.New("-confirm-hooks and -switches-configmap need -worker-url, " +
			"since a task that ran here could use this process's API credentials")
	case c.confirmHooks && len(c.hookHosts) == 0:
		return errors.New("-confirm-hooks needs -hook-hosts")
	case !c.confirmHooks && len(c.hookHosts)+len(c.canaryNamespaces) > 0:
		return errors.New("-hook-hosts and -canary-namespaces limit nothing without -confirm-hooks: set that too")
	}
	return nil
}

func setURL(field *string) func(string) error {
	return func(value string) error {
		if u, err := url.Parse(value); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("give an http:// or https:// URL")
		}
		*field = strings.TrimSuffix(value, "/")
		return nil
	}
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}
