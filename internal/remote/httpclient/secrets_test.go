package httpclient

import (
	"net/http"
	"strings"
	"testing"

	"github.com/haldane-cd/haldane/test/framework/assert"
)

func TestQuote(t *testing.T) {
	u, err := ParseURL("https://robot:hunter2@hooks.example/services/T0123456789abcdefgh?token=a%2Fb-secret&v=1")
	assert.Must(t, err)
	secrets := URLSecrets(u)
	for name, tc := range map[string]struct{ text, want string }{
		"lines and controls": {" one\r\n\ttwo\x00three\u2028four\n", "one two three four"},
		"invalid UTF-8":      {"a\xff\xfeb", "a\uFFFDb"},
		"cut between runes":  {"a" + strings.Repeat("é", 400), "a" + strings.Repeat("é", 255) + "..."},
		"echoed request":     {"Cannot POST " + u.RequestURI(), "Cannot POST [redacted]?[redacted]"},
		"echoed parts":       {"T0123456789abcdefgh, a/b-secret, hunter2", "[redacted], [redacted], [redacted]"},
		"echoed header":      {"Basic cm9ib3Q6aHVudGVyMg==", "Basic [redacted]"},
		"ordinary words":     {"1 of 2 services failed", "1 of 2 services failed"},
		"secret at the cut":  {strings.Repeat("x", 508) + "hunter2", strings.Repeat("x", 508) + "[red..."},
	} {
		if got := secrets.Quote(tc.text); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestParseURLDoesNotRepeatItsInput(t *testing.T) {
	for _, raw := range []string{"hunter2", "ftp://u:hunter2@host", "http:///hunter2", "http://host/%zzhunter2"} {
		if _, err := ParseURL(raw); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got error %v", raw, err)
		}
	}
}

func TestQuoteSeesThroughEchoes(t *testing.T) {
	const key = `k3y/<"9f8e7d6c>+5b4a3210zz`
	secrets := HeaderValues(http.Header{
		"X-Key": {key}, "X-Pin": {"a<b/c"}, "Cookie": {"theme=dark; session=0a1b2c3d"},
		"Authorization": {"Bearer t0k", "Basic " + basicAuth("robot", "hunter2")},
	})
	for name, tc := range map[string]struct{ text, want string }{
		"JSON":             {`{"pin":"a\u003cb/c"}`, `{"pin":"[redacted]"}`},
		"JSON with \\/":    {`a\u003cb\/c`, "[redacted]"},
		"HTML":             {"<p>a&lt;b/c</p>", "<p>[redacted]</p>"},
		"URL":              {"?pin=a%3Cb%2Fc", "?pin=[redacted]"},
		"base64":           {"YTxiL2M=", "[redacted]"},
		"cut by a server":  {"bad key " + key[:14] + "...", "bad key [redacted]..."},
		"cut by us":        {strings.Repeat(" ", maxScanned-5) + key, "[redacted]"},
		"without a scheme": {"token t0k expired", "token [redacted] expired"},
		"one cookie":       {"no 0a1b2c3d here", "no [redacted] here"},
		"decoded":          {"robot gave hunter2", "[redacted] gave [redacted]"},
	} {
		if got := secrets.Quote(tc.text); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
