package snapshot

import (
	"cmp"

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

// findReceivers reports, at rest, the alerts that could never be sent. They hold up no run.
func (s *World) findReceivers() {
	c := s.Canary
	for _, alert := range c.Spec.Analysis.Alerts {
		namespace := cmp.Or(alert.ProviderRef.Namespace, c.Namespace)
		name := AlertProviders.Describe(namespace, alert.ProviderRef.Name)
		switch provider := kube.Get(s.Reader, AlertProviders, namespace, alert.ProviderRef.Name); {
		case s.CrossesNamespaces(namespace):
			s.Report(problem.Notice("CrossNamespaceRef", "alert %s is not sent: -no-cross-namespace-refs forbids %s: copy it to %s", alert.Name, name, c.Namespace))
		case !s.Reader.Sees(namespace):
			s.Report(problem.Notice("InvalidAlert", "alert %s is not sent: the controller's -namespace flag hides %s: copy it to %s", alert.Name, name, c.Namespace))
		case provider == nil:
			s.Report(problem.Notice("InvalidAlert", "alert %s is not sent: %s not found: create it, or remove the alert", alert.Name, name))
		case provider.Err != nil:
			s.Report(problem.Notice("InvalidAlert", "alert %s is not sent: %s cannot be read: %v", alert.Name, name, provider.Err))
		default:
			s.addReceiver(alert, provider.View)
		}
	}
}

// addReceiver requires a provider of another namespace to be shared, since whoever has a chat address can post to it.
func (s *World) addReceiver(alert v1beta1.CanaryAlert, provider *v1beta1.AlertProvider) {
	if err := s.Sharing.Check(s.Canary.Namespace, AlertProviders.Kind, "alertprovider", provider, "a chat address"); err != nil {
		s.Report(problem.Notice(sharing.Reason, "alert %s is not sent: %v", alert.Name, err))
		return
	}
	s.Receivers = append(s.Receivers, Receiver{alert, provider})
}
