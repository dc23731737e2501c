package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// highRateLimit lifts the client's limit where a suite has many apps to set up, and does not time that.
var highRateLimit = []string{"-kubeconfig-qps=2000", "-kubeconfig-burst=2000"}

// measureFleet grows a cluster tenfold, and restarts the controller there.
func measureFleet(ctx context.Context, s settings) error {
	fleet, small := apps(0, s.scaled(10000)), s.scaled(1000)
	sample := min(100, small/2)
	return withBench(ctx, s.haldaneWith(twoSteps, highRateLimit...).headless(), sandbox.Options{Podless: true},
		func(b *bench) error {
			few, err := b.growAndRelease(ctx, fleet[:small], fleet[:sample])
			if err != nil {
				return err
			}
			many, err := b.growAndRelease(ctx, fleet[small:], fleet[sample:2*sample])
			if err != nil {
				return err
			}
			if err := b.publishEndpoints(ctx); err != nil {
				return err
			}
			rest, err := b.memoryWhileScraped(ctx)
			if err != nil {
				return err
			}
			b.profile(ctx, s, "fleet", "heap?gc=1")
			restart, err := b.measureRestart(ctx, len(fleet))
			if err != nil {
				return err
			}
			each := func(c cost) string {
				return figure(float64(c.requests)/float64(sample), " requests, ") +
					figure(1000*c.cpu.Seconds()/float64(sample), " ms of CPU")
			}
			printTable(goalHeader, append([][]string{
				{fmt.Sprint(len(fleet), " Canaries at rest, with no pods: resident memory"), figure(rest, " MiB"),
					describeGoal("600 MiB", rest <= 600)},
				{fmt.Sprint("One release among ", small), each(few), ""},
				{fmt.Sprint("One release among ", len(fleet)), each(many), describeGoal("no more, within a tenth",
					many.cpu <= few.cpu*11/10 && many.requests <= few.requests*11/10)},
			}, restart...)...)
			return nil
		})
}

// growAndRelease adds apps, and then returns the cost of releasing a sample.
func (b *bench) growAndRelease(ctx context.Context, added, sample []types.NamespacedName) (cost, error) {
	if _, err := b.install(ctx, added); err != nil {
		return cost{}, err
	}
	if err := pause(ctx, 20*time.Second); err != nil { // for the Events, which have a queue of their own
		return cost{}, err
	}
	log.Printf("Releasing %d apps", len(sample))
	spent, err := b.measureCost(func() error { return b.promote(ctx, sample) })
	if err != nil {
		return cost{}, err
	}
	return spent, pause(ctx, 20*time.Second)
}

// publishEndpoints gives each Service the EndpointSlice that a cluster with pods would, since Haldane caches those.
func (b *bench) publishEndpoints(ctx context.Context) error {
	list, err := b.Client.CoreV1().Services("").List(ctx, metav1.ListOptions{LabelSelector: kube.CanaryLabel})
	if err != nil {
		return err
	}
	log.Printf("Creating %d EndpointSlices", len(list.Items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, service := range list.Items {
		group.Go(func() error {
			_, err := b.Client.DiscoveryV1().EndpointSlices(service.Namespace).Create(ctx, &discoveryv1.EndpointSlice{
				ObjectMeta: metav1.ObjectMeta{GenerateName: service.Name + "-", Labels: labels.Merge(service.Labels,
					labels.Set{discoveryv1.LabelServiceName: service.Name})},
				AddressType: discoveryv1.AddressTypeIPv4,
				Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}}},
			}, metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

// memoryWhileScraped returns the most resident memory seen after each of some scrapes, which are all the work that
// there is at rest.
func (b *bench) memoryWhileScraped(ctx context.Context) (most float64, err error) {
	for range 4 {
		if err := pause(ctx, 15*time.Second); err != nil {
			return 0, err
		}
		_, scrapeErr := b.scrape(ctx)
		mib, err := b.memory(resident)
		if err := errors.Join(scrapeErr, err); err != nil {
			return 0, err
		}
		most = max(most, mib)
	}
	return most, nil
}

func (b *bench) measureRestart(ctx context.Context, canaries int) (rows [][]string, err error) {
	log.Print("Restarting")
	began := time.Now()
	peak, took, err := b.measureStart(ctx, canaries)
	if err != nil {
		return nil, err
	}
	requests, err := b.Requests()
	writes := 0
	for _, r := range requests {
		if r.IsWrite() && r.Time.After(began) {
			writes++
		}
	}
	return [][]string{
		{"A restart: time to have decided on every Canary", figure(took.Seconds(), " s"),
			describeGoal("60 s", took <= time.Minute)},
		{"The same: peak memory", figure(peak, " MiB"), ""},
		{"The same: writes", strconv.Itoa(writes), describeGoal("0", writes == 0)},
	}, err
}
