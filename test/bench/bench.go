package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/haldane-cd/haldane/internal/kube/client"
	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

const (
	appsPerNamespace = 20
	// waitLimit ends a wait in which no app gets any further.
	waitLimit = 10 * time.Minute
)

// bench is one subject on a cluster of its own.
type bench struct {
	subject
	*sandbox.Sandbox
	client     *client.Client
	prometheus *prometheus
	log        *progressLog
	controller *sandbox.Process
	starts     int
}

// withBench starts a cluster and the subject, and stops both after work.
func withBench(ctx context.Context, of subject, options sandbox.Options, work func(*bench) error) (err error) {
	options.Fleet = true
	log.Printf("Starting a cluster for %s", of.name)
	b := &bench{subject: of, log: &progressLog{}}
	if b.Sandbox, err = sandbox.Start(ctx, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop()) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if b.client, err = client.New(b.Config); err != nil {
		return err
	}
	if b.prometheus, err = servePrometheus(ctx); err != nil {
		return err
	}
	if err := b.Apply(ctx, "", of.crds); err != nil {
		return err
	}
	b.log.follow(ctx, b.client, of)
	if err := b.restart(); err != nil {
		return err
	}
	return work(b)
}

// restart starts the subject, in place of the one that runs.
func (b *bench) restart() (err error) {
	if b.controller != nil {
		b.controller.Kill()
	}
	b.starts++
	b.controller, err = b.Launch(b.logName(), b.path,
		append(b.args(b.prometheus.url), "--kubeconfig="+b.ControllerKubeconfig)...)
	return err
}

func (b *bench) logName() string { return fmt.Sprint("subject-", b.starts) }

// apps numbers n apps, from first.
func apps(first, n int) []types.NamespacedName {
	list := make([]types.NamespacedName, n)
	for i := range list {
		list[i] = types.NamespacedName{
			Namespace: fmt.Sprint("team-", (first+i)/appsPerNamespace), Name: fmt.Sprint("app-", first+i),
		}
	}
	return list
}

// forEach works on several apps at a time.
func forEach(ctx context.Context, list []types.NamespacedName, work func(
	context.Context, types.NamespacedName,
) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, app := range list {
		group.Go(func() error { return work(ctx, app) })
	}
	return group.Wait()
}

func (b *bench) makeNamespaces(ctx context.Context, list []types.NamespacedName) error {
	for i, app := range list {
		if i == 0 || app.Namespace != list[i-1].Namespace {
			if err := b.Apply(ctx, app.Namespace, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) create(ctx context.Context, app types.NamespacedName, manifests ...manifest) error {
	for _, m := range manifests {
		var u unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(m.yaml, "NAME", app.Name)), &u); err != nil {
			return err
		}
		if _, err := b.client.Resource(m.resource).Namespace(app.Namespace).Create(ctx, &u,
			metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("creating %s of %s: %w", m.resource.Resource, app, err)
		}
	}
	return nil
}

// install creates apps, and returns how long it was until all were ready.
func (b *bench) install(ctx context.Context, list []types.NamespacedName) (time.Duration, error) {
	log.Printf("Creating %d apps", len(list))
	if err := b.makeNamespaces(ctx, list); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := forEach(ctx, list, func(ctx context.Context, app types.NamespacedName) error {
		return b.create(ctx, app, b.app...)
	}); err != nil {
		return 0, err
	}
	err := b.await(ctx, list, "ready", func(e progress) bool { return e.stage == ready })
	return time.Since(began), err
}

func (b *bench) changeImage(ctx context.Context, app types.NamespacedName) error {
	const patch = `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "app:2"}]`
	_, err := b.client.Resource(b.workload).Namespace(app.Namespace).Patch(ctx, app.Name, types.JSONPatchType,
		[]byte(patch), metav1.PatchOptions{})
	return err
}

// await returns once each app has met a condition.
func (b *bench) await(ctx context.Context, list []types.NamespacedName, what string, met func(progress) bool) error {
	moved := time.Now()
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		for len(list) > 0 && met(b.log.of(list[0])) {
			list, moved = list[1:], time.Now()
		}
		select {
		case <-b.controller.Done():
			return false, b.controller.Explain(errors.New("it exited"))
		default:
		}
		if time.Since(moved) > waitLimit {
			return false, b.controller.Explain(fmt.Errorf("%s is not %s after %s", list[0], what, waitLimit))
		}
		return len(list) == 0, b.Err()
	})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
