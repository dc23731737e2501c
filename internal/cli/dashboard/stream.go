package dashboard

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/haldane-cd/haldane/internal/cli/view"
)

// minFrameInterval is the least time between two frames, so that a burst of changes is drawn once.
const minFrameInterval = 100 * time.Millisecond

// frame is one line of a stream. It has one of List, Release and Group, or none while the cache is loading.
type frame struct {
	Session session `json:"session"`
	// WatchError is why the page may be out of date.
	WatchError string       `json:"trouble,omitempty"`
	List       *listChanges `json:"list,omitempty"`
	Release    *release     `json:"release,omitempty"`
	Group      *groupPage   `json:"group,omitempty"`
	// Missing is true if there is no Canary or group of the name asked for.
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
// It is not an event stream, since EventSource cannot send the key. With a poll of 0, only changes to the cache call
// fill.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, poll time.Duration, fill func(cacheState, *frame)) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	o, ticks := s.options, time.Tick(poll)
	var last []byte
	for {
		state := s.store.snapshot()
		next := frame{Session: session{o.Context, s.user, o.Namespace, o.Selector, o.ReadOnly}}
		if state.canaryWatch.err != "" {
			next.WatchError = "Canaries cannot be watched: " + state.canaryWatch.err
		}
		if state.canaryWatch.synced {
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
		paced := time.After(minFrameInterval)
		select {
		case <-r.Context().Done():
			return
		case <-state.outdated:
		case <-ticks:
		}
		<-paced
	}
}

// listChanges is how the list differs from the frame before. The first frame of a stream has every row.
type listChanges struct {
	Rows   []row      `json:"rows,omitempty"`
	Groups []groupRow `json:"groups,omitempty"`
	// Gone holds "<namespace>/<name>", or "<namespace>/group/<name>".
	Gone []string `json:"gone,omitempty"`
}

type row struct {
	view.Summary
	Badge badge `json:"standing"`
}

func (s *Server) streamList(w http.ResponseWriter, r *http.Request) {
	var sent cacheState
	s.stream(w, r, 0, func(state cacheState, f *frame) { f.List, sent = changesSince(sent, state), state })
}

func changesSince(sent, now cacheState) *listChanges {
	changes := &listChanges{}
	for name, c := range now.canaries {
		if sent.canaries[name] != c {
			changes.Rows = append(changes.Rows, row{view.Summarize(c, time.Now()), badgeOf(c)})
		}
	}
	for name := range sent.canaries {
		if now.canaries[name] == nil {
			changes.Gone = append(changes.Gone, name.String())
		}
	}
	for name, g := range now.groups {
		if sent.groups[name] != g {
			changes.Groups = append(changes.Groups, groupRowOf(g))
		}
	}
	for name := range sent.groups {
		if now.groups[name] == nil {
			changes.Gone = append(changes.Gone, groupID(name))
		}
	}
	return changes
}
