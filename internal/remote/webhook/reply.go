package webhook

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// Reply describes an error from Call: by the status code and the start of the body, or by why there was no reply.
// It holds no more secrets than the error does. broken is false if the hook meant to say no.
func Reply(err error) (reply string, broken bool) {
	failure, ok := errors.AsType[*httpclient.Failure](err)
	if !ok || failure.Status == 0 {
		return err.Error(), true
	}
	if reply = fmt.Sprintf("status %d", failure.Status); failure.Body != "" {
		reply += ": " + failure.Body
	}
	return reply, !saysNo(failure.Status)
}

// saysNo is true of the codes that are about the state of the release, and not about the request or the server.
// The load tester's gates answer 403.
func saysNo(status int) bool {
	switch status {
	case http.StatusForbidden, http.StatusConflict, http.StatusPreconditionFailed, http.StatusExpectationFailed,
		http.StatusLocked, http.StatusFailedDependency, http.StatusTooEarly, http.StatusPreconditionRequired:
		return true
	default:
		return false
	}
}
