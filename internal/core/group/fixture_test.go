package group_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
	"github.com/haldane-cd/haldane/test/framework/assert"
)

// shop is a group whose members' statuses the test writes. The simulator has real members.
type shop struct {
	t     *testing.T
	group *v1alpha1.CanaryGroup
	obs   group.Observation
	opts  rollout.Options
	now   time.Time
	last  group.Decision
}

// newShop takes each stage as names with spaces between. Every member runs revision v1.
func newShop(t *testing.T, stages ...string) *shop {
	t.Helper()
	s := &shop{
		t:    t,
		now:  time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC),
		opts: rollout.Options{AlertReceiver: true},
		group: &v1alpha1.CanaryGroup{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop", UID: "g", Generation: 1},
		},
		obs: group.Observation{Canaries: map[string]*v1beta1.Canary{}},
	}
	for _, stage := range stages {
		s.group.Spec.Stages = append(s.group.Spec.Stages, v1alpha1.Stage{Canaries: strings.Fields(stage)})
	}
	for _, name := range s.group.Spec.Members() {
		s.obs.Canaries[name] = &v1beta1.Canary{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)},
			Status: v1beta1.CanaryStatus{
				PromotedRevision: "v1", TakenRevision: "v1",
				Group: &v1beta1.Membership{Name: "shop", UID: "g", Target: v1beta1.TargetPromoted},
			},
		}
	}
	s.decide()
	return s
}

// decide stores a decision as the API server would, and checks that a second has nothing to add.
func (s *shop) decide() {
	s.t.Helper()
	s.last = group.Decide(s.group, s.obs, s.opts, s.now)
	data, err := json.Marshal(s.last.Status)
	s.group.Status = v1alpha1.CanaryGroupStatus{}
	if err != nil || json.Unmarshal(data, &s.group.Status) != nil {
		s.t.Fatalf("the status cannot be stored: %v", err)
	}
	if again := group.Decide(s.group, s.obs, s.opts, s.now); again.Changed {
		assert.Equal(s.t, "the status after a second decision", again.Status, s.group.Status)
	}
}

func (s *shop) wait(d time.Duration) {
	s.t.Helper()
	s.now = s.now.Add(d)
	s.decide()
}

func (s *shop) status(name string) *v1beta1.CanaryStatus { return &s.obs.Canaries[name].Status }

func (s *shop) member(name string) v1alpha1.Member {
	members := s.group.Status.Members
	return members[slices.IndexFunc(members, func(m v1alpha1.Member) bool { return m.Name == name })]
}

// change edits the status of each member that is named, and then decides.
func (s *shop) change(names string, edit func(*v1beta1.CanaryStatus)) {
	s.t.Helper()
	for name := range strings.FieldsSeq(names) {
		edit(s.status(name))
	}
	s.decide()
}

func end(c *v1beta1.CanaryStatus, outcome v1beta1.Outcome, command v1beta1.CommandVerb) {
	record := v1beta1.RunRecord{
		ID:       c.Run.ID,
		Revision: c.Run.Revision,
		Outcome:  outcome,
		Command:  command,
		Reason:   "why",
	}
	if c.Run.Group != nil {
		record.Group = "shop"
	}
	c.History, c.Run = append(c.History, record), nil
}

func begin(c *v1beta1.CanaryStatus, revision string) {
	if c.Run != nil {
		end(c, v1beta1.OutcomeWithdrawn, "")
	}
	c.TakenRevision, c.Group.Target = revision, v1beta1.TargetTaken
	c.Run = &v1beta1.Run{
		ID: int64(len(c.History) + 1), Revision: revision, Group: &v1beta1.RunInGroup{},
		Step: v1beta1.Step{Name: v1beta1.StepConfirmRollout}, Steering: v1beta1.Steering{Hold: v1beta1.HoldGroup},
	}
}

func (s *shop) push(names, revision string) {
	s.t.Helper()
	s.change(names, func(c *v1beta1.CanaryStatus) { begin(c, revision) })
}

// release pushes v2, and lets that settle.
func (s *shop) release(names string) {
	s.t.Helper()
	s.push(names, "v2")
	s.wait(v1alpha1.DefaultSettleTime)
}

func (s *shop) revert(names string) {
	s.t.Helper()
	s.change(names, func(c *v1beta1.CanaryStatus) {
		if c.TakenRevision, c.Group.Target = c.PromotedRevision, v1beta1.TargetPromoted; c.Run != nil {
			end(c, v1beta1.OutcomeWithdrawn, "")
		}
	})
}

