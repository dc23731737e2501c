package scaler

import (
	"fmt"
	"testing"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

func TestFlaggersQueryIsKeptUntilItsSourceChanges(t *testing.T) {
	const source, ours, corrupted = `web_hits{app="web"}`, `web_hits{app="web-primary"}`,
		`web-primary_hits{app="web-primary"}`
	triggers := func(name, query string) string {
		return fmt.Sprintf("triggers: [{type: prometheus, name: %s, metadata: {query: %q}}]", name, query)
	}
	// next applies the copy that follows live, and checks its query.
	next := func(t *testing.T, live *Scaler, query, ref, want, wantProblems string) *Scaler {
		t.Helper()
		p := newPair(t, keda{}, triggers("hits", query), ref)
		p.Live = live
		u, problems := p.Copy(0)
		if got := queryOf(fields.Items(fields.Map(u.Object, "spec"), "triggers")[0]); got != want ||
			reasons(problems) != wantProblems {
			t.Errorf("got %s with problems %q, want %s with %q", got, reasons(problems), want, wantProblems)
		}
		return scaledObjects.Trim(u)
	}
	flaggers := func(name, query string) *Scaler { return newPair(t, keda{}, triggers(name, query), "").Source }

	t.Run("across passes", func(t *testing.T) {
		live := next(t, flaggers("hits", corrupted), source, "", corrupted, "ScalerQueryKept")
		live = next(t, live, source, "", corrupted, "ScalerQueryKept")
		live = next(t, live, "2 * "+source, "", "2 * "+ours, "")
		next(t, live, source, "", ours, "")
	})
	t.Run("not against an override", func(t *testing.T) {
		live := next(t, flaggers("hits", corrupted), source, "", corrupted, "ScalerQueryKept")
		for _, live := range []*Scaler{live, flaggers("hits", corrupted)} {
			next(t, live, source, fmt.Sprintf("primaryScalerQueries: {hits: %q}", ours), ours, "")
		}
	})
	t.Run("not if it agrees", func(t *testing.T) { next(t, flaggers("hits", ours), source, "", ours, "") })
	t.Run("not from another trigger",
		func(t *testing.T) { next(t, flaggers("other", corrupted), source, "", ours, "") })
}
