package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/haldane-cd/haldane/test/framework/haldane"
	"github.com/haldane-cd/haldane/test/framework/load"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// The names that artifacts/examples/keda uses.
const (
	example     = "keda"
	namespace   = "shop"
	targetName  = "web"
	primaryName = targetName + "-primary"
	host        = "shop.example"
)

const (
	// refresh is the time between two readings of the cluster.
	refresh = 250 * time.Millisecond
	// waitLimit bounds each wait, at several times what a release takes.
	waitLimit = 2 * time.Minute
	// rate is the steady load, in requests a second.
	rate = 100
)

// demo is a cluster with the controller, and the screen on which it is followed.
type demo struct {
	out        *screen
	cluster    *sandbox.Sandbox
	controller *haldane.Controller
	reader     *reader
	load       *load.Generator // nil until the app is served
	now        snapshot        // the latest reading
}

func start(ctx context.Context, out *screen, keda bool) (*demo, error) {
	out.heading("Start the cluster")
	cluster, err := sandbox.Start(ctx, sandbox.Options{KEDA: keda, Progress: out})
	if err != nil {
		return nil, err
	}
	d := &demo{out: out, cluster: cluster}
	out.log("Starting Haldane")
	if d.reader, err = newReader(cluster.Config); err == nil {
		d.controller, err = haldane.Start(ctx, cluster)
	}
	if err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return d, nil
}

func (d *demo) stop() error {
	if d.load != nil {
		d.load.Stop()
	}
	return errors.Join(d.controller.Stop(), d.cluster.Stop())
}

// install applies the example, and once it is served starts load that lasts for at most the given time.
func (d *demo) install(ctx context.Context, loadFor time.Duration) (err error) {
	d.out.heading("Install the app")
	d.out.log("Applying artifacts/examples/" + example)
	if err := d.cluster.ApplyExample(ctx, example); err != nil {
		return err
	}
	if err := d.await(ctx, snapshot.atRest); err != nil {
		return err
	}
	err = d.await(ctx, func(snapshot) error {
		replies, err := d.sample(ctx, 5)
		if dropped := replies.Dropped(); len(dropped) > 0 {
			return fmt.Errorf("the proxy does not serve %s: %s", host, dropped[0])
		}
		return err
	})
	if err != nil {
		return err
	}
	d.out.log(fmt.Sprintf("Sending %d requests a second through Traefik", rate))
	d.load, err = d.cluster.Load(ctx, load.Options{
		Host: host, Rate: rate, MaxDuration: loadFor, MaxRequests: rate * (int(loadFor.Seconds()) + 1),
	})
	return err
}

// sample makes a few requests apart from the steady load.
func (d *demo) sample(ctx context.Context, count int) (load.Outcomes, error) {
	requests, err := d.cluster.Load(ctx,
		load.Options{Host: host, Rate: rate, MaxRequests: count, MaxDuration: waitLimit})
	if err != nil {
		return nil, err
	}
	return requests.Wait(), ctx.Err()
}

// await shows the cluster until check returns nil for it, and gives up after waitLimit.
func (d *demo) await(ctx context.Context, check func(snapshot) error) error {
	return d.follow(ctx, time.Now().Add(waitLimit), check)
}

var errTimeUp = errors.New("time is up")

func (d *demo) follow(ctx context.Context, deadline time.Time, check func(snapshot) error) error {
	for {
		if err := d.refreshOnce(ctx); err != nil {
			return err
		}
		lack := check(d.now)
		if lack == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: %w", errTimeUp, lack)
		}
		select { // stop says why a program exited
		case <-ctx.Done():
			return ctx.Err()
		case <-d.cluster.Done():
			return errors.New("a program of the cluster exited")
		case <-d.controller.Done():
			return errors.New("the controller exited")
		case <-time.After(refresh):
		}
	}
}

// refreshOnce takes a reading, logs what has changed, and redraws the panel.
func (d *demo) refreshOnce(ctx context.Context) error {
	next, err := d.reader.read(ctx)
	if err != nil {
		return fmt.Errorf("read the cluster: %w", err)
	}
	if d.load != nil {
		next.traffic = d.now.traffic.update(d.load.Outcomes())
	}
	for _, text := range describeChanges(d.now, next) {
		d.out.log(text)
	}
	d.now = next
	d.out.show(panel(next))
	return nil
}
