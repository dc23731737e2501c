package main

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// cost is what the subject spent in a stretch of time.
type cost struct {
	elapsed, cpu     time.Duration
	requests, writes int
}

// measureCost returns the cost of the time that work takes. Watches are no requests.
func (b *bench) measureCost(work func() error) (c cost, err error) {
	began := time.Now()
	before, err := b.cpu()
	if err != nil {
		return c, err
	}
	if err := work(); err != nil {
		return c, err
	}
	c.elapsed = time.Since(began)
	after, cpuErr := b.cpu()
	requests, err := b.Requests()
	kinds := map[string]int{}
	for _, r := range requests {
		if r.Verb == "watch" || r.Time.Before(began) {
			continue
		}
		kinds[fmt.Sprint(r.Verb, " ", strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/"), " ", r.Code)]++
		if c.requests++; r.IsWrite() {
			c.writes++
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		log.Printf("%7d %s", kinds[kind], kind)
	}
	c.cpu = after - before
	return c, errors.Join(cpuErr, err)
}

// cpu adds up the subject's threads, whose clocks are finer than the process's. Go ends no idle thread.
func (b *bench) cpu() (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", b.controller.PID())) // the pattern is valid
	if len(threads) == 0 {
		return 0, b.controller.Explain(errors.New("it has no thread with a schedstat"))
	}
	for _, thread := range threads {
		var ran time.Duration
		text, err := os.ReadFile(thread)
		if err == nil {
			_, err = fmt.Sscan(string(text), &ran)
		}
		if err != nil {
			return 0, err
		}
		total += ran
	}
	return total, nil
}

// The lines of /proc/<pid>/status that give resident memory.
const (
	resident     = "VmRSS:"
	peakResident = "VmHWM:"
)

// memory returns one of those, in MiB.
func (b *bench) memory(line string) (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.controller.PID()))
	if err != nil {
		return 0, err
	}
	var kib float64
	_, rest, _ := strings.Cut(string(text), line)
	_, err = fmt.Sscan(rest, &kib)
	return kib / 1024, err
}
