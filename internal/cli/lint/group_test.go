package lint

import (
	"fmt"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestGroupsShareAMemberOnlyIfTheySeeTheSameCanary(t *testing.T) {
	const group = `{apiVersion: haldane.dev/v1alpha1, kind: CanaryGroup, metadata: {name: %s},
  spec: {stages: [{canaries: [web]}]}}`
	for _, test := range []struct {
		name     string
		canaries []string
		second   string
		want     bool
	}{
		{"one Canary above both", []string{"apps"}, "b", true},
		{"a Canary in each folder", []string{"apps/prod", "apps/test"}, "b", false},
		{"one group in two folders", []string{"apps"}, "a", false},
		{"no Canary", nil, "b", false},
	} {
		files := &manifest.Set{}
		for _, folder := range test.canaries {
			add(t, files, folder+"/canary.yaml", canary)
		}
		add(t, files, "apps/prod/group.yaml", fmt.Sprintf(group, "a"))
		add(t, files, "apps/test/group.yaml", fmt.Sprintf(group, test.second))
		assert.Equal(t, "a conflict with "+test.name, strings.Contains(findings(t, files), "InTwoGroups"), test.want)
	}
}
