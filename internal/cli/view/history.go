package view

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// Run is one attempt to release a revision, with the commands that it was sent.
type Run struct {
	ID       int64    `json:"id"`
	Revision string   `json:"revision"`
	Images   []string `json:"images,omitempty"`
	// Outcome and EndedAt are empty for the run under way.
	Outcome   v1beta1.Outcome `json:"outcome,omitempty"`
	Reason    string          `json:"reason"`
	StartedAt metav1.Time     `json:"startedAt"`
	EndedAt   *metav1.Time    `json:"endedAt,omitempty"`
	// RollbackWindow is true for a return to a revision in that, which has no analysis.
	RollbackWindow bool `json:"rollbackWindow,omitempty"`
	// Group names the CanaryGroup in whose release it took part. ByGroup is true if that rolled it back.
	Group   string `json:"group,omitempty"`
	ByGroup bool   `json:"byGroup,omitempty"`
	// Watch is the state of its watch.
	Watch v1beta1.WatchState `json:"watch,omitempty"`
	// Commands includes those that were refused, oldest first.
	Commands []v1beta1.CommandRecord `json:"commands,omitempty"`
}

// History returns the runs that a Canary remembers, newest first.
func History(c *v1beta1.Canary) (runs []Run) {
	if run := c.Status.Run; run != nil {
		runs = append(runs, Run{
			ID:       run.ID,
			Revision: run.Revision,
			Images:   run.Images,
			Reason:   c.Status.Message,
			StartedAt: metav1.NewTime(
				run.StartedAt.Time,
			),
			RollbackWindow: run.Steering.Override == v1beta1.ByRollbackWindow,
		})
		if run.Group != nil && c.Status.Group != nil {
			runs[0].Group = c.Status.Group.Name
		}
	}
	for _, r := range slices.Backward(c.Status.History) {
		runs = append(runs, Run{
			ID:             r.ID,
			Revision:       r.Revision,
			Images:         r.Images,
			Outcome:        r.Outcome,
			Reason:         r.Reason,
			StartedAt:      r.StartedAt,
			EndedAt:        &r.EndedAt,
			RollbackWindow: r.Command == v1beta1.ByRollbackWindow,
			Watch:          r.Watch,
			Group:          r.Group,
			ByGroup:        r.Command == v1beta1.ByGroup && r.Outcome == v1beta1.OutcomeRolledBack,
		})
	}
	for i := range runs {
		if w := c.Status.Watch; w != nil && w.Run == runs[i].ID {
			runs[i].Watch, runs[i].Reason = w.State, runs[i].Reason+"; "+DescribeWatch(w)
		}
		for _, record := range c.Status.Commands {
			if record.ActedOn == runs[i].ID && record.Accepted || record.Run == runs[i].ID && !record.Accepted {
				runs[i].Commands = append(runs[i].Commands, record)
			}
		}
	}
	return runs
}

// jobsOf returns the Jobs of the latest run.
func jobsOf(s *v1beta1.CanaryStatus) []v1beta1.JobRecord {
	var latest int64
	if s.Run != nil {
		latest = s.Run.ID
	} else if n := len(s.History); n > 0 {
		latest = s.History[n-1].ID
	}
	return slices.DeleteFunc(slices.Clone(s.Jobs), func(j v1beta1.JobRecord) bool { return j.Run != latest })
}
