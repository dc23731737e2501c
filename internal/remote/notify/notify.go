// Package notify posts alerts to chat services. What is announced, and to whom, is for the caller to decide.
//
// To add a format, write one file, add one line to formats, and run the tests with -update.
package notify

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var formats = map[string]format{
	"discord": {body: discordBody, address: discordAddress, pause: discordPause},
	"gchat":   {body: gchatBody, limits: gchatLimits},
	"msteams": {body: teamsBody, inspect: teamsInspect, limits: teamsLimits},
	"rocket":  {body: rocketBody, inspect: rocketInspect, limits: rocketLimits, pause: rocketPause},
	"slack":   {body: slackBody, inspect: slackInspect, limits: slackLimits, bearer: true},
}

// format is how one service is spoken to. Only body is required.
type format struct {
	// body returns the value to send as JSON. It takes the message's text only through escapeMessage.
	body func(Destination, Message) any
	// address adjusts the URL to post to.
	address func(*url.URL)
	// inspect finds a failure that the service reports with a 2xx status.
	inspect func(reply []byte) *httpclient.Failure
	// limits are those that the service documents for one address.
	limits []rateLimit
	// pause finds a wait that a reply asks for by other means than Retry-After. Only a failure has a body.
	pause func(header http.Header, body string) time.Duration
	// bearer says that the service takes the destination's token.
	bearer bool
}

// Message is one alert. All of it is shown as plain text, whatever it holds.
type Message struct {
	Canary, Namespace string
	Severity          v1beta1.AlertSeverity
	Text              string
	// Time is when it happened. It is shown if the alert is late.
	Time time.Time
	// Fields are shown in order. One with an empty name or value is left out.
	Fields []Field
}

// Field is one detail of an alert.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func bySeverity[T any](severity v1beta1.AlertSeverity, info, warn, failure T) T {
	switch severity {
	case v1beta1.SeverityError:
		return failure
	case v1beta1.SeverityWarn:
		return warn
	default:
		return info
	}
}

// color is 0xRRGGBB: green, amber or red.
func color(severity v1beta1.AlertSeverity) int {
	return bySeverity(severity, 0x2E8B57, 0xD98E04, 0xD62F2F)
}

func hexColor(severity v1beta1.AlertSeverity) string {
	return fmt.Sprintf("#%06X", color(severity))
}

const defaultUsername = "flagger"

// Destination is where alerts go. Address, Token and Proxy are secrets.
type Destination struct{ Type, Address, Token, Proxy, Channel, Username string }

// String names the service and its host, so that printing a Destination gives no secret away.
func (d Destination) String() string {
	address, err := httpclient.ParseURL(d.Address)
	if err != nil {
		return d.Type
	}
	return d.Type + " at " + address.Host
}

// Resolve checks an AlertProvider and fills in its defaults. secret is the data of its
// secretRef, and is ignored when it has none. The error holds no URL or token.
func Resolve(spec v1beta1.AlertProviderSpec, secret map[string][]byte) (Destination, error) {
	d := Destination{
		Type: spec.Type, Address: spec.Address, Proxy: spec.Proxy,
		Channel: spec.Channel, Username: cmp.Or(spec.Username, defaultUsername),
	}
	if spec.SecretRef != nil {
		// spec.address is no fallback, or any Secret's token could be sent to a server of the author's choice.
		d.Address, d.Token = strings.TrimSpace(string(secret["address"])), strings.TrimSpace(string(secret["token"]))
		if d.Address == "" {
			return Destination{}, fmt.Errorf("the Secret %s has no key address: put the webhook's URL there",
				spec.SecretRef.Name)
		}
	}
	if err := d.Validate(); err != nil {
		return Destination{}, err
	}
	return d, nil
}

// Validate finds what is wrong with a destination without sending to it.
func (d Destination) Validate() error {
	if _, ok := formats[d.Type]; !ok {
		supported := strings.Join(slices.Sorted(maps.Keys(formats)), ", ")
		return fmt.Errorf("type %q is not supported: use one of %s", d.Type, supported)
	}
	if d.Address == "" {
		return errors.New("there is no address: set address, or secretRef")
	}
	if _, err := httpclient.ParseURL(d.Address); err != nil {
		return fmt.Errorf("the address is %w", err)
	}
	if _, err := httpclient.ParseProxy(d.Proxy); err != nil && d.Proxy != "" {
		return fmt.Errorf("the proxy is %w", err)
	}
	if strings.ContainsFunc(d.Token, unicode.IsControl) {
		return errors.New("the token has a line break or control character: make it one line")
	}
	return nil
}
