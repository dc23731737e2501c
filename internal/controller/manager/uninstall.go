package manager

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/retry"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/reconcile/snapshot"
)

// removeFinalizers lets Canaries be deleted once no controller is left to hand their apps back.
// Their primaries then serve on, since the targets own them too.
func removeFinalizers(ctx context.Context, c config, log *zap.Logger) error {
	cluster, err := c.restConfig()
	if err != nil {
		return err
	}
	cluster.Timeout = 30 * time.Second
	client, err := metadata.NewForConfig(cluster)
	if err != nil {
		return fmt.Errorf("making an API client: %w", err)
	}
	canaries := client.Resource(snapshot.Canaries.GroupVersionResource)
	list, err := canaries.Namespace(c.Namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) { // with no CRD there is no Canary
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot list Canaries: %w", err)
	}
	var failures []error
	for _, canary := range list.Items {
		if !slices.Contains(canary.Finalizers, snapshot.Finalizer) {
			continue
		}
		name := snapshot.Canaries.Describe(canary.Namespace, canary.Name)
		if err := removeFinalizer(ctx, canaries.Namespace(canary.Namespace), &canary); err != nil {
			failures = append(failures, fmt.Errorf("cannot remove the finalizer of %s: %w", name, err))
		} else {
			log.Info("Removed the finalizer of " + name)
		}
	}
	return errors.Join(failures...)
}

// removeFinalizer leaves the finalizers of others, so its patch is guarded by the version that it has read.
func removeFinalizer(
	ctx context.Context, client metadata.ResourceInterface, canary *metav1.PartialObjectMetadata,
) error {
	name, stale := canary.Name, false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			if canary, err = client.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stale = true
		others := slices.DeleteFunc(canary.Finalizers, func(f string) bool { return f == snapshot.Finalizer })
		patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{ // it holds only strings
			"resourceVersion": canary.ResourceVersion,
			"finalizers":      others,
		}})
		_, err = client.Patch(ctx, name, types.MergePatchType, patch,
			metav1.PatchOptions{FieldManager: kube.FieldManager})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
