package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// proofRequests is how many requests are made after a release, to see what is served.
const proofRequests = 100

// tour makes the two releases.
func (d *demo) tour(ctx context.Context, good, bad string) error {
	if err := d.install(ctx, 3*waitLimit); err != nil {
		return err
	}
	d.out.heading("Release a good version")
	if err := d.release(ctx, expectation{tag: good, outcome: v1beta1.OutcomePromoted, serves: good}); err != nil {
		return err
	}
	d.out.heading("Release a bad version")
	if err := d.release(ctx, expectation{tag: bad, outcome: v1beta1.OutcomeRolledBack, serves: good}); err != nil {
		return err
	}

	outcomes := d.load.Stop()
	d.out.show(nil)
	d.out.heading("Result")
	for _, run := range d.now.status.History {
		d.out.print(fmt.Sprintf("  %-26s %s after %s", strings.Join(run.Images, ", "), paintOutcome(run.Outcome),
			run.EndedAt.Sub(run.StartedAt.Time)))
	}
	d.out.print(fmt.Sprintf("  %-26s %s", "Requests", describeTraffic(d.now.traffic.update(outcomes))))
	if dropped := outcomes.Dropped(); len(dropped) > 0 {
		return fmt.Errorf("the proxy dropped %s", dropped)
	}
	d.out.print("", fmt.Sprintf("The demo passed in %s. To release something yourself: %s", d.out.elapsed(),
		bold("make sandbox")))
	return nil
}

// release pushes a tag, follows its run to the end, and checks the result.
func (d *demo) release(ctx context.Context, want expectation) error {
	before := d.now
	if err := d.kubectl(ctx, setImage(before.canary.image, want.tag)...); err != nil {
		return err
	}
	err := d.await(ctx, func(s snapshot) error {
		if s.lastRun().ID == before.lastRun().ID {
			return fmt.Errorf("no run has ended: the Canary is %s: %s", s.status.Phase, s.status.Message)
		}
		return s.atRest()
	})
	if err != nil {
		return err
	}
	replies, err := d.sample(ctx, proofRequests)
	if err != nil {
		return err
	}
	if err := want.verify(before, d.now, replies); err != nil {
		return err
	}
	d.out.log(fmt.Sprintf("%s: %d of %d new requests got a 200 from version %s", bold(green("Verified")), len(replies),
		proofRequests, replies[0].Version))
	return nil
}

// setImage returns kubectl's arguments for giving the app's image another tag.
func setImage(image, tag string) []string {
	return []string{"-n", namespace, "set", "image", "deploy/" + targetName, "app=" + withTag(image, tag)}
}

func withTag(image, tag string) string {
	repository, _, _ := strings.Cut(image, ":") // the example's has no port
	return repository + ":" + tag
}

func (d *demo) kubectl(ctx context.Context, args ...string) error {
	d.out.log(bold("$ kubectl " + strings.Join(args, " ")))
	cmd := d.cluster.KubectlCommand(ctx, d.cluster.Dir, args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl: %w: %s", err, output)
	}
	return nil
}
