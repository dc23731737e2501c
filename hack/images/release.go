package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const versionPackage = "github.com/haldane-cd/haldane/internal/version"

// product says how to build the two images that users run.
type product struct {
	root, out         string
	prefix            string
	version, revision string
	hostPrograms      []string
}

func release(args []string) error {
	var p product
	flags := flag.NewFlagSet("release", flag.ExitOnError)
	flags.StringVar(&p.root, "root", ".", "The checkout's `directory`.")
	flags.StringVar(&p.out, "out", "bin/images", "The `directory` for the tarballs.")
	flags.StringVar(&p.prefix, "prefix", "", "The `registry` and path that come before each image's name.")
	flags.StringVar(&p.version, "version", "dev", "The `version` to stamp, and to use as the tag.")
	flags.StringVar(&p.revision, "revision", "unknown", "The `commit` to stamp.")
	archList := flags.String("arch", "amd64 arm64", "The `architectures`, separated by spaces.")
	hostList := flags.String("host-programs", "",
		"`Programs` of this machine to add to the load tester, separated by spaces.")
	if err := flags.Parse(args); err != nil {
		return err
	}
	archs := strings.Fields(*archList)
	p.hostPrograms = strings.Fields(*hostList)
	switch {
	case len(archs) == 0:
		return errors.New("name an architecture, such as amd64")
	case len(p.hostPrograms) > 0 && !slices.Equal(archs, []string{runtime.GOARCH}):
		return fmt.Errorf("this machine's programs run only on %s: build for that alone", runtime.GOARCH)
	}
	for _, arch := range archs {
		if err := p.build(arch); err != nil {
			return fmt.Errorf("%s: %w", arch, err)
		}
	}
	return nil
}

func (p product) build(arch string) error {
	// The programs stay beside the tarballs, so that Go links again only what has changed.
	bin, err := filepath.Abs(filepath.Join(p.out, arch))
	if err != nil {
		return err
	}
	if err := p.compile(arch, bin, ".", "./cmd/haldane", "./cmd/haldane-loadtester"); err != nil {
		return err
	}
	if err := p.compile(arch, bin, "hack/tools/hey", "github.com/rakyll/hey"); err != nil {
		return err
	}
	tools := files{path.Join(binDir, "hey"): filepath.Join(bin, "hey")}
	for _, name := range p.hostPrograms {
		program, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		if err := tools.addProgram(path.Join(binDir, filepath.Base(name)), program); err != nil {
			return err
		}
	}
	if err := p.write(arch, filepath.Join(bin, "haldane"), files{}); err != nil {
		return err
	}
	return p.write(arch, filepath.Join(bin, "haldane-loadtester"), tools)
}

func (p product) compile(arch, bin, module string, packages ...string) error {
	stamp := fmt.Sprintf("-ldflags=-s -w -X %[1]s.version=%[2]s -X %[1]s.revision=%[3]s", versionPackage, p.version,
		p.revision)
	cmd := exec.Command("go", append([]string{"build", "-trimpath", stamp, "-o", bin + "/"}, packages...)...)
	cmd.Dir = filepath.Join(p.root, module)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("compile %s: %w", strings.Join(packages, " and "), err)
	}
	return nil
}

// write makes the image that is named after a program, and prints its name and its tarball.
func (p product) write(arch, program string, content files) error {
	name := filepath.Base(program)
	content["/"+name] = program
	if err := content.addCertificates(); err != nil {
		return err
	}
	img := image{
		// A version may hold a plus, and a tag may not.
		tag:  path.Join(p.prefix, name) + ":" + strings.ReplaceAll(p.version, "+", "_"),
		arch: arch, entrypoint: "/" + name, files: content,
		labels: map[string]string{
			"org.opencontainers.image.title":    name,
			"org.opencontainers.image.version":  p.version,
			"org.opencontainers.image.revision": p.revision,
			"org.opencontainers.image.licenses": "Apache-2.0",
		},
	}
	out := filepath.Join(p.out, name+"-"+arch+".tar")
	if err := img.write(out); err != nil {
		return err
	}
	fmt.Println(img.tag, out)
	return nil
}
