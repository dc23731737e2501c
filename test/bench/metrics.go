package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

var addressInLog = regexp.MustCompile(`"Serving HTTP".*"address": ?"([^"]+)"`)

// get returns one of Haldane's own pages.
func (b *bench) get(ctx context.Context, path string) ([]byte, error) {
	output, err := os.ReadFile(filepath.Join(b.Dir, b.logName()+".log"))
	found := addressInLog.FindSubmatch(output)
	if found == nil {
		return nil, fmt.Errorf("the controller has named no address: %w", b.controller.Explain(err))
	}
	page, err := sandbox.Get(ctx, "http://"+string(found[1])+path)
	return []byte(page), err
}

// scrape returns the value of each series, by its name and labels.
func (b *bench) scrape(ctx context.Context) (map[string]float64, error) {
	page, err := b.get(ctx, "/metrics")
	series := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' && err == nil {
			series[line[:i]], err = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return series, err
}

// awaitPasses returns when Haldane has come to n decisions, and no Canary waits for another.
func (b *bench) awaitPasses(ctx context.Context, n int) error {
	return wait.PollUntilContextTimeout(ctx, 2*time.Second, waitLimit, true, func(ctx context.Context) (bool, error) {
		series, err := b.scrape(ctx)
		return series["haldane_passes_total"] >= float64(n) && series["haldane_backlog"] == 0, err
	})
}

func (b *bench) awaitReady(ctx context.Context) (err error) {
	// Err says why not.
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, waitLimit, true,
		func(ctx context.Context) (bool, error) {
			_, err = b.get(ctx, "/readyz")
			return err == nil, nil
		})
	return err
}

// awaitIdle returns when the subject has used under a twentieth of a core for two seconds.
func (b *bench) awaitIdle(ctx context.Context) error {
	last := -time.Hour
	return wait.PollUntilContextTimeout(ctx, 2*time.Second, waitLimit, true, func(context.Context) (bool, error) {
		now, err := b.cpu()
		idle := now-last < 100*time.Millisecond
		last = now
		return idle, err
	})
}

// profile saves one of Haldane's profiles, if they are wanted.
func (b *bench) profile(ctx context.Context, s settings, name, path string) {
	if s.profiles == "" || b.path != s.haldane {
		return
	}
	data, err := b.get(ctx, "/debug/pprof/"+path)
	if err == nil {
		err = os.WriteFile(filepath.Join(s.profiles, name+".pprof"), data, 0o600)
	}
	if err != nil {
		log.Printf("No profile of %s: %v", name, err)
	}
}
