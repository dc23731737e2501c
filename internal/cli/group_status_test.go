package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/golden"
)

func (s *shop) describe() view.Group {
	return view.DescribeGroup(s.group, func(name string) *v1beta1.Canary { return s.canaries[name] }, time.Now())
}

func (s *shop) gateWeb() {
	s.startAll()
	s.promote("api")
	s.holdAt25("web", v1beta1.HoldWeight, "waiting for approval to go from 25% to 50%")
	s.holdAt25("worker", v1beta1.HoldGroup, "waiting for the rest of its stage")
	s.decide()
}

func TestStatusAndHistoryOfAGroup(t *testing.T) {
	var text strings.Builder
	for _, moment := range []struct {
		name  string
		reach func(*shop)
	}{
		{"unseen", func(s *shop) { s.group.Status = v1alpha1.CanaryGroupStatus{ObservedGeneration: -1} }},
		{"with a member missing", func(s *shop) {
			delete(s.canaries, "api")
			s.takeUp("v2", "web", "worker")
			s.decide()
		}},
		{"begun", (*shop).startAll},
		{"at a member's gate", (*shop).gateWeb},
		{"promoted", (*shop).promoteAll},
		{"undoing", func(s *shop) {
			s.gateWeb()
			s.fail("web")
		}},
		{"stopped", (*shop).stopAtWeb},
	} {
		s, e := newShop(), newEnv(Streams{Out: &text})
		moment.reach(s)
		fmt.Fprintf(&text, "=== %s\n%s\n", moment.name, e.describeGroup(s.describe()))
		assert.Must(t, e.printGroupHistory(s.group))
		text.WriteString("\n")
	}
	golden.Assert(t, "testdata/group.golden", text.String())
}

func TestAMemberThatItsGroupHoldsDoesNotAskForApproval(t *testing.T) {
	s := newShop()
	s.gateWeb()
	text := newEnv(Streams{}).describeRelease(view.Describe(s.canaries["worker"], time.Now()))
	assert.Contains(t, text, "Group:     shop", "Progressing,HeldByGroup", "haldane status group/shop -n shop")
	for _, unwanted := range []string{"pprov", "Gate before", "promote,"} {
		assert.Equal(t, unwanted+" is in:\n"+text, strings.Contains(text, unwanted), false)
	}
}

func TestTheHistoryOfAMemberSaysThatItsGroupRolledItBack(t *testing.T) {
	s := newShop()
	s.stopAtWeb()
	for name, want := range map[string]bool{"web": false, "worker": true} {
		var text strings.Builder
		newEnv(Streams{Out: &text}).printHistory(historyOf(s.canaries[name], nil))
		assert.Equal(t, name+" is marked", strings.Contains(text.String(), "RolledBack,ByGroup"), want)
	}
}
