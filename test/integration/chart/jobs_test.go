package chart

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestJobRightsComeWithTheirFlagAndPolicy(t *testing.T) {
	t.Parallel()
	type install struct {
		Flag           string
		Rights, Policy bool
	}
	for values, want := range map[string]install{
		"logLevel=info":                            {Policy: true},
		"jobHooks=null":                            {Policy: true},
		"jobHooks.allow=cronjobs":                  {"-job-hooks=cronjobs", true, true},
		"jobHooks.allow=all":                       {"-job-hooks=all", true, true},
		"jobHooks.allow=all,jobHooks.policy=null":  {"-job-hooks=all", true, true},
		"jobHooks.allow=all,jobHooks.policy=false": {"-job-hooks=all", true, false},
	} {
		m := render(t, "--set", values)
		got := install{
			Rights: strings.Contains(fmt.Sprint(m["ClusterRole/haldane"].Object), "cronjobs"),
			Policy: m["ValidatingAdmissionPolicy/haldane-job-author"] != nil &&
				m["ValidatingAdmissionPolicyBinding/haldane-job-author"] != nil,
		}
		args := m.deployment(t, "haldane").Spec.Template.Spec.Containers[0].Args
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-job-hooks") }); i >= 0 {
			got.Flag = args[i]
		}
		assert.Equal(t, values, got, want)
	}
}
