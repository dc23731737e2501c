package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/test/framework/sandbox"
)

// secretSize is about that of a Helm release's.
const secretSize = 64 << 10

// bystander is a Deployment with the metadata that a Helm chart gives one.
var bystander = manifest{deployments, `apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: {app.kubernetes.io/name: NAME, app.kubernetes.io/instance: NAME, app.kubernetes.io/version: 1.0.0,
    app.kubernetes.io/managed-by: Helm, helm.sh/chart: NAME-1.0.0}
  annotations: {meta.helm.sh/release-name: NAME, meta.helm.sh/release-namespace: team,
    deployment.kubernetes.io/revision: "1"}
spec:` + podsSpec}

// measureBystanders compares a start in an empty cluster with one among objects that no Canary names.
func measureBystanders(ctx context.Context, s settings) error {
	workloads, keys := apps(0, s.scaled(10000)), apps(0, s.scaled(1<<30/secretSize))
	return withBench(ctx, s.haldaneWith(twoSteps), sandbox.Options{ControlPlaneOnly: true}, func(b *bench) error {
		empty, _, err := b.measureStart(ctx, 0)
		if err != nil {
			return err
		}
		b.controller.Kill()
		if err := b.createBystanders(ctx, workloads, keys); err != nil {
			return err
		}
		crowded, took, err := b.measureStart(ctx, 0)
		if err != nil {
			return err
		}
		b.profile(ctx, s, "bystanders", "heap?gc=1")
		among := fmt.Sprintf("%d unrelated Deployments and %d MiB of Secrets", len(workloads), len(keys)*secretSize>>20)
		printTable(goalHeader,
			[]string{"An empty cluster: peak memory", figure(empty, " MiB"), ""},
			[]string{among + ": memory added, at the peak", figure(crowded-empty, " MiB"), describeGoal("under 100 MiB",
				crowded-empty < 100)},
			[]string{"The same: time to be ready", figure(took.Seconds(), " s"), ""})
		return nil
	})
}

func (b *bench) createBystanders(ctx context.Context, workloads, keys []types.NamespacedName) error {
	log.Printf("Creating %d Deployments and %d Secrets", len(workloads), len(keys))
	if err := b.makeNamespaces(ctx, slices.Concat(workloads, keys)); err != nil {
		return err
	}
	if err := forEach(ctx, workloads, func(ctx context.Context, app types.NamespacedName) error {
		return b.create(ctx, app, bystander)
	}); err != nil {
		return err
	}
	return forEach(ctx, keys, func(ctx context.Context, key types.NamespacedName) error {
		labels := map[string]string{"name": key.Name, "owner": "helm", "status": "superseded", "version": "1"}
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: labels}, Data: map[string][]byte{
			"key": make([]byte, secretSize),
		}}
		_, _ = rand.Read(secret.Data["key"]) // it never fails
		_, err := b.Client.CoreV1().Secrets(key.Namespace).Create(ctx, secret, metav1.CreateOptions{})
		return err
	})
}

// measureStart restarts Haldane, and returns its peak memory until it is idle, and how long it took to be ready
// and to have decided on its Canaries.
func (b *bench) measureStart(ctx context.Context, canaries int) (mib float64, took time.Duration, err error) {
	began := time.Now()
	if err := b.restart(); err != nil {
		return 0, 0, err
	}
	if err := b.awaitReady(ctx); err != nil {
		return 0, 0, err
	}
	if err := b.awaitPasses(ctx, canaries); err != nil {
		return 0, 0, err
	}
	took = time.Since(began)
	if err := b.awaitIdle(ctx); err != nil {
		return 0, 0, err
	}
	mib, err = b.memory(peakResident)
	return mib, took, err
}
