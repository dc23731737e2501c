package notify

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// Teams gets an Adaptive Card of at most 28 KB, for a Workflows webhook. The text is in TextRuns,
// which have no Markdown. TextBlock and FactSet have it, with no way to escape it.
//
// https://learn.microsoft.com/en-us/microsoftteams/platform/webhooks-and-connectors/how-to/add-incoming-webhook
// https://learn.microsoft.com/en-us/adaptive-cards/schema-explorer/text-run
type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string    `json:"contentType"`
	Content     teamsCard `json:"content"`
}

type teamsCard struct {
	Schema  string       `json:"$schema"`
	Type    string       `json:"type"`
	Version string       `json:"version"`
	Body    []teamsBlock `json:"body"`
}

type teamsBlock struct {
	Type    string     `json:"type"`
	Inlines []teamsRun `json:"inlines"`
}

type teamsRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Color  string `json:"color,omitempty"`
}

// teamsFunctions breaks up the two functions that a card would expand in its text.
var teamsFunctions = strings.NewReplacer("{{DATE", "{{"+zeroWidthSpace+"DATE", "{{TIME", "{{"+zeroWidthSpace+"TIME")

func teamsBody(_ Destination, m Message) any {
	run := func(text, weight, color string) teamsRun {
		return teamsRun{Type: "TextRun", Text: teamsFunctions.Replace(text), Weight: weight, Color: color}
	}
	line := func(runs ...teamsRun) teamsBlock { return teamsBlock{Type: "RichTextBlock", Inlines: runs} }

	f := escapeMessage(m, nil)
	body := []teamsBlock{
		line(run(f.title, "bolder", bySeverity(m.Severity, "good", "warning", "attention"))), line(run(f.text, "", "")),
	}
	for _, field := range f.fields {
		body = append(body, line(run(field.Name+": ", "bolder", ""), run(field.Value, "", "")))
	}
	return teamsMessage{Type: "message", Attachments: []teamsAttachment{{
		ContentType: "application/vnd.microsoft.card.adaptive",
		Content: teamsCard{
			Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2",
			Body: body,
		},
	}}}
}

// The old connectors also have limits for the hour and the day. Those are left to their replies, as Workflows differ.
//
// https://learn.microsoft.com/en-us/microsoftteams/platform/webhooks-and-connectors/how-to/connectors-using
var teamsLimits = []rateLimit{{4, time.Second}, {60, 30 * time.Second}}

var teamsError = regexp.MustCompile(`Microsoft Teams endpoint returned HTTP error (\d{3})`)

// teamsInspect is for the old connectors, which answer 200 and put the real status in the body.
func teamsInspect(reply []byte) *httpclient.Failure {
	match := teamsError.FindSubmatch(reply)
	if match == nil {
		return nil
	}
	status, _ := strconv.Atoi(string(match[1])) // It is three digits.
	transient := status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	reason := "the message was refused: " + string(match[0])
	return &httpclient.Failure{Reason: reason, Status: status, Transient: transient}
}
