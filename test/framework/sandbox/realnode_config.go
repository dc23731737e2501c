package sandbox

import (
	"fmt"
	"strings"
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	// cniConfigDir is apart from the logs, since containerd reloads it at each write there.
	cniConfigDir = "cni"
)

// containerdConfig takes the pause image, and the directories of the CNI's programs and of its configuration.
const containerdConfig = `
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"] # it would make a directory in /opt

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
restrict_oom_score_adj = true
disable_apparmor = true # profiles belong to the whole machine
# Containers stay under the caller's cgroup, and have no CPU shares by which a busy machine could starve them.
disable_cgroup = true
cni = {bin_dir = %q, conf_dir = %q}
`

// podNetwork routes between pods, since Services over a bridge would need the module br_netfilter.
const podNetwork = `{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [{
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": "` + realPodRange + `", "routes": [{"dst": "0.0.0.0/0"}]}
  }]
}`

// kubeletConfig takes the certificate and its key. Anyone may call the kubelet, as only the test can reach it.
const kubeletConfig = `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://` + containerdSocket + `
tlsCertFile: %q
tlsPrivateKeyFile: %q
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [` + realNodeAddress + `]
clusterDomain: cluster.local
resolvConf: ""
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
volumePluginDir: /var/lib/kubelet/volume-plugins
imageGCHighThresholdPercent: 100 # an image that is collected cannot be pulled again
evictionHard: {memory.available: 1Mi}
`

// corefile takes a kubeconfig. It answers for the cluster alone.
const corefile = `cluster.local {
  kubernetes {
    kubeconfig %q
  }
}
`

func (s *Sandbox) realNodeFiles(options RealNodeOptions) map[string]string {
	audited := fmt.Sprintf("userGroups: [%q]", "system:serviceaccounts:"+options.AuditedNamespace)
	return map[string]string{
		"audit-policy.yaml": strings.ReplaceAll(auditPolicy, auditedUsers, audited),
		"containerd.toml": fmt.Sprintf(containerdConfig, options.PauseImage, cniDir,
			s.path(cniConfigDir)),
		"kubelet.yaml":                  fmt.Sprintf(kubeletConfig, s.path("tls.crt"), s.path("tls.key")),
		"Corefile":                      fmt.Sprintf(corefile, s.Kubeconfig),
		cniConfigDir + "/pods.conflist": podNetwork,
	}
}
