//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	sleeper        = "sleeper"
	sleeperPrimary = "sleeper-primary"
)

// releaseSleeper releases an app that KEDA's HTTP add-on takes to zero.
func (s *story) releaseSleeper(t *testing.T) {
	s.create(t, appNamespace, manifest(t, "sleeper.yaml"))
	s.awaitCanary(t, sleeper, "the primary",
		func(s v1beta1.CanaryStatus) bool { return s.Phase == v1beta1.PhaseInitialized })
	s.awaitSize(t, sleeperPrimary, 0, 0)

	visitors := s.send(t, "sleeper.example", visitorRate)
	await(t, "the primary's own route to count the requests", func() error {
		own, ownErr := s.scalerMetric(t, sleeperPrimary, "s0-http_sleeper-primary_rate")
		rest, restErr := s.scalerMetric(t, sleeperPrimary, "s1-http_sleeper_rate")
		if err := errors.Join(ownErr, restErr); err != nil || own > 0 && rest == 0 {
			return err
		}
		return fmt.Errorf("it has %.1f a second, and the user's has %.1f", own, rest)
	})
	s.awaitSize(t, sleeper, 0, 0)

	s.kubectl(t, appNamespace, "set", "env", "deployment/"+sleeper, "VERSION=2")
	s.awaitCanaryRun(t, sleeper, 1, v1beta1.OutcomePromoted)
	s.kubectl(t, appNamespace, "set", "env", "deployment/"+sleeper, "VERSION=3", "BROKEN=yes")
	s.awaitCanaryRun(t, sleeper, 2, v1beta1.OutcomeRolledBack)
	if len(visitors.Stop().AppErrors()) == 0 {
		t.Error("no visitor met the bad version")
	}

	s.awaitSize(t, sleeper, 0, 0)
	s.awaitSize(t, sleeperPrimary, 0, 0)
	latecomers := s.send(t, "sleeper.example", visitorRate)
	await(t, "the primary to wake with version 2", func() error {
		if served := latecomers.Outcomes().ByVersion(); served["2"] == 0 {
			return fmt.Errorf("the answers by version are %v", served)
		}
		return nil
	})
}
