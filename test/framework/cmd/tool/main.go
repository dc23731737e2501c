// Tool installs pinned programs into the sandbox's cache, and prints their paths, one a line.
//
//	$(go run ./test/framework/cmd/tool golangci-lint) run
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/haldane-cd/haldane/test/framework/toolchain"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "tool:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("name one or more of %v", toolchain.Tools())
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, name := range names {
		path, err := toolchain.Path(ctx, toolchain.Tool(name), os.Stderr)
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}
