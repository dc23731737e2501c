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

	"github.com/haldane-cd/haldane/internal/core/rollout"
	"github.com/haldane-cd/haldane/internal/resource/command"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	answerTimeout = 30 * time.Second
	commandLimit  = 8 << 10
	readOnly      = "the dashboard was started with --read-only"
)

// sendCommand takes one of a release's Commands as the page was given it, and answers with its record. The command
// keeps the run and revision that it names, so it acts on what the user saw or on nothing.
func (s *Server) sendCommand(w http.ResponseWriter, r *http.Request) {
	if s.options.ReadOnly {
		http.Error(w, readOnly, http.StatusForbidden)
		return
	}
	request, err := decodeCommand(w, r)
	if err != nil {
		http.Error(w, "not a command: "+err.Error(), http.StatusBadRequest)
		return
	}
	c := s.store.snapshot().canaries[nameIn(r)]
	if c == nil {
		http.Error(w, fmt.Sprintf("this dashboard shows no Canary %s", nameIn(r)), http.StatusNotFound)
		return
	}
	if reason := rollout.Refusal(c, request); reason != "" {
		writeError(w, &command.RefusedError{Verb: request.Verb, Reason: reason})
		return
	}
	// An abort must not be lost because its tab was closed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), answerTimeout)
	defer cancel()
	answer, err := s.sender.Send(ctx, nameIn(r), request)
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
