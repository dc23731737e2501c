package config

import (
	"io"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/remote/notify"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func parsed(t *testing.T, env map[string]string, args ...string) Config {
	t.Helper()
	c, err := Parse(args, func(key string) string { return env[key] }, io.Discard)
	assert.Must(t, err)
	return c
}

func TestEveryFlaggerFlagParses(t *testing.T) {
	c := parsed(t, nil, strings.Fields(`
		-mesh-provider=traefik --metrics-server=http://metrics -namespace shop -selector-labels=app,tier
		-include-label-prefix=example.com/,team -enable-config-tracking=false -no-cross-namespace-refs
		-control-loop-interval=1s -threadiness=40 -ingress-annotations-prefix=custom -ingress-class=contour
		-kubeconfig=file -master=https://api -kubeconfig-qps=7 -kubeconfig-burst=9 -kubeconfig-service-mesh=
		-enable-leader-election=true -leader-election-namespace=system -port=9090
		-log-level=info -zap-encoding=console -zap-replace-globals
		-slack-url=http://slack -slack-token=token -slack-proxy-url=http://proxy -slack-channel=general -slack-user=bot
		-msteams-url=http://teams -msteams-proxy-url=http://proxy -event-webhook=http://events -cluster-name=eu -version
		-v=0 -logtostderr`)...)
	assert.Equal(t, "texts",
		[]string{
			c.Provider, c.MetricsServer, c.Namespace, c.kubeconfig, c.master, c.leaderElectionNamespace, c.Port,
			c.Log.Level, c.Log.Encoding, c.EventWebhook,
		},
		[]string{
			"traefik", "http://metrics", "shop", "file", "https://api", "system", "9090", "info", "console",
			"http://events",
		})
	assert.Equal(t, "routing", []string{c.Routing.AnnotationsPrefix, c.Routing.IngressClass},
		[]string{"custom", "contour"})
	assert.Equal(t, "numbers", []int{c.Workers, c.qps, c.burst}, []int{40, 7, 9})
	assert.Equal(t, "switches", []bool{
		c.TrackConfig, c.NoCrossNamespaceRefs, c.LeaderElection, c.Log.ReplaceGlobals, c.PrintVersion,
	}, []bool{false, true, true, true, true})
	assert.Equal(t, "selector labels", c.SelectorLabels, []string{"app", "tier"})
	assert.Equal(t, "prefixes", c.Inherit, kube.Prefixes{"example.com/", "team"})
}

func TestDefaultsAreFlaggersButForTheLogLevel(t *testing.T) {
	c := parsed(t, nil)
	assert.Equal(t, "texts", []string{
		c.Provider, c.MetricsServer, c.Namespace, c.leaderElectionNamespace, c.Port, c.Log.Level, c.Log.Encoding,
	},
		[]string{"istio", "http://prometheus:9090", "", "kube-system", "8080", "info", "json"})
	assert.Equal(t, "rate limits", []int{c.qps, c.burst}, []int{100, 250})
	assert.Equal(t, "switches", []bool{c.TrackConfig, c.NoCrossNamespaceRefs, c.LeaderElection, c.KStatus},
		[]bool{true, false, false, false})
	assert.Equal(t, "selector labels", c.SelectorLabels, []string{"app", "name", "app.kubernetes.io/name"})
	assert.Equal(t, "warnings", c.Warnings, nil)
	assert.Equal(t, "workers with Flagger's default", parsed(t, nil, "-threadiness=2").Workers, minWorkers)
}

func TestTheEnvironmentOverridesAFlagUnlessItIsEmpty(t *testing.T) {
	for env, want := range map[string]string{"http://env": "http://env", "": "http://flag"} {
		assert.Equal(t, "the receiver",
			parsed(t, map[string]string{"EVENT_WEBHOOK_URL": env}, "-event-webhook=http://flag").EventWebhook, want)
	}
}

func TestTheGlobalNotifier(t *testing.T) {
	const slack, teams = "https://slack.example/hunter2", "https://teams.example/hunter2"
	c := parsed(t, map[string]string{"SLACK_URL": slack}, "-slack-url=https://other.example", "-slack-channel=ops")
	assert.Equal(t, "Slack", c.Notifier,
		notify.Destination{Type: "slack", Address: slack, Channel: "ops", Username: "flagger"})

	c = parsed(t, nil, "-slack-url="+slack)
	assert.Equal(t, "Slack without a channel", c.Notifier, notify.Destination{})
	assert.Equal(t, "its warnings", c.Warnings, []string{"The Slack URL has no effect without -slack-channel"})

	c = parsed(t, map[string]string{"MSTEAMS_URL": teams}, "-slack-url="+slack, "-slack-channel=ops")
	assert.Equal(t, "Teams beside Slack", c.Notifier, notify.Destination{Type: "msteams", Address: teams})
}
