package sandbox

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// AddPrometheus3 starts Prometheus 3, and returns its URL. It scrapes the same targets as the sandbox's own, and
// stores their histograms only as native ones. It needs Options.OtherStores.
func (s *Sandbox) AddPrometheus3(ctx context.Context) (string, error) {
	const global = "global: {convert_classic_histograms_to_nhcb: true, "
	config := strings.Replace(s.scrapeConfig(), "global: {", global, 1)
	return s.addStore(ctx, toolchain.Prometheus3, config, func(address, config, data string) []string {
		return []string{
			"--web.listen-address=" + address, "--config.file=" + config, "--storage.tsdb.path=" + data,
			"--web.enable-remote-write-receiver", "--log.level=warn",
		}
	})
}

// AddVictoriaMetrics starts VictoriaMetrics, with its default cache and latency offset, and returns its URL. It
// scrapes the same targets as the sandbox's Prometheus. It needs Options.OtherStores.
func (s *Sandbox) AddVictoriaMetrics(ctx context.Context) (string, error) {
	return s.addStore(ctx, toolchain.VictoriaMetrics, s.scrapeConfig(), func(address, config, data string) []string {
		return []string{
			"-httpListenAddr=" + address, "-promscrape.config=" + config, "-storageDataPath=" + data,
			"-memory.allowedBytes=256MiB", "-loggerLevel=WARN",
		}
	})
}

func (s *Sandbox) scrapeConfig() string {
	return fmt.Sprintf(prometheusConfig, "1s", s.network.proxyAdmin, s.network.nodeMetrics)
}

func (s *Sandbox) addStore(
	ctx context.Context, tool toolchain.Tool, config string, args func(address, config, data string) []string,
) (string, error) {
	if s.tools[tool] == "" {
		return "", fmt.Errorf("%s is not installed: set Options.OtherStores", tool)
	}
	var address netip.AddrPort
	if err := s.network.choosePorts(&address); err != nil {
		return "", err
	}
	name := string(tool)
	if err := s.writeFiles(map[string]string{name + ".yaml": config}); err != nil {
		return "", err
	}
	return httpURL(address), s.programs.run(ctx, program{
		tool:  tool,
		args:  args(address.String(), s.path(name+".yaml"), s.path(name)),
		ready: answersOK(httpURL(address) + "/-/ready"),
	})
}
