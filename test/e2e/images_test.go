//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

// No registry can have this name, so an image that was not loaded is never replaced by a stranger's.
const (
	imagePrefix = "e2e.invalid"
	imageTag    = "e2e"
)

func imageName(program string) string { return imagePrefix + "/" + program + ":" + imageTag }

func tarballs() ([]string, error) { return filepath.Glob(filepath.Join(imageDir, "*.tar")) }

// buildImages writes Haldane's two images as `make images` does, and one for each other program that is a pod.
func buildImages(ctx context.Context) error {
	programs, err := podPrograms(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Building the images (the first static build takes a few minutes)")
	began := time.Now()
	packer, err := filepath.Abs(workDir + "/packer")
	if err != nil {
		return err
	}
	commands := [][]string{
		{"go", "build", "-C", checkout + "/hack/images", "-o", packer, "."},
		{"go", "build", "-o", workDir + "/", "./app", "./pause"},
		{
			packer, "release", "-root", checkout, "-out", imageDir, "-arch", runtime.GOARCH,
			"-prefix", imagePrefix, "-version", imageTag, "-host-programs", "sh bash curl grep",
		},
	}
	for _, program := range append(programs, workDir+"/app", workDir+"/pause") {
		name := filepath.Base(program)
		commands = append(commands,
			[]string{packer, "pack", "-tag", imageName(name), "-out", imageDir + "/" + name + ".tar", program})
	}
	for _, command := range commands {
		if _, err := output(exec.CommandContext(ctx, command[0], command[1:]...)); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "Built the images in %s\n", time.Since(began).Round(time.Second))
	return nil
}

func podPrograms(ctx context.Context) ([]string, error) {
	var paths []string
	for _, tool := range []toolchain.Tool{
		toolchain.Traefik, toolchain.Prometheus, toolchain.KEDAOperator, toolchain.KEDAAdapter, toolchain.KEDAWebhooks,
		toolchain.KEDAInterceptor, toolchain.KEDAHTTPScaler,
	} {
		path, err := toolchain.Path(ctx, tool, os.Stderr)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
