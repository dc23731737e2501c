package notify

import (
	"encoding/json"
	"net/http"
	"regexp"
	"time"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// Rocket.Chat gets one attachment for the message and one for each field, since its web client
// reads an attachment's own fields as Markdown whatever mrkdwn_in says.
//
// https://developer.rocket.chat/apidocs/post-message
// https://github.com/RocketChat/Rocket.Chat: processWebhookMessage.ts and DefaultAttachment.tsx
type rocketMessage struct {
	// Channel makes a webhook answer 400, unless it has been allowed to override its own.
	Channel     string             `json:"channel,omitempty"`
	Alias       string             `json:"alias,omitempty"`
	Emoji       string             `json:"emoji"`
	ParseURLs   bool               `json:"parseUrls"`
	Attachments []rocketAttachment `json:"attachments"`
}

type rocketAttachment struct {
	Color      string   `json:"color"`
	AuthorName string   `json:"author_name"`
	Text       string   `json:"text"`
	MarkdownIn []string `json:"mrkdwn_in"`
}

// rocketLinks keeps links and mentions from forming in a client that ignores mrkdwn_in.
var rocketLinks = escaping{']': "]" + zeroWidthSpace, '<': "<" + zeroWidthSpace, '@': "@" + zeroWidthSpace}

func rocketBody(d Destination, m Message) any {
	f := escapeMessage(m, rocketLinks)
	message := rocketMessage{Channel: d.Channel, Alias: d.Username, Emoji: ":rocket:"}
	for _, part := range append([]Field{{f.title, f.text}}, f.fields...) {
		message.Attachments = append(message.Attachments, rocketAttachment{
			Color: hexColor(m.Severity), AuthorName: part.Name, Text: part.Value,
			MarkdownIn: []string{"pretext"}, // There is none. Without a list, text is Markdown.
		})
	}
	return message
}

func rocketInspect(reply []byte) *httpclient.Failure {
	verdict := struct {
		Success bool   `json:"success"`
		Error   string `json:"error"`
	}{Success: true}
	_ = json.Unmarshal(reply, &verdict) // Any other reply leaves the status to stand.
	if verdict.Success {
		return nil
	}
	return &httpclient.Failure{Reason: "the message was refused: " + verdict.Error}
}

// rocketLimits is the server's default for each route of its API, in apps/meteor/server/settings/rate.ts.
var rocketLimits = []rateLimit{{10, time.Minute}}

var rocketWait = regexp.MustCompile(`You must wait (\d+) seconds`)

// rocketPause reads the refusal's text. The header X-RateLimit-Reset says the same, but by the server's clock.
func rocketPause(_ http.Header, body string) time.Duration {
	if match := rocketWait.FindStringSubmatch(body); match != nil {
		return parseSeconds(match[1])
	}
	return 0
}
