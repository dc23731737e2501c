package provider

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

const (
	queryTimeout  = 5 * time.Second
	maxReplyBytes = 4 << 20
)

var errTooLarge = fmt.Errorf("the reply is larger than %d MiB: aggregate the query to fewer series", maxReplyBytes>>20)

// reply is a provider's whole answer, whatever its status.
type reply struct {
	status int
	body   []byte
	// bearer is the token that was sent, which a transport may have added.
	bearer string
}

// fetch sends req within the limits of time and size that every provider shares.
func fetch(client *http.Client, req *http.Request, secrets httpclient.Secrets) (reply, error) {
	ctx, cancel := httpclient.WithLimit(req.Context(), req.URL.Host, queryTimeout)
	defer cancel()
	return receive(client, req.WithContext(ctx), secrets, io.ReadAll)
}

// receive sends req, whose context limits the time, and has read take in the body within the limit of size.
func receive(client *http.Client, req *http.Request, secrets httpclient.Secrets, read func(io.Reader) ([]byte, error)) (reply, error) {
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, errors.New(secrets.Quote(httpclient.Cause(err).Error()))
	}
	defer func() { _ = resp.Body.Close() }()

	body, err := read(io.LimitReader(resp.Body, maxReplyBytes+1))
	if err != nil {
		return reply{}, fmt.Errorf("the reply was cut short: %s", secrets.Quote(err.Error()))
	}
	if len(body) > maxReplyBytes {
		return reply{}, errTooLarge
	}
	answer := reply{status: resp.StatusCode, body: body}
	if resp.Request != nil {
		_, answer.bearer, _ = strings.Cut(resp.Request.Header.Get("Authorization"), "Bearer ")
	}
	return answer, nil
}