// reach has members ready for a step, or for their promotion at step 0.
func (s *shop) reach(names string, step int32) {
	s.t.Helper()
	s.change(names, func(c *v1beta1.CanaryStatus) {
		c.Run.Steering.Hold, c.Run.Step.Name = v1beta1.HoldGroup, v1beta1.StepShift
		if c.Run.Group.Step = max(step, c.Run.Group.Step); step == 0 {
			c.Run.Step.Name, c.Run.Group.Promotable = v1beta1.StepConfirmPromotion, true
		}
	})
}

func (s *shop) promote(names string) {
	s.t.Helper()
	s.change(names, func(c *v1beta1.CanaryStatus) {
		c.PromotedRevision, c.Group.Target = c.Run.Revision, v1beta1.TargetPromoted
		end(c, v1beta1.OutcomePromoted, "")
	})
}

func (s *shop) fail(names string) {
	s.t.Helper()
	s.change(names, func(c *v1beta1.CanaryStatus) { end(c, v1beta1.OutcomeRolledBack, "") })
}

// follow has every member carry out a RollBack, an Undo or a Retry that it has been given.
func (s *shop) follow() {
	s.t.Helper()
	for _, m := range s.group.Status.Members {
		switch m.Instruction.Action {
		case v1alpha1.ActionRollBack:
			end(s.status(m.Name), v1beta1.OutcomeRolledBack, v1beta1.ByGroup)
		case v1alpha1.ActionRetry:
			begin(s.status(m.Name), s.status(m.Name).TakenRevision)
		case v1alpha1.ActionUndo:
			s.status(m.Name).Group.LastUndo = m.Instruction.ID
			undo(s.status(m.Name), m.From)
		default:
		}
	}
	s.decide()
}

func undo(c *v1beta1.CanaryStatus, to string) {
	c.Run = &v1beta1.Run{ID: int64(len(c.History) + 1), Revision: to}
	c.PromotedRevision, c.Group.Target = to, v1beta1.TargetTaken
	end(c, v1beta1.OutcomeSkippedAnalysis, v1beta1.VerbUndo)
}

// send returns the answer to a command.
func (s *shop) send(command v1beta1.Command) v1beta1.CommandRecord {
	s.t.Helper()
	command.ID, command.By = v1beta1.LastCommandID(s.group.Status.Commands)+1, "ops"
	text, _ := json.Marshal(command) // it is plain data
	s.group.Annotations = map[string]string{v1beta1.CommandAnnotation: string(text)}
	s.decide()
	return s.group.Status.Commands[len(s.group.Status.Commands)-1]
}

func (s *shop) command(verb v1beta1.CommandVerb) {
	s.t.Helper()
	if answer := s.send(group.NewCommand(s.group, verb)); !answer.Accepted {
		s.t.Fatalf("%s was refused: %s", verb, answer.Message)
	}
}

// expect checks the phase, any hold, and each member that takes part or has an instruction.
func (s *shop) expect(want string) {
	s.t.Helper()
	status := s.group.Status
	got := string(status.Phase)
	if status.Release != nil && status.Release.Hold != "" {
		got += "(" + string(status.Release.Hold) + ")"
	}
	for _, m := range status.Members {
		if m.State != v1alpha1.MemberUnchanged {
			got += fmt.Sprintf(" %s:%s", m.Name, m.State)
		}
		if i := m.Instruction; i.Step > 0 {
			got += fmt.Sprintf("/%s%d", i.Action, i.Step)
		} else if i.Action != "" {
			got += "/" + string(i.Action)
		}
	}
	if got != want {
		s.t.Fatalf("got  %s\nwant %s\nwith the message: %s", got, want, status.Message)
	}
}

func (s *shop) expectMessage(part string) {
	s.t.Helper()
	if message := s.group.Status.Message; !strings.Contains(message, part) {
		s.t.Fatalf("the message %q lacks %q", message, part)
	}
}

// expectCondition checks the conditions that are true.
func (s *shop) expectCondition(want v1beta1.ConditionType) {
	s.t.Helper()
	var got []string
	for _, c := range s.group.Status.Conditions {
		if c.Status == metav1.ConditionTrue {
			got = append(got, c.Type)
		}
	}
	assert.Equal(s.t, "the true conditions", got, []string{string(want)})
}

func (s *shop) alerts() (messages []string) {
	for _, a := range s.group.Status.Alerts {
		messages = append(messages, a.Message)
	}
	return messages
}

// failedAtWeb returns a group in which api was promoted and then undone for web, and mail never started.
func failedAtWeb(t *testing.T) *shop {
	t.Helper()
	s := newShop(t, "api", "web worker", "mail")
	s.release("api web worker mail")
	s.promote("api")
	s.fail("web")
	s.follow()
	s.follow()
	s.expect("Failed api:Undone web:Failed worker:RolledBack mail:RolledBack")
	return s
}
