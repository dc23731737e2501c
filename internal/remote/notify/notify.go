// Package notify posts alerts to chat services. What is announced, and to whom, is for the caller to decide.
//
// To add a format, write one file, add one line to formats, and run the tests with -update.
package notify

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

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
	// body returns the value to send as JSON. It takes the message's text only through fit.
	body func(Destination, Message) any
	// address adjusts the URL to post to.
	address func(*url.URL)
	// inspect finds a failure that the service reports with a 2xx status.
	inspect func(reply []byte) *httpclient.Failure
	// limits are those that the service documents for one address.
	limits []limit
	// pause finds a wait that a reply asks for by other means than Retry-After. Only a failure has a body.
	pause func(header http.Header, body string) time.Duration
	// bearer says that the service takes the destination's token.
	bearer bool
}

func lookUp(name string) (format, error) {
	f, ok := formats[name]
	if !ok {
		return f, fmt.Errorf("type %q is not supported: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(formats)), ", "))
	}
	return f, nil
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
type Field struct{ Name, Value string }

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
