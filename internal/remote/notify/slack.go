package notify

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// Slack gets a rich text block, where mentions, links and styles are elements of their own and
// so cannot be written in text. Attachments, which alone have a colour, are a legacy feature.
//
// https://docs.slack.dev/reference/block-kit/block-elements/rich-text-section-element
// https://api.slack.com/methods/chat.postMessage
type slackMessage struct {
	Channel     string         `json:"channel,omitempty"`
	Username    string         `json:"username,omitempty"`
	IconEmoji   string         `json:"icon_emoji"`
	Text        string         `json:"text"`
	Markdown    bool           `json:"mrkdwn"`
	UnfurlLinks bool           `json:"unfurl_links"`
	UnfurlMedia bool           `json:"unfurl_media"`
	Blocks      []slackElement `json:"blocks"`
}

type slackElement struct {
	Type     string         `json:"type"`
	Text     string         `json:"text,omitempty"`
	Style    slackStyle     `json:"style,omitzero"`
	Elements []slackElement `json:"elements,omitempty"`
}

type slackStyle struct {
	Bold bool `json:"bold"`
}

// slackSummary is for the one field that Slack does parse. Look-alike servers act on a bare @name.
var slackSummary = escaping{
	'&': "&amp;", '<': "&lt;", '>': "&gt;", '@': "@" + zeroWidthSpace, ']': "]" + zeroWidthSpace,
}

func slackBody(d Destination, m Message) any {
	f := escapeMessage(m, nil)
	var runs []slackElement
	add := func(bold, plain string) {
		runs = append(runs, slackElement{Type: "text", Text: bold, Style: slackStyle{Bold: true}},
			slackElement{Type: "text", Text: plain})
	}
	add(bySeverity(m.Severity, "🟢 ", "🟠 ", "🔴 ")+f.title, "\n"+f.text)
	for _, field := range f.fields {
		add("\n"+field.Name+": ", field.Value)
	}
	return slackMessage{
		Channel: cmp.Or(d.Channel, "general"), Username: d.Username, IconEmoji: ":rocket:",
		Text: summary(m, slackSummary),
		Blocks: []slackElement{
			{Type: "rich_text", Elements: []slackElement{{Type: "rich_text_section", Elements: runs}}},
		},
	}
}

// https://docs.slack.dev/apis/web-api/rate-limits
var slackLimits = []rateLimit{{1, time.Second}}

var slackTransient = []string{"fatal_error", "internal_error", "request_timeout", "service_unavailable"}

// slackInspect reads the Web API's verdict. An incoming webhook answers in plain text, and fails by status.
func slackInspect(reply []byte) *httpclient.Failure {
	verdict := struct {
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}{OK: true}
	_ = json.Unmarshal(reply, &verdict) // Any other reply leaves the status to stand.
	if verdict.OK {
		return nil
	}
	failure := &httpclient.Failure{Reason: "the message was refused: " + verdict.Error}
	if verdict.Error == "rate_limited" || verdict.Error == "ratelimited" {
		failure.Status = http.StatusTooManyRequests
	}
	failure.Transient = isRateLimited(failure) || slices.Contains(slackTransient, verdict.Error)
	return failure
}
