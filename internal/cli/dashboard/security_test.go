package dashboard

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func TestRequestsNeedTheHostTheOriginAndTheKey(t *testing.T) {
	const (
		own      = "127.0.0.1:3100"
		commands = "POST /api/canaries/shop/web/commands"
		key      = "Authorization: Bearer KEY"
	)
	for name, c := range map[string]struct {
		host, request string
		headers       []string
		want          int
	}{
		"the page needs no key":     {own, "GET /", nil, http.StatusOK},
		"a tunnel has another port": {"localhost:9", "GET /main.js", nil, http.StatusOK},
		"a tunnel over IPv6":        {"[::1]:9", "GET /", nil, http.StatusOK},
		"a link from another site": {
			own, "GET /", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}, http.StatusOK,
		},
		"a frame in another site": {
			own, "GET /", []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: iframe"}, http.StatusForbidden,
		},
		"a name that points here":      {"shop.example:3100", "GET /", nil, http.StatusForbidden},
		"a name that begins like ours": {"localhost.example:3100", commands, []string{key}, http.StatusForbidden},
		"another origin": {own, commands, []string{key, "Origin: https://shop.example"},
			http.StatusForbidden},
		"another port of this machine": {own, commands, []string{key, "Origin: http://127.0.0.1:8080"},
			http.StatusForbidden},
		"an opaque origin": {own, commands, []string{key, "Origin: null"}, http.StatusForbidden},
		"another port, with no Origin": {own, commands, []string{key, "Sec-Fetch-Site: same-site"},
			http.StatusForbidden},
		"a list with no key":            {own, "GET /api/canaries", nil, http.StatusUnauthorized},
		"a release with no key":         {own, "GET /api/canaries/shop/web", nil, http.StatusUnauthorized},
		"a group with no key":           {own, "GET /api/groups/shop/shop", nil, http.StatusUnauthorized},
		"a group's command with no key": {own, "POST /api/groups/shop/shop/commands", nil, http.StatusUnauthorized},
		"a command with another key":    {own, commands, []string{key + "2"}, http.StatusUnauthorized},
		"the page's own command gets in": {
			own, commands, []string{key, "Origin: http://" + own, "Sec-Fetch-Site: same-origin"}, http.StatusBadRequest,
		},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		request := httptest.NewRequest(method, "http://"+c.host+path, nil)
		for _, header := range c.headers {
			field, value, _ := strings.Cut(header, ": ")
			request.Header.Set(field, value)
		}
		response := httptest.NewRecorder()
		(&Server{key: "KEY", store: newStore()}).handler().ServeHTTP(response, request)
		if response.Code != c.want || response.Header().Get("Content-Security-Policy") != contentSecurityPolicy {
			t.Errorf("%s: got %d with %v, want %d with the policy", name, response.Code, response.Header(), c.want)
		}
	}
}

func TestBadCommandsAreNotSent(t *testing.T) {
	for _, c := range []struct {
		readOnly   bool
		body, want string
	}{
		{true, `{"verb": "abort"}`, "--read-only"},
		{false, `{"verb": "delete"}`, `its verb is "delete"`},
		{false, `{"verb": "abort", "force": true}`, `unknown field "force"`},
		{false, `{"verb": "abort", "reason": "` + strings.Repeat("x", commandLimit) + `"}`, "too large"},
		{false, `{"verb": "abort"}`, "shows no Canary"},
	} {
		s, response := &Server{options: Options{ReadOnly: c.readOnly}, store: newStore()}, httptest.NewRecorder()
		s.sendCommand(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body)))
		if response.Code < 400 || !strings.Contains(response.Body.String(), c.want) {
			t.Errorf("got %d %s, want a refusal with %q", response.Code, response.Body, c.want)
		}
	}
}

// Not every browser enforces Trusted Types.
func TestThePageParsesNoMarkupAndNamesNoOtherServer(t *testing.T) {
	forbidden := regexp.MustCompile(
		`(inner|outer|insertAdjacent|set)HTML|document\.write|DOMParser|srcdoc|\beval\(|https?://`)
	names, err := fs.Glob(web, "web/*")
	if err != nil || len(names) == 0 {
		t.Fatalf("found %v: %v", names, err)
	}
	for _, name := range names {
		text, err := web.ReadFile(name)
		if found := forbidden.FindString(strings.ReplaceAll(string(text), "http://www.w3.org/2000/svg",
			"")); err != nil || found != "" {
			t.Errorf("%s has %q (%v)", name, found, err)
		}
	}
}
