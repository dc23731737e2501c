// Command haldane is the controller.
package main

import (
	"os"

	"github.com/haldane-cd/haldane/internal/controller/manager"
)

func main() { os.Exit(manager.Main()) }
