package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/haldane-cd/haldane/test/framework/checkout"
)

// examplePrometheus is the address that the examples give for Prometheus.
const examplePrometheus = "http://prometheus.monitoring:9090"

// ApplyExample applies a folder of artifacts/examples in the order that kubectl would. There is no DNS here,
// so the sandbox's Prometheus takes the place of the example's; nothing else is changed.
func (s *Sandbox) ApplyExample(ctx context.Context, name string) error {
	root, err := checkout.Root()
	if err != nil {
		return err
	}
	dir := filepath.Join(root, "artifacts", "examples", name)
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".yaml" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		if err := s.Apply(ctx, "", strings.ReplaceAll(string(text), examplePrometheus, s.PrometheusURL)); err != nil {
			return fmt.Errorf("example %s/%s: %w", name, file.Name(), err)
		}
	}
	return nil
}
