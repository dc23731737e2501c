package convert

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"sigs.k8s.io/yaml"
)

// jsonQuery is a query for the provider json.
type jsonQuery struct {
	Path     string `json:"path,omitempty"`
	JSONPath string `json:"jsonPath"`
	Body     string `json:"body,omitempty"`
}

func (s *source) web(f field) {
	s.spec.Provider.Type = "json"
	query := jsonQuery{Body: s.app.adaptQuery(f.get("body"), s.text(f.get("body")))}
	if body := s.resolved(f.get("jsonBody")); body.exists() {
		data, _ := json.Marshal(body.value) // it came from JSON
		query.Body = s.app.adaptQuery(f.get("jsonBody"), string(data))
	}
	method := cmp.Or(s.text(f.get("method")), http.MethodGet)
	if method != http.MethodGet && method != http.MethodPost || (method == http.MethodPost) != (query.Body != "") {
		s.block(f.get("method"), "Haldane sends a GET, or a POST with a body", "call it from a Job")
	}

	address, err := url.Parse(s.text(f.get("url")))
	if err != nil || address.Host == "" {
		s.block(f.get("url"), "it is no URL", "correct it")
		return
	}
	query.Path = s.app.adaptQuery(f.get("url"), address.RequestURI()) // a Service still answers at its own host
	s.spec.Provider.Address = (&url.URL{Scheme: address.Scheme, User: address.User, Host: address.Host}).String()

	path := strings.TrimSpace(s.text(f.get("jsonPath")))
	path = strings.TrimPrefix(strings.TrimSuffix(strings.TrimPrefix(path, "{"), "}"), "$")
	if query.JSONPath = path + s.subject; query.JSONPath == "" {
		s.block(f, "it tests the whole reply", "have the reply hold its value in a field, and set jsonPath")
	}
	data, _ := yaml.Marshal(query) // it has only strings
	s.spec.Query = escape(string(data))
	s.connection(f, "timeoutSeconds", 15)
}
