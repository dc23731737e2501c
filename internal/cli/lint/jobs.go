package lint

import (
	"fmt"
	"slices"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// checkJobHooks says what was assumed of a controller that was not described.
func (s subject) checkJobHooks() {
	i := slices.IndexFunc(s.Canary.Spec.Analysis.Webhooks, func(h v1beta1.CanaryWebhook) bool { return h.Job != nil })
	if i >= 0 && s.Settings.JobHooks == "" {
		s.add(s.at(fmt.Sprintf("spec.analysis.webhooks[%d].job", i)), Note, "AssumedJobHooks",
			"a controller runs no Jobs by default, so this was checked for one with -job-hooks=all", "pass --controller-args=-job-hooks=VALUE")
	}
}
