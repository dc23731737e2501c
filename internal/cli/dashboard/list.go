package dashboard

import (
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/view"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

// listChanges is how the list differs from the frame before. The first frame of a stream has every row.
type listChanges struct {
	Rows []row `json:"rows,omitempty"`
	// Gone holds "<namespace>/<name>".
	Gone []string `json:"gone,omitempty"`
}

type row struct {
	view.Summary
	Standing standing `json:"standing"`
}

func (s *Server) streamList(w http.ResponseWriter, r *http.Request) {
	var sent map[types.NamespacedName]*v1beta1.Canary
	s.stream(w, r, 0, func(state fleetState, f *frame) {
		f.List, sent = changesSince(sent, state.canaries), state.canaries
	})
}

func changesSince(sent, now map[types.NamespacedName]*v1beta1.Canary) *listChanges {
	changes := &listChanges{}
	for name, c := range now {
		if sent[name] != c {
			changes.Rows = append(changes.Rows, row{view.Summarize(c, time.Now()), standingOf(c)})
		}
	}
	for name := range sent {
		if now[name] == nil {
			changes.Gone = append(changes.Gone, name.String())
		}
	}
	return changes
}
