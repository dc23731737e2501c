// Command kubectl-haldane is the kubectl plugin, which shows and controls releases.
package main

import (
	"os"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // the providers that kubectl has

	"github.com/haldane-cd/haldane/internal/cli"
)

func main() { os.Exit(cli.Main()) }
