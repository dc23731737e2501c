package dashboard

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// pace is the least time between two frames, so that a burst of changes is drawn once.
const pace = 100 * time.Millisecond

// frame is one line of a stream. It has one of List and Release, or neither while the fleet is loading.
type frame struct {
	Session session `json:"session"`
	// Trouble is why the page may be out of date.
	Trouble string       `json:"trouble,omitempty"`
	List    *listChanges `json:"list,omitempty"`
	Release *release     `json:"release,omitempty"`
	// Missing is true if there is no Canary of the name asked for.
	Missing bool `json:"missing,omitempty"`
}

// session says where the page is looking, and as whom.
type session struct {
	Context   string `json:"context"`
	User      string `json:"user"`
	Namespace string `json:"namespace,omitempty"`
	Selector  string `json:"selector,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

// stream sends a line of JSON whenever fill makes a frame that differs from the last, until the page leaves.
// It is not an event stream, since EventSource cannot send the key. With a poll of 0, only changes to the fleet call fill.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, poll time.Duration, fill func(fleetState, *frame)) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	o, ticks := s.options, time.Tick(poll)
	var last []byte
	for {
		state := s.fleet.snapshot()
		next := frame{Trouble: state.trouble, Session: session{o.Context, s.user, o.Namespace, o.Selector, o.ReadOnly}}
		if state.synced {
			fill(state, &next)
		}
		line, err := json.Marshal(next)
		if err != nil {
			return
		}
		if !bytes.Equal(line, last) {
			if _, err := w.Write(append(line, '\n')); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			last = line
		}
		if !awaitChange(r.Context(), state, ticks) {
			return
		}
	}
}

func awaitChange(ctx context.Context, state fleetState, ticks <-chan time.Time) bool {
	paced := time.After(pace)
	select {
	case <-ctx.Done():
		return false
	case <-state.outdated:
	case <-ticks:
	}
	<-paced
	return true
}
