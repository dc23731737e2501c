package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/pkg/apis/haldane/v1alpha1"
)

// groupHistory is what `history group/NAME` prints. Each list is newest first.
type groupHistory struct {
	Releases []view.GroupRelease     `json:"releases"`
	Commands []v1beta1.CommandRecord `json:"commands"`
}

func (e *env) printGroupHistory(g *v1alpha1.CanaryGroup) error {
	h := groupHistory{
		Releases: append([]view.GroupRelease{}, view.GroupHistory(g)...),
		Commands: append([]v1beta1.CommandRecord{}, g.Status.Commands...),
	}
	slices.Reverse(h.Commands)
	return e.print(h, func() {
		releases := [][]cell{cells("No release yet.")}
		if len(h.Releases) > 0 {
			releases = releaseRows(h.Releases)
		}
		e.printf("%s", e.tables(releases, answerRows("RELEASE", h.Commands)))
	})
}

func releaseRows(releases []view.GroupRelease) [][]cell {
	rows := [][]cell{cells("RELEASE", "STARTED", "VERSION", "OUTCOME", "MEMBERS", "REASON")}
	for _, r := range releases {
		outcome := cell{cmp.Or(string(r.Outcome), "Running"), map[v1alpha1.Outcome]colour{
			"": cyan, v1alpha1.OutcomePromoted: green, v1alpha1.OutcomeRolledBack: red, v1alpha1.OutcomeStopped: red,
		}[r.Outcome]}
		var members []string
		for _, m := range r.Members {
			if m.State == v1alpha1.MemberPromoted && r.Outcome == v1alpha1.OutcomePromoted {
				members = append(members, m.Name)
			} else {
				members = append(members, fmt.Sprintf("%s (%s)", m.Name, m.State))
			}
		}
		rows = append(rows, append(cells(fmt.Sprint(r.ID), ago(r.StartedAt.Time), cmp.Or(r.Version, "-")),
			outcome, cell{text: cmp.Or(strings.Join(members, ", "), "-")}, cell{text: r.Reason}))
	}
	return rows
}
