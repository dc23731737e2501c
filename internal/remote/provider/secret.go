package provider

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// authorize sets a bearer token or a password from the query's Secret. That overrides an Authorization header, which
// in turn overrides user info in the URL. A Secret may also hold nothing but certificates.
func (e *exchange) authorize(query Query) error {
	username, hasUsername := query.Secret["username"]
	password, hasPassword := query.Secret["password"]
	switch token := query.secretValue("token"); {
	case token != "":
		e.header.Set("Authorization", "Bearer "+token)
	case hasUsername && hasPassword:
		(&http.Request{Header: e.header}).SetBasicAuth(string(username), string(password))
	case query.Secret != nil && len(query.Secret["ca.crt"])+len(query.Secret["tls.crt"]) == 0:
		return errors.New("the Secret holds no credentials: add the key token, or both username and password")
	}
	e.secrets = append(e.secrets, httpclient.HeaderValues(http.Header{"Authorization": e.header["Authorization"]})...)
	return nil
}

// secretValue returns one value of the query's Secret, without the newline in which a file often ends.
func (q Query) secretValue(name string) string {
	return strings.TrimSpace(string(q.Secret[name]))
}

// requireKeys returns an error that names the first key that the query's Secret lacks.
func (q Query) requireKeys(names ...string) error {
	for _, name := range names {
		if q.secretValue(name) == "" {
			return fmt.Errorf("the Secret has no %s: add that key", name)
		}
	}
	return nil
}

func (q Query) certificates() httpclient.TLS {
	return httpclient.TLS{CA: q.Secret["ca.crt"], Certificate: q.Secret["tls.crt"], Key: q.Secret["tls.key"]}
}

// requireSecret rejects a template with no Secret before any query is made.
func (c Config) requireSecret(keys string) error {
	if !c.HasSecret {
		return fmt.Errorf("the provider has no secretRef: name a Secret that has %s", keys)
	}
	return nil
}

// setCredential sets a header whose value is prefix and then a secret.
func (e *exchange) setCredential(name, prefix, secret string) {
	e.header.Set(name, prefix+secret)
	e.secrets = append(e.secrets, secret)
}
