package notify

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
	"github.com/haldane-cd/haldane/test/framework/assert"
	"github.com/haldane-cd/haldane/test/framework/golden"
)

const markup = "<!channel> <@U1> <users/all> @everyone <at>all</at> [a](https://x.test) <https://x.test|a> " +
	"<a href=\"x\">a</a> *b* _i_ `c` \\ &lt; :tada: {{DATE(2026-01-01T00:00:00Z)}} \u202e\x00\xff\n# h"

var messages = map[string]Message{
	"failed": {
		Canary: "web", Namespace: "shop", Severity: v1beta1.SeverityError, Text: "Failed checks threshold reached 5",
		Fields: []Field{
			{"Cluster", ""}, {"Images", "registry.test/web:1.2.3"}, {"Reason", "success rate 91.20% < 99%"},
		},
	},
	"markup": {Canary: "<!here>", Namespace: "*a*", Severity: v1beta1.SeverityWarn, Text: markup,
		Fields: []Field{{"<b>@all", markup}}},
}

func render(t *testing.T, name string, m Message) []byte {
	t.Helper()
	body, err := encode(formats[name].body(Destination{Channel: "releases", Username: "flagger"}, m))
	assert.Must(t, err)
	return body
}

func TestGolden(t *testing.T) {
	for name := range formats {
		for occasion, m := range messages {
			var indented bytes.Buffer
			assert.Must(t, json.Indent(&indented, render(t, name, m), "", "  "))
			// The same JSON, and visible in review.
			got := strings.ReplaceAll(indented.String(), zeroWidthSpace, `\u200b`)
			path := filepath.Join("testdata", name+"."+occasion+".golden.json")
			golden.Assert(t, path, got)
		}
	}
}

func TestHugeMessagesFitEveryService(t *testing.T) {
	for _, unit := range []string{"x", "<", "&", `"`, `\`, "*", "😀", "a\n", "{{DATE"} {
		huge := strings.Repeat(unit, 2000)
		for _, fields := range []int{0, 3, 100} {
			m := Message{
				Canary: huge, Namespace: huge, Text: huge, Fields: slices.Repeat([]Field{{huge, huge}}, fields),
			}
			for name := range formats {
				// The least of the limits on a whole request is that of Teams.
				if body := render(t, name, m); len(body) > 28_000 {
					t.Errorf("%s, %d fields of %q: %d bytes", name, fields, unit, len(body))
				}
			}
			wantDiscordLimits(t, render(t, "discord", m))
		}
	}
}

func wantDiscordLimits(t *testing.T, body []byte) {
	t.Helper()
	var message discordMessage
	assert.Must(t, json.Unmarshal(body, &message))
	embed, total := message.Embeds[0], 0
	within := func(text string, limit int) {
		if total += len(text); text == "" || len(text) > limit || strings.ContainsRune(text, utf8.RuneError) {
			t.Errorf("%.20q: %d bytes, limit %d", text, len(text), limit)
		}
	}
	within(embed.Title, 256)
	within(embed.Description, 4096)
	for _, field := range embed.Fields {
		within(field.Name, 256)
		within(field.Value, 1024)
	}
	if total > 6000 || len(embed.Fields) > 25 {
		t.Errorf("%d bytes in %d fields", total, len(embed.Fields))
	}
}

func TestLongFieldsGiveWayToShortOnes(t *testing.T) {
	reason := Field{"Reason", "success rate 91.20% < 99%"}
	f := escapeMessage(Message{Fields: append(slices.Repeat([]Field{{"Images", strings.Repeat("x", 5000)}}, 10),
		reason)}, nil)
	if len(f.fields) != 11 || f.fields[10] != reason {
		t.Errorf("got %d fields, the last %.40q", len(f.fields), f.fields[len(f.fields)-1])
	}
}

func TestClipKeepsEscapesWhole(t *testing.T) {
	for limit, want := range map[int]string{10: "a&lt;&lt;b", 9: "a&lt;…", 7: "a…"} {
		if got := gchatHTML.clip("a<<b", limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}

func TestDiscordLeavesOutANameThatItForbids(t *testing.T) {
	body, err := encode(discordBody(Destination{Username: "Discord alerts"}, Message{}))
	if err != nil || bytes.Contains(body, []byte("username")) {
		t.Errorf("got %s and %v", body, err)
	}
}
