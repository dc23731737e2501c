package convert

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/kube/fields"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// convertWorkload makes the Deployment, or takes over the one that the Rollout borrows its pods from.
func (a *app) convertWorkload(spec field) {
	source := a.rollout.source
	if ref := spec.get("workloadRef"); ref.exists() {
		a.deployment, source = a.borrowDeployment(ref)
		spec.get("selector").drop(Note, "the Deployment keeps its own, which cannot change", "")
	} else {
		a.deployment = a.newDeployment(spec)
	}
	a.renameHash(source)
	a.rollout.made = append(a.rollout.made, a.deployment)
	a.canary.TargetRef = v1beta1.LocalObjectReference{
		APIVersion: "apps/v1", Kind: deploymentKind.Kind, Name: a.deployment.GetName(),
	}
	a.copyMetadata(a.root.get("metadata"))

	// These were the Rollout's to say, even for a borrowed Deployment.
	numbers := []string{"replicas", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"}
	for _, key := range numbers {
		spec.get(key).number(0)
		delete(a.workloadSpec(), key)
	}
	delete(a.workloadSpec(), "strategy")
	delete(a.workloadSpec(), "paused")
	copyTo(a.workloadSpec(), spec, numbers...)
}

func (a *app) workloadSpec() map[string]any { return fields.Map(a.deployment.Object, "spec") }

func (a *app) podLabels() map[string]string {
	return (&unstructured.Unstructured{Object: fields.Map(a.workloadSpec(), "template")}).GetLabels()
}

// replicas is the app's size, or 0 if a scaler decides it.
func (a *app) replicas() int32 {
	if a.canary.AutoscalerRef != nil {
		return 0
	}
	return a.root.get("spec", "replicas").number(1)
}

func (a *app) emptyDeployment(name string) *unstructured.Unstructured {
	u := a.newObject(appsv1.SchemeGroupVersion.WithKind(deploymentKind.Kind), name)
	u.Object["spec"] = map[string]any{}
	return u
}

func (a *app) newDeployment(spec field) *unstructured.Unstructured {
	for _, key := range []string{"selector", "template"} {
		if len(spec.get(key).keys()) == 0 {
			spec.get(key).invalid("is required, unless there is a workloadRef")
		}
	}
	if a.lookUp(deploymentKind, a.rollout.GetName()) != nil {
		a.root.get("metadata", "name").invalid("is that of a Deployment in these files too: leave one of them out")
	}
	u := a.emptyDeployment(a.rollout.GetName())
	copyTo(fields.Map(u.Object, "spec"), spec, "selector", "template")
	return u
}

func (a *app) borrowDeployment(ref field) (*unstructured.Unstructured, *manifest.Document) {
	ref.get("apiVersion").text()
	if mode := ref.get("scaleDown"); mode.text() != "" && mode.text() != "never" {
		mode.note("remove it from the live Rollout before the move", "Argo would scale the Deployment back to zero")
	}
	name := ref.get("name").required()
	switch o := a.lookUp(deploymentKind, name); {
	case ref.get("kind").text() != deploymentKind.Kind:
		ref.get("kind").invalid("must be Deployment: put the pod template in the Rollout")
	case o == nil || fields.Map(o.Object, "spec") == nil:
		ref.invalid("names Deployment %s, which is not in these files: add it with -f", name)
	case o.replaced:
		ref.invalid("names Deployment %s, as another Rollout does: give each its own", name)
	default:
		o.replaced = true
		return o.Unstructured, o.source
	}
	return a.emptyDeployment(name), a.rollout.source
}

func (a *app) copyMetadata(metadata field) {
	for _, part := range []string{"labels", "annotations"} {
		for _, key := range metadata.get(part).keys() {
			switch value := metadata.get(part, key); {
			case isLiveAnnotation(key):
				value.take()
			case strings.HasPrefix(key, "notifications.argoproj.io/"):
				value.drop(Differs, "Argo's notifications end with the Rollout",
					"name an AlertProvider in the Canary's analysis.alerts")
			default:
				fields.Set(a.deployment.Object, value.text(), "metadata", part, key)
			}
		}
	}
}

// rolloutTarget returns the reference by which a scaler names a Rollout, and its key under spec.
func rolloutTarget(o *object) (map[string]any, string) {
	for _, key := range []string{"scaleTargetRef", "targetRef"} {
		if target := fields.Map(o.Object, "spec", key); target["kind"] == rolloutKind.Kind {
			return target, key
		}
	}
	return nil, ""
}

func (a *app) retargetScalers() {
	for _, o := range a.referrers[a.rollout.GetName()] {
		target, key := rolloutTarget(o)
		if target == nil || !a.sameNamespace(o.GetNamespace(), a.rollout.GetNamespace()) {
			continue
		}
		target["apiVersion"], target["kind"], target["name"] = "apps/v1", deploymentKind.Kind, a.deployment.GetName()
		switch kind := o.GetKind(); {
		case kind != "HorizontalPodAutoscaler" && kind != "ScaledObject":
		case len(o.GetOwnerReferences()) > 0: // KEDA's own HPA
			o.replaced = true
			a.read(o.source).drop(Note, "its owner makes it", "")
		case a.canary.AutoscalerRef != nil:
			a.read(o.source).get("spec", key).differs("merge the two",
				"%s scales the Rollout too, and a Canary has one scaler", a.canary.AutoscalerRef.Name)
		default:
			a.canary.AutoscalerRef = &v1beta1.AutoscalerReference{
				APIVersion: o.GetAPIVersion(), Kind: kind, Name: o.GetName(),
			}
		}
	}
}

// reportStrayTarget is for an object that still names a Rollout after all have been converted.
func (in *input) reportStrayTarget(o *object) {
	if target, key := rolloutTarget(o); target != nil {
		in.read(o.source).get("spec", key).note("", "is kept, since that Rollout is not in these files")
	}
}
