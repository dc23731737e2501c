package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/core/group"
	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	answerTimeout = 30 * time.Second
	commandLimit  = 8 << 10
	readOnly      = "the dashboard was started with --read-only"
)

func (s *Server) sendCommand(w http.ResponseWriter, r *http.Request) {
	request, ok := s.readCommand(w, r)
	switch c := s.store.snapshot().canaries[nameIn(r)]; {
	case !ok:
	case c == nil:
		http.Error(w, fmt.Sprintf("this dashboard shows no Canary %s", nameIn(r)), http.StatusNotFound)
	default:
		forward(w, r, request, rollout.Refusal(c, request), s.sender.Send)
	}
}

func (s *Server) sendGroupCommand(w http.ResponseWriter, r *http.Request) {
	request, ok := s.readCommand(w, r)
	switch g := s.store.snapshot().groups[nameIn(r)]; {
	case !ok:
	case g == nil:
		http.Error(w, fmt.Sprintf("this dashboard shows no CanaryGroup %s", nameIn(r)), http.StatusNotFound)
	default:
		forward(w, r, request, group.Refusal(g, request), s.sender.SendToGroup)
	}
}

// readCommand takes one of a page's Commands as the page was given it, or else answers with an error. The command
// keeps the run and revision that it names, so it acts on what the user saw or on nothing.
func (s *Server) readCommand(w http.ResponseWriter, r *http.Request) (_ v1beta1.Command, ok bool) {
	if s.options.ReadOnly {
		http.Error(w, readOnly, http.StatusForbidden)
		return v1beta1.Command{}, false
	}
	request, err := decodeCommand(w, r)
	if err != nil {
		http.Error(w, "not a command: "+err.Error(), http.StatusBadRequest)
	}
	return request, err == nil
}

// forward sends a command unless there is a refusal, and answers with its record.
func forward(
	w http.ResponseWriter, r *http.Request, request v1beta1.Command, refusal string,
	send func(context.Context, types.NamespacedName, v1beta1.Command) (v1beta1.CommandRecord, error),
) {
	if refusal != "" {
		writeError(w, &command.RefusedError{Verb: request.Verb, Reason: refusal})
		return
	}
	// An abort must not be lost because its tab was closed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), answerTimeout)
	defer cancel()
	answer, err := send(ctx, nameIn(r), request)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // only a page that has left can fail this
}

func decodeCommand(w http.ResponseWriter, r *http.Request) (request v1beta1.Command, _ error) {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, commandLimit))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, err
	}
	if !slices.Contains(rollout.Verbs, request.Verb) {
		return request, fmt.Errorf("its verb is %q, and must be one of %v", request.Verb, rollout.Verbs)
	}
	return request, nil
}

// writeError sends an error with a fitting status. That is never 401, which tells the page that its own key is wrong.
func writeError(w http.ResponseWriter, err error) {
	code := http.StatusBadGateway
	switch {
	case errors.As(err, new(*command.RefusedError)), errors.Is(err, command.ErrLost):
		code = http.StatusConflict
	case apierrors.IsForbidden(err):
		code = http.StatusForbidden
	case errors.Is(err, context.DeadlineExceeded):
		code = http.StatusGatewayTimeout
	}
	http.Error(w, err.Error(), code)
}
