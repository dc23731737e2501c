package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/test/framework/internal/process"
)

// debianPackage is a package that conda-forge lacks. It is unpacked and not installed, which needs no root.
type debianPackage struct {
	// version is upstream's. Debian drops its own earlier revisions, so those cannot be pinned.
	name, version string
	// needs are unpacked with it, at the versions of the same Debian release.
	needs []string
}

func (d debianPackage) key() (string, error) { return "debian-" + d.name + "-" + d.version, nil }

func (d debianPackage) describe() string {
	return "Unpacking " + d.name + " " + d.version + " from Debian (once)"
}

func (d debianPackage) install(ctx context.Context, dir string) error {
	apt, aptErr := exec.LookPath("apt-get")
	dpkg, dpkgErr := exec.LookPath("dpkg-deb")
	if err := errors.Join(aptErr, dpkgErr); err != nil {
		return fmt.Errorf("%w: run this on Debian 12", err)
	}
	// With lists of its own, apt neither needs nor changes the machine's.
	work := filepath.Join(dir, "apt")
	if err := os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o750); err != nil {
		return err
	}
	private := []string{"-o", "Dir::State::Lists=" + filepath.Join(work, "lists"), "-o", "Dir::Cache=" + work}
	for _, args := range [][]string{{"update"}, append([]string{"download", d.name + "=" + d.version + "*"},
		d.needs...)} {
		if err := run(ctx,
			process.Spec{Path: apt, Args: slices.Concat(private, args), Dir: work, Log: dir + ".log"}); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(work)
	if err != nil {
		return err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".deb") {
			continue
		}
		if err := run(ctx, process.Spec{Path: dpkg, Args: []string{"--extract", file.Name(), dir}, Dir: work, Log: dir +
			".log"}); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(work), os.Symlink("usr/bin", filepath.Join(dir, "bin")))
}
