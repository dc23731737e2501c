package notify

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Discord gets an embed in its own format, as its Slack-compatible route cannot turn mentions off.
//
// https://github.com/discord/discord-api-docs: developers/resources/webhook.mdx (Execute Webhook)
// and developers/resources/message.mdx (Embed Limits, Allowed Mentions Object)
type discordMessage struct {
	Username        string              `json:"username,omitempty"`
	AllowedMentions map[string][]string `json:"allowed_mentions"`
	Embeds          []discordEmbed      `json:"embeds"`
}

type discordEmbed struct {
	Title       string  `json:"title"`
	Description string  `json:"description"`
	Color       int     `json:"color"`
	Fields      []Field `json:"fields,omitempty"`
}

const maxDiscordUsername = 80

// discordMarkdown includes the colon and the dot, which make links, emoji and numbered lists.
var discordMarkdown = func() escaping {
	e := escaping{}
	for _, r := range "\\*_~`|<>[]#-@:." {
		e[r] = `\` + string(r)
	}
	return e
}()

func discordBody(d Destination, m Message) any {
	f := escapeMessage(m, discordMarkdown)
	embed := discordEmbed{Title: f.title, Description: f.text, Color: color(m.Severity), Fields: f.fields}
	username := escaping(nil).clip(d.Username, maxDiscordUsername)
	if lower := strings.ToLower(username); strings.Contains(lower, "discord") || strings.Contains(lower, "clyde") {
		username = "" // Discord forbids such names. The webhook's own is better than no alert.
	}
	noMentions := map[string][]string{"parse": {}}
	return discordMessage{Username: username, AllowedMentions: noMentions, Embeds: []discordEmbed{embed}}
}

// discordAddress also takes a URL that was set up for the Slack-compatible route.
// Without wait, Discord reports success before it has saved the message.
func discordAddress(u *url.URL) {
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/slack")
	query := u.Query()
	query.Set("wait", "true")
	u.RawQuery = query.Encode()
}

// discordPause reads the wait from a reply. Discord asks clients not to assume fixed limits, and every reply says what
// is left. See developers/topics/rate-limits.mdx in https://github.com/discord/discord-api-docs.
func discordPause(header http.Header, body string) time.Duration {
	var refusal struct {
		RetryAfter json.Number `json:"retry_after"`
	}
	_ = json.Unmarshal([]byte(body), &refusal) // Any other reply asks for nothing.
	pause := parseSeconds(refusal.RetryAfter.String())
	if header.Get("X-RateLimit-Remaining") == "0" {
		pause = max(pause, parseSeconds(header.Get("X-RateLimit-Reset-After")))
	}
	return pause
}
