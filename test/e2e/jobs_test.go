//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

const jobsNamespace = "jobs"

// jobs releases an app of its own, on the word of Jobs whose containers call the canary.
func (s *story) jobs(t *testing.T) {
	s.kubectl(t, jobsNamespace, "create", "namespace", jobsNamespace)
	s.create(t, jobsNamespace, manifest(t, "jobs.yaml"))
	afterRuns := func(runs int) (status v1beta1.CanaryStatus) {
		await(t, fmt.Sprint("rest after ", runs, " runs"), func() error {
			canary, err := s.flagger.FlaggerV1beta1().Canaries(jobsNamespace).Get(t.Context(), "checked",
				metav1.GetOptions{})
			assert.Must(t, err)
			if status = canary.Status; status.PromotedRevision == "" || len(status.History) < runs {
				return fmt.Errorf("the Canary is %s: %s (problems: %v)", status.Phase, status.Message, status.Problems)
			}
			return nil
		})
		return status
	}
	afterRuns(0)

	s.kubectl(t, jobsNamespace, "set", "env", "deployment/checked", "VERSION=2")
	status := afterRuns(1)
	if run := status.History[0]; run.Outcome != v1beta1.OutcomePromoted || len(status.Jobs) != 2 {
		t.Fatalf("the run was %s (%s), with the Jobs %+v", run.Outcome, run.Reason, status.Jobs)
	}
	for _, job := range status.Jobs {
		if log := s.kubectl(t, jobsNamespace, "logs", "job/"+job.Name); !strings.Contains(log, "version 2") {
			t.Errorf("Job %s did not reach the new version: %s", job.Name, log)
		}
	}

	s.kubectl(t, jobsNamespace, "set", "env", "deployment/checked", "VERSION=3", "BROKEN=yes")
	if run := afterRuns(2).History[1]; run.Outcome != v1beta1.OutcomeRolledBack ||
		!strings.Contains(run.Reason, "exited with code 22: curl: (22)") {
		t.Errorf("the run was %s (%s), want it rolled back with the end of curl's log", run.Outcome, run.Reason)
	}
}
