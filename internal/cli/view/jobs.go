package view

import (
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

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
