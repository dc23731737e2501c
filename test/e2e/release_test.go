//go:build e2e

package e2e

import (
	"testing"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// deploy changes the app's environment, as a new version would.
func (s *story) deploy(t *testing.T, env ...string) {
	t.Helper()
	s.kubectl(t, appNamespace, append([]string{"set", "env", "deployment/" + target}, env...)...)
	s.runs++
}

// awaitOutcome waits for the end of the run that deploy started, and checks that there has been no other.
func (s *story) awaitOutcome(t *testing.T, want v1beta1.Outcome) v1beta1.RunRecord {
	t.Helper()
	status := s.awaitStatus(t, "the run to end",
		func(status v1beta1.CanaryStatus) bool { return len(status.History) >= s.runs })
	record := status.History[s.runs-1]
	if record.Outcome != want {
		t.Fatalf("the run was %s, want %s: %s", record.Outcome, want, record.Reason)
	}
	s.awaitRest(t)
	s.requireNoOtherRun(t)
	return record
}

// awaitRun waits until the run that deploy started has got somewhere, and fails at once if it ends instead.
func (s *story) awaitRun(t *testing.T, what string, there func(v1beta1.CanaryStatus) bool) v1beta1.Run {
	t.Helper()
	status := s.awaitStatus(t, what, func(status v1beta1.CanaryStatus) bool {
		if len(status.History) >= s.runs {
			t.Fatalf("the run ended before %s: %+v", what, status.History[s.runs-1])
		}
		return status.Run != nil && there(status)
	})
	return *status.Run
}

func (s *story) requireNoOtherRun(t *testing.T) {
	t.Helper()
	if status := s.status(t); status.Run != nil || len(status.History) != s.runs {
		t.Fatalf("want %d runs, all ended; got %+v, and under way %+v", s.runs, status.History, status.Run)
	}
}
