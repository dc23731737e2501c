// Package webhook calls one hook. Which hooks are called when, and what a
// failure means, is for the caller to decide.
package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const (
	defaultTimeout = 10 * time.Second
	// maxPause keeps one reply from stalling a release for hours.
	maxPause = 5 * time.Minute
)

// Payload is the JSON body that a hook receives.
type Payload struct {
	Name      string              `json:"name"`
	Namespace string              `json:"namespace"`
	Phase     v1beta1.CanaryPhase `json:"phase"`
	Checksum  string              `json:"checksum"`
	Revision  string              `json:"revision,omitempty"`
	Images    []string            `json:"images,omitempty"`
	Metadata  map[string]string   `json:"metadata,omitempty"`
}

// Client calls hooks. It is safe for concurrent use.
type Client struct {
	clients *httpclient.Clients
	// after times the pause between attempts.
	after func(time.Duration) <-chan time.Time
}

// NewClient returns a client that waits in real time.
func NewClient(clients *httpclient.Clients) *Client {
	return &Client{clients: clients, after: time.After}
}

// Call posts p to the hook, with the hook's own metadata wherever p has no such key,
// and returns nil once an attempt is answered with any 2xx. The header may be nil.
//
// When ctx ends, Call returns ctx.Err() at once. Any other error is one short line, fit
// for an Event: it never holds a header's value, or the URL's path, query or user info.
func (c *Client) Call(ctx context.Context, hook v1beta1.CanaryWebhook, p Payload, header http.Header) error {
	address, err := httpclient.ParseURL(hook.URL)
	if err != nil {
		return fmt.Errorf("the hook's url is %w", err)
	}
	client, err := c.clients.For(httpclient.Route{Address: hook.URL, SkipVerify: hook.DisableTLS})
	if err != nil {
		return err
	}
	metadata := map[string]string{}
	maps.Copy(metadata, hook.Metadata)
	maps.Copy(metadata, p.Metadata)
	p.Metadata = metadata
	body, _ := json.Marshal(p) // It holds only strings.
	return httpclient.Post{
		Client: client, URL: address, Header: header, Body: body,
		Timeout: cmp.Or(hook.Timeout.Or(0), defaultTimeout), Retries: int(hook.Retries), MaxPause: maxPause,
		After: c.after,
	}.Send(ctx)
}

// DescribeReply describes an error from Call: by the status code and the start of the body, or by why there was no
// reply. It holds no more secrets than the error does. broken is false if the hook meant to say no.
func DescribeReply(err error) (reply string, broken bool) {
	failure, ok := errors.AsType[*httpclient.Failure](err)
	if !ok || failure.Status == 0 {
		return err.Error(), true
	}
	if reply = fmt.Sprintf("status %d", failure.Status); failure.Body != "" {
		reply += ": " + failure.Body
	}
	return reply, !slices.Contains(rejections, failure.Status)
}

// rejections are the codes that are about the state of the release, and not about the request or the server.
// The load tester's gates answer 403.
var rejections = []int{
	http.StatusForbidden, http.StatusConflict, http.StatusPreconditionFailed, http.StatusExpectationFailed,
	http.StatusLocked, http.StatusFailedDependency, http.StatusTooEarly, http.StatusPreconditionRequired,
}
