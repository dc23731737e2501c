package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const (
	stepLength = 10 * time.Second
	// cleanUpTime is counted with the releases, for the work that follows a promotion. Argo Rollouts keeps old pods
	// for 30 s.
	cleanUpTime = 35 * time.Second
)

// result is one subject's figures, in seconds and MiB.
type result struct {
	firstWeight, creation             float64
	restRequests, restCPU, restMemory float64
	releases, requests, cpu           float64
	medianLateness, worstLateness     float64
}

// comparePeers gives each subject the same work, one after the other.
func comparePeers(ctx context.Context, s settings) error {
	subjects := []subject{s.haldaneWith(twoSteps), flaggerLike("Flagger", s.flagger, twoSteps), argo(s.argo)}
	scores := make([]*result, len(subjects))
	for i, of := range subjects {
		if of.path == "" {
			continue
		}
		scores[i] = &result{}
		// Each has a new cluster. Flagger polls, so among the whole fleet its releases would mostly wait for its rate
		// limit.
		for _, measure := range []func(context.Context, settings, *bench) error{
			scores[i].measureWork, scores[i].measureFleet,
		} {
			if err := withBench(ctx, of, sandbox.Options{},
				func(b *bench) error { return measure(ctx, s, b) }); err != nil {
				return fmt.Errorf("%s: %w", of.name, err)
			}
			log.Printf("%s: %+v", of.name, *scores[i])
		}
	}
	printResults(s, subjects, scores)
	return nil
}

func (r *result) measureWork(ctx context.Context, s settings, b *bench) error {
	const probes = 7
	if err := r.measureFirstWeight(ctx, b, apps(0, probes)); err != nil {
		return err
	}
	released := apps(appsPerNamespace, s.scaled(200))
	if _, err := b.install(ctx, released); err != nil {
		return err
	}
	if err := pause(ctx, 10*time.Second); err != nil {
		return err
	}
	go b.profile(ctx, s, "releases", "profile?seconds=60")
	return r.measureReleases(ctx, b, released)
}

func (r *result) measureFleet(ctx context.Context, s settings, b *bench) error {
	fleet := apps(0, s.scaled(1000))
	creation, err := b.measureCost(func() error {
		took, err := b.install(ctx, fleet)
		r.creation = took.Seconds()
		return err
	})
	if err != nil {
		return err
	}
	log.Printf("That took %s, and %s of CPU", creation.elapsed, creation.cpu)
	if err := r.measureRest(ctx, b); err != nil {
		return err
	}
	b.profile(ctx, s, "rest", "heap?gc=1")
	return nil
}

// measureFirstWeight changes one app each second, in a cluster that is otherwise idle.
func (r *result) measureFirstWeight(ctx context.Context, b *bench, list []types.NamespacedName) error {
	if _, err := b.install(ctx, list); err != nil {
		return err
	}
	changed := make([]time.Time, len(list))
	for i, app := range list {
		if err := pause(ctx, time.Second); err != nil {
			return err
		}
		changed[i] = time.Now()
		if err := b.changeImage(ctx, app); err != nil {
			return err
		}
	}
	if err := b.await(ctx, list, "promoted",
		func(e progress) bool { return isPromoted(e) && len(e.weightChanges) > 0 }); err != nil {
		return err
	}
	var delays []time.Duration
	for i, app := range list {
		delays = append(delays, b.log.of(app).weightChanges[0].at.Sub(changed[i]))
	}
	r.firstWeight = percentile(delays, 50)
	return nil
}

func isPromoted(e progress) bool { return e.stage == promoted }

func (r *result) measureRest(ctx context.Context, b *bench) error {
	log.Print("Resting")
	if err := pause(ctx, 20*time.Second); err != nil {
		return err
	}
	rest, err := b.measureCost(func() error { return pause(ctx, time.Minute) })
	if err != nil {
		return err
	}
	r.restRequests, r.restCPU = float64(rest.requests), rest.cpu.Seconds()
	r.restMemory, err = b.memory(resident)
	return err
}

func (r *result) measureReleases(ctx context.Context, b *bench, list []types.NamespacedName) error {
	log.Printf("Releasing %d apps", len(list))
	spent, err := b.measureCost(func() error {
		began := time.Now()
		if err := b.promote(ctx, list); err != nil {
			return err
		}
		r.releases = time.Since(began).Seconds()
		return pause(ctx, cleanUpTime)
	})
	if err != nil {
		return err
	}
	r.requests, r.cpu = float64(spent.requests)/float64(len(list)), spent.cpu.Seconds()
	var lateness []time.Duration
	for _, app := range list {
		shifts := b.log.of(app).weightChanges
		if len(shifts) < 2 {
			return fmt.Errorf("%s was promoted after only %d weights", app, len(shifts))
		}
		lateness = append(lateness, shifts[1].at.Sub(shifts[0].at)-stepLength)
	}
	r.medianLateness, r.worstLateness = percentile(lateness, 50), percentile(lateness, 99)
	return nil
}

func (b *bench) promote(ctx context.Context, list []types.NamespacedName) error {
	if err := forEach(ctx, list, b.changeImage); err != nil {
		return err
	}
	return b.await(ctx, list, "promoted", isPromoted)
}
