package provider

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// authorize lets the Secret win over an Authorization header, which in turn wins over user info in the URL.
// A Secret may also hold nothing but certificates.
func authorize(header http.Header, secret map[string][]byte) error {
	// A token file often ends in a newline, which no header can carry.
	token := strings.TrimSpace(string(secret["token"]))
	username, hasUsername := secret["username"]
	password, hasPassword := secret["password"]
	switch {
	case token != "":
		header.Set("Authorization", "Bearer "+token)
	case hasUsername && hasPassword:
		(&http.Request{Header: header}).SetBasicAuth(string(username), string(password))
	case secret != nil && len(secret["ca.crt"])+len(secret["tls.crt"]) == 0:
		return errors.New("the Secret holds no credentials: add the key token, or both username and password")
	}
	return nil
}

// key returns one value of the query's Secret, less the newline in which a file often ends.
func (q Query) key(name string) string {
	return strings.TrimSpace(string(q.Secret[name]))
}

// require names the first of the keys that the query's Secret lacks.
func (q Query) require(names ...string) error {
	for _, name := range names {
		if q.key(name) == "" {
			return fmt.Errorf("the Secret has no %s: add that key", name)
		}
	}
	return nil
}

func (q Query) certificates() httpclient.TLS {
	return httpclient.TLS{CA: q.Secret["ca.crt"], Certificate: q.Secret["tls.crt"], Key: q.Secret["tls.key"]}
}

// requireSecret finds, at rest, a template that can never have its credentials.
func (c Config) requireSecret(keys string) error {
	if !c.HasSecret {
		return fmt.Errorf("the provider has no secretRef: name a Secret that has %s", keys)
	}
	return nil
}
