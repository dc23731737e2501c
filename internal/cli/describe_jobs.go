package cli

import (
	"fmt"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

func jobRows(r view.Release) [][]cell {
	if len(r.Jobs) == 0 {
		return nil
	}
	rows := [][]cell{cells("JOB", "WHEN", "STATE", "MESSAGE")}
	for _, j := range r.Jobs {
		when := string(j.Type)
		if j.Step.Iteration > 0 {
			when = fmt.Sprintf("round %d", j.Step.Iteration)
		} else if j.Type == v1beta1.RolloutHook {
			when = fmt.Sprintf("at %d%%", j.Step.Weight)
		}
		state := cell{string(j.State), map[v1beta1.JobState]colour{v1beta1.JobPassed: green, v1beta1.JobFailed: red, v1beta1.JobTimedOut: red}[j.State]}
		rows = append(rows, []cell{{text: j.Name}, {text: when}, state, {text: j.Message}})
	}
	return rows
}
