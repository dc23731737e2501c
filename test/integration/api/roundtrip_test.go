package api_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
	"github.com/haldane-cd/haldane/pkg/client/informers/externalversions"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestEveryFieldSurvivesTheServerAndTheClientset(t *testing.T) {
	space := newSpace(t, cluster)
	clientset := versioned.NewForConfigOrDie(cluster.Config)
	client := clientset.FlaggerV1beta1()
	for _, written := range everyField(t) {
		t.Run(written.GetName(), func(t *testing.T) {
			stored, err := space.create(t, written)
			assert.Must(t, err)
			defer func() {
				assert.Must(t, space.resource(written).Delete(t.Context(), written.GetName(), metav1.DeleteOptions{}))
			}()
			assert.Equal(t, "the spec that the server stored", stored.Object["spec"], written.Object["spec"])

			switch name := written.GetName(); written.GetKind() {
			case v1beta1.CanaryKind:
				rewrite(t, client.Canaries(space.name), name)
			case v1beta1.MetricTemplateKind:
				rewrite(t, client.MetricTemplates(space.name), name)
			case v1beta1.AlertProviderKind:
				rewrite(t, client.AlertProviders(space.name), name)
			case v1alpha1.CanaryPolicyKind:
				rewrite(t, clientset.HaldaneV1alpha1().CanaryPolicies(), name)
			case v1alpha1.CanaryGroupKind:
				rewrite(t, clientset.HaldaneV1alpha1().CanaryGroups(space.name), name)
			default:
				t.Fatalf("no client for %s", written.GetKind())
			}
			stored, err = space.resource(written).Get(t.Context(), written.GetName(), metav1.GetOptions{})
			assert.Must(t, err)
			assert.Equal(t, "the spec that the clientset wrote", stored.Object["spec"], written.Object["spec"])
		})
	}
}

// The plan and the match have no schema, so neither is pruned, given a default or held to the spec's rules.
func TestAPlanSurvivesInTheStatus(t *testing.T) {
	space := newSpace(t, cluster)
	canaries := versioned.NewForConfigOrDie(cluster.Config).FlaggerV1beta1().Canaries(space.name)
	_, err := space.create(t, accepted["policyRef alone"].object(t))
	assert.Must(t, err)
	web, err := canaries.Get(t.Context(), "web", metav1.GetOptions{})
	assert.Must(t, err)

	// Between them, these two have every field of an analysis that a policy can give, and break its rules.
	var weighted, steps v1beta1.Canary
	manifests := everyField(t)
	assert.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(manifests[0].Object, &weighted))
	assert.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(manifests[1].Object, &steps))
	plan := &v1beta1.Plan{
		ID: "a", Generation: 1, Policy: "standard", PolicyGeneration: 2, Locked: []string{"metrics"},
		Analysis: weighted.Spec.Analysis,
		Origins:  []v1beta1.PartOrigin{{Field: "metrics", Name: "inline", From: v1beta1.FromCanary, Overrides: true}},
	}
	plan.Analysis.Steps, plan.Analysis.SessionAffinity.MaxAge = steps.Spec.Analysis.Steps, 0
	web.Status.Plan, web.Status.RoutedMatch = plan, weighted.Spec.Analysis.Match

	stored, err := canaries.UpdateStatus(t.Context(), web,
		metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
	assert.Must(t, err)
	assert.Equal(t, "the stored status", stored.Status, web.Status)
	assert.Equal(t, "the stored spec", stored.Spec, web.Spec)

	// A GitOps tool's apply reads the whole object by its schema, the status too.
	assert.Must(t, space.tryApply(t, accepted["policyRef alone"].object(t)))
}

type typedClient[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// rewrite replaces an object with what its Go type holds of it.
func rewrite[T interface{ DeepCopy() T }](t *testing.T, client typedClient[T], name string) {
	t.Helper()
	object, err := client.Get(t.Context(), name, metav1.GetOptions{})
	assert.Must(t, err)
	_, err = client.Update(t.Context(), object.DeepCopy(),
		metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
	assert.Must(t, err)
}

// Any other stored default would show as drift in a GitOps tool after a move from Flagger.
func TestOnlyFlaggersDefaultsAreStored(t *testing.T) {
	written := canary(`
		service: {gatewayRefs: [{name: public}], mirror: [{backendRef: {name: recorder, port: 80}}]},
		analysis: {sessionAffinity: {cookieName: next}, metrics: [{name: a}], webhooks: [{name: b, url: 'http://c'}]}`).
		object(t)
	stored, err := newSpace(t, cluster).create(t, written)
	assert.Must(t, err)

	want, _ := written.Object["spec"].(map[string]any)
	merge(want, parse(t, `{
		service: {
			gatewayRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: public}],
			mirror: [{backendRef: {group: '', kind: Service, name: recorder, port: 80}}]},
		analysis: {sessionAffinity: {maxAge: 86400}}}`))
	assert.Equal[any](t, "the stored spec", stored.Object["spec"], want)
}

func TestInformerSeesAStatusWrite(t *testing.T) {
	space := newSpace(t, cluster)
	client := versioned.NewForConfigOrDie(cluster.Config)
	factory := externalversions.NewSharedInformerFactory(client, 0)
	lister := factory.Flagger().V1beta1().Canaries().Lister().Canaries(space.name)
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)

	_, err := space.create(t, canary("").object(t))
	assert.Must(t, err)
	canaries := client.FlaggerV1beta1().Canaries(space.name)
	web, err := canaries.Get(t.Context(), "web", metav1.GetOptions{})
	assert.Must(t, err)
	web.Status.Phase = v1beta1.PhaseProgressing
	_, err = canaries.UpdateStatus(t.Context(), web, metav1.UpdateOptions{})
	assert.Must(t, err)

	assert.Eventually(t, time.Minute, func() error {
		cached, err := lister.Get("web")
		if err == nil && cached.Status.Phase != v1beta1.PhaseProgressing {
			return fmt.Errorf("the cached phase is %q", cached.Status.Phase)
		}
		return err
	})
}
