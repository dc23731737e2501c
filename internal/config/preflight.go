package config

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/internal/config/rbac"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	installCRDs = "run `kubectl apply --server-side --force-conflicts -f artifacts/crds` in Haldane's repository"
	// publishDelay is how long the API server may take to describe a CRD that was just applied.
	publishDelay = 5 * time.Second
)

// Preflight returns an error if the controller lacks the rights or the CRDs that it needs to work.
func (c Config) Preflight(ctx context.Context, cluster *rest.Config, log *zap.Logger) error {
	checker, err := rbac.NewChecker(cluster, c.Scope())
	if err != nil {
		return err
	}
	warning, err := checker.Check(ctx)
	if err != nil {
		return err
	}
	if warning != "" {
		log.Warn(warning)
	}
	return CheckCRDs(ctx, cluster, c.Namespace, c.Shard.Sharded())
}

// CheckCRDs refuses a cluster in which the controller could not keep its state.
func CheckCRDs(ctx context.Context, cluster *rest.Config, namespace string, sharded bool) error {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout = 30 * time.Second
	client, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return fmt.Errorf("making an API client: %w", err)
	}
	for _, resource := range []string{"canaries", "metrictemplates", "alertproviders"} {
		gvr := v1beta1.SchemeGroupVersion.WithResource(resource)
		switch _, err := client.Resource(gvr).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1}); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("the cluster has no CRD for %s: %s", gvr.GroupResource(), installCRDs)
		case err != nil:
			return fmt.Errorf("cannot list %s: %w", gvr.GroupResource(), err)
		}
	}
	return checkSchema(ctx, cluster, sharded)
}

// checkSchema makes sure that the Canary CRD keeps our status. Flagger's would prune it, and every
// pass would start from nothing. The published schema is read, since that needs no right on CRDs.
func checkSchema(ctx context.Context, cluster *rest.Config, sharded bool) error {
	client, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return fmt.Errorf("making a discovery client: %w", err)
	}
	var schemaErr error
	// schemaErr says why it timed out.
	_ = wait.PollUntilContextTimeout(ctx, publishDelay/20, publishDelay, true, func(context.Context) (bool, error) {
		schemaErr = readSchema(ctx, client.RESTClient(), sharded)
		return schemaErr == nil, nil
	})
	return schemaErr
}

func readSchema(ctx context.Context, client rest.Interface, sharded bool) error {
	var document spec3.OpenAPI
	data, err := client.Get().AbsPath("/openapi/v3/apis", v1beta1.SchemeGroupVersion.String()).
		SetHeader("Accept", "application/json").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	if err != nil {
		return fmt.Errorf("cannot read the schema of Canaries: %w", err)
	}
	canary := ptr.Deref(document.Components, spec3.Components{}).Schemas["app.flagger.v1beta1.Canary"]
	status := ptr.Deref(canary, spec.Schema{}).Properties["status"].Properties
	if _, ok := status["promotedRevision"]; !ok {
		return fmt.Errorf("the cluster's Canary CRD is Flagger's, which would drop Haldane's status: "+
			"%s; your Canaries are kept", installCRDs)
	}
	if _, ok := status["shard"]; sharded && !ok {
		return fmt.Errorf("the cluster's Canary CRD is too old to hold a shard's claim: %s", installCRDs)
	}
	return nil
}
