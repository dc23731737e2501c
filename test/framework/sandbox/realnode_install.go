package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

const (
	systemPath = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin"
	cniDir     = "/usr/lib/cni"

	containerd toolchain.Tool = "containerd"
	ctr        toolchain.Tool = "ctr"
)

// systemPackages gives the Debian package of each program that the toolchain cannot install.
var systemPackages = map[toolchain.Tool]string{
	containerd: "containerd", ctr: "containerd", "runc": "runc", "ptp": "containernetworking-plugins",
	"nft": "nftables", "ip": "iproute2", "unshare": "util-linux", "mount": "mount",
}

// InstallRealNode returns the paths of the programs that a real node needs. It installs those of the
// toolchain, and lists all missing system packages in one error.
func InstallRealNode(ctx context.Context, progress io.Writer) (map[toolchain.Tool]string, error) {
	tools, err := findSystemPrograms()
	if os.Geteuid() != 0 {
		err = errors.Join(errors.New("a real node needs root"), err)
	}
	if err != nil {
		return nil, err
	}
	for _, tool := range []toolchain.Tool{
		toolchain.Etcd, toolchain.APIServer, toolchain.ControllerManager, toolchain.Scheduler,
		toolchain.Kubelet, toolchain.KubeProxy, toolchain.Kubectl, toolchain.CoreDNS,
	} {
		if tools[tool], err = toolchain.Path(ctx, tool, progress); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

func findSystemPrograms() (map[toolchain.Tool]string, error) {
	found, missing := map[toolchain.Tool]string{}, map[string]bool{}
	for tool, pkg := range systemPackages {
		for _, dir := range append(filepath.SplitList(systemPath), cniDir) {
			if path, err := exec.LookPath(filepath.Join(dir, string(tool))); err == nil {
				found[tool] = path
				break
			}
		}
		if found[tool] == "" {
			missing[pkg] = true
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("a real node needs more programs: on Debian, run apt-get install %s",
			strings.Join(slices.Sorted(maps.Keys(missing)), " "))
	}
	return found, nil
}
