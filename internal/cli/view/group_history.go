package view

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// GroupRelease is one attempt to release a group's changed members, with the commands that it was sent.
type GroupRelease struct {
	ID int64 `json:"id"`
	// Outcome and EndedAt are empty for the release under way.
	Outcome   v1alpha1.Outcome        `json:"outcome,omitempty"`
	Reason    string                  `json:"reason"`
	Version   string                  `json:"version,omitempty"`
	Members   []v1alpha1.MemberRecord `json:"members,omitempty"`
	StartedAt metav1.Time             `json:"startedAt"`
	EndedAt   *metav1.Time            `json:"endedAt,omitempty"`
	// Commands includes those that were refused, oldest first.
	Commands []v1beta1.CommandRecord `json:"commands,omitempty"`
}

// GroupHistory returns the releases that a group remembers, newest first.
func GroupHistory(g *v1alpha1.CanaryGroup) (releases []GroupRelease) {
	s := &g.Status
	if s.Release.Active() {
		current := GroupRelease{ID: s.Release.ID, Reason: s.Message, StartedAt: s.Release.StartedAt}
		for _, m := range s.Members {
			if m.State != v1alpha1.MemberUnchanged {
				current.Members = append(current.Members,
					v1alpha1.MemberRecord{Name: m.Name, Revision: m.Revision, State: m.State})
			}
		}
		releases = append(releases, current)
	}
	for _, r := range slices.Backward(s.History) {
		// One that is being taken back after it had succeeded still has its record.
		if len(releases) == 0 || releases[len(releases)-1].ID != r.ID {
			releases = append(releases, GroupRelease{
				ID: r.ID, Outcome: r.Outcome, Reason: r.Reason, Version: r.Version, Members: r.Members,
				StartedAt: r.StartedAt, EndedAt: &r.EndedAt,
			})
		}
	}
	for i := range releases {
		for _, record := range s.Commands {
			if cmp.Or(record.ActedOn, record.Run) == releases[i].ID {
				releases[i].Commands = append(releases[i].Commands, record)
			}
		}
	}
	return releases
}
