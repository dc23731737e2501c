package toolchain

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"github.com/haldane-cd/haldane/test/framework/internal/process"
)

var errNoConda = errors.New("none of micromamba, mamba and conda is on PATH: get micromamba, a single file that " +
	"needs no root (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html), " +
	"put it on PATH and run this again")

// condaEnv is a set of conda-forge packages, each written name=version.
type condaEnv []string

func (e condaEnv) key() (string, error) {
	return strings.ReplaceAll(strings.Join(e, "_"), "=", "-"), nil
}

func (e condaEnv) describe() string {
	return "Installing " + strings.Join(e, " and ") + " from conda-forge (once)"
}

func (e condaEnv) install(ctx context.Context, dir string) error {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			args := []string{"create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
			return run(ctx, process.Spec{Path: path, Args: append(args, e...), Log: dir + ".log"})
		}
	}
	return errNoConda
}
