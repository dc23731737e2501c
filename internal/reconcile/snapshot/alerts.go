package snapshot

import (
	"cmp"
	"fmt"

	"github.com/haldane-cd/haldane/internal/core/problem"
	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Receiver is an entry of spec.analysis.alerts with its provider.
type Receiver struct {
	v1beta1.CanaryAlert
	Provider *v1beta1.AlertProvider
}

// readReceivers reports, at rest, the alerts that could never be sent. They hold up no run.
func (s *Snapshot) readReceivers() {
	for _, alert := range s.Canary.Spec.Analysis.Alerts {
		if provider, reason, err := s.providerOf(alert); err != nil {
			s.Report(problem.Notice(reason, "alert %s is not sent: %v", alert.Name, err))
		} else {
			s.Receivers = append(s.Receivers, Receiver{alert, provider})
		}
	}
}

// providerOf requires a provider of another namespace to be shared, since whoever has a chat address can post to it.
func (s *Snapshot) providerOf(alert v1beta1.CanaryAlert) (_ *v1beta1.AlertProvider, reason string, _ error) {
	own := s.Canary.Namespace
	namespace := cmp.Or(alert.ProviderRef.Namespace, own)
	name := AlertProviders.Describe(namespace, alert.ProviderRef.Name)
	switch provider := kube.Get(s.Reader, AlertProviders, namespace, alert.ProviderRef.Name); {
	case s.CrossesNamespaces(namespace):
		return nil, "CrossNamespaceRef", fmt.Errorf("-no-cross-namespace-refs forbids %s: copy it to %s", name, own)
	case !s.Reader.WatchesNamespace(namespace):
		return nil, "InvalidAlert", fmt.Errorf("the controller's -namespace flag hides %s: copy it to %s", name, own)
	case provider == nil:
		return nil, "InvalidAlert", fmt.Errorf("%s not found: create it, or remove the alert", name)
	case provider.Err != nil:
		return nil, "InvalidAlert", fmt.Errorf("%s cannot be read: %w", name, provider.Err)
	default:
		err := s.Sharing.Check(own, AlertProviders.Kind, "alertprovider", provider.View, "a chat address")
		return provider.View, sharing.Reason, err
	}
}
