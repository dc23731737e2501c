package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/client/clientset/versioned"
)

// snapshot is one reading of the cluster and the load. An object that does not exist leaves its zero value.
type snapshot struct {
	at              time.Time
	status          v1beta1.CanaryStatus
	primary, canary side
	hpas            []string // only the KEDA operator makes any
	traffic         traffic
}

// side is a Deployment with its ScaledObject.
type side struct {
	image               string
	wanted, pods, ready int32
	rolledOut           bool // it has the pods that it wants, all ready and up to date
	scaler              *kedav1.ScaledObject
}

func (s side) paused() bool { return s.scaler != nil && s.scaler.NeedToBePausedByAnnotation() }

// atRest returns nil between releases, or else the first thing that is not as it should be then.
func (s snapshot) atRest() error {
	resting := []v1beta1.CanaryPhase{v1beta1.PhaseInitialized, v1beta1.PhaseSucceeded, v1beta1.PhaseFailed}
	switch {
	case s.status.Run != nil || !slices.Contains(resting, s.status.Phase):
		return fmt.Errorf("the Canary is %q: %s", s.status.Phase, s.status.Message)
	case s.status.CanaryWeight > 0 || s.canary.pods > 0:
		return fmt.Errorf("the canary still has weight %d%% and %s", s.status.CanaryWeight,
			plural(s.canary.pods, "pod"))
	case !s.primary.rolledOut || s.primary.ready == 0:
		return fmt.Errorf("the primary has %d of %s ready", s.primary.ready, plural(s.primary.wanted, "pod"))
	case !s.canary.paused():
		return errors.New("the canary's ScaledObject is not paused")
	case s.primary.scaler == nil || s.primary.paused():
		return errors.New("the primary's ScaledObject is missing or paused")
	}
	return nil
}

// lastRun is the latest run to have ended. Its ID is 0 if none has.
func (s snapshot) lastRun() v1beta1.RunRecord {
	if n := len(s.status.History); n > 0 {
		return s.status.History[n-1]
	}
	return v1beta1.RunRecord{}
}

// reader lists and never gets, because a person may delete any of these objects.
type reader struct {
	core     kubernetes.Interface
	canaries versioned.Interface
	dynamic  dynamic.Interface
}

func newReader(config *rest.Config) (*reader, error) {
	core, coreErr := kubernetes.NewForConfig(config)
	canaries, canariesErr := versioned.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	return &reader{core: core, canaries: canaries, dynamic: untyped}, errors.Join(coreErr, canariesErr, untypedErr)
}

func (r *reader) read(ctx context.Context) (snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	var s snapshot
	// Status comes last: it is written before its effects, so no effect is logged ahead of its cause.
	for _, part := range []func(context.Context, *snapshot) error{
		r.readHPAs, r.readDeployments, r.readScalers, r.readStatus,
	} {
		if err := part(ctx, &s); err != nil {
			return snapshot{}, err
		}
	}
	s.at = time.Now()
	return s, nil
}

func (s *snapshot) side(name string) (*side, bool) {
	found, ok := map[string]*side{targetName: &s.canary, primaryName: &s.primary}[name]
	return found, ok
}

func (r *reader) readStatus(ctx context.Context, s *snapshot) error {
	list, err := r.canaries.FlaggerV1beta1().Canaries(namespace).List(ctx,
		metav1.ListOptions{FieldSelector: "metadata.name=" + targetName})
	if err == nil && len(list.Items) > 0 {
		s.status = list.Items[0].Status
	}
	return err
}

func (r *reader) readDeployments(ctx context.Context, s *snapshot) error {
	list, err := r.core.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, d := range list.Items {
		if side, ok := s.side(d.Name); ok {
			side.take(d)
		}
	}
	return nil
}

func (s *side) take(d appsv1.Deployment) {
	s.image = d.Spec.Template.Spec.Containers[0].Image
	s.wanted, s.pods, s.ready = ptr.Deref(d.Spec.Replicas, 1), d.Status.Replicas, d.Status.ReadyReplicas
	s.rolledOut = d.Status.ObservedGeneration == d.Generation &&
		s.pods == s.wanted && s.ready == s.wanted && d.Status.UpdatedReplicas == s.wanted
}

func (r *reader) readScalers(ctx context.Context, s *snapshot) error {
	list, err := r.dynamic.Resource(kedav1.GroupVersion.WithResource("scaledobjects")).Namespace(namespace).List(ctx,
		metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, object := range list.Items {
		if side, ok := s.side(object.GetName()); ok {
			side.scaler = &kedav1.ScaledObject{}
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, side.scaler); err != nil {
				return fmt.Errorf("ScaledObject %s: %w", object.GetName(), err)
			}
		}
	}
	return nil
}

func (r *reader) readHPAs(ctx context.Context, s *snapshot) error {
	list, err := r.core.AutoscalingV2().HorizontalPodAutoscalers(namespace).List(ctx,
		metav1.ListOptions{LabelSelector: kedav1.ScaledObjectOwnerAnnotation})
	if err != nil {
		return err
	}
	for _, hpa := range list.Items {
		s.hpas = append(s.hpas, hpa.Name)
	}
	return nil
}
