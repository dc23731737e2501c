package httpclient

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
)

const (
	// A part of a query, header or path that is shorter than this is more likely
	// an ordinary word than a key, and hiding it would garble the message.
	minSecretValue   = 6
	minSecretSegment = 16
)

// Secrets are strings that must stay out of messages, even when a server echoes them.
type Secrets []string

// Credentials returns the user info and the query of u, in the forms that a server sees.
func Credentials(u *url.URL) Secrets {
	secrets := Secrets{u.RawQuery}
	for _, values := range u.Query() {
		for _, value := range values {
			if len(value) >= minSecretValue {
				secrets = append(secrets, value)
			}
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		secrets = append(secrets, u.User.String(), u.User.Username(), password, basicAuth(u.User.Username(), password))
	}
	return secrets
}

// Path returns the path of u, for addresses whose path is the key.
func Path(u *url.URL) Secrets {
	if strings.Trim(u.Path, "/") == "" {
		return nil
	}
	secrets := Secrets{u.Path, u.EscapedPath()}
	for segment := range strings.SplitSeq(u.Path, "/") {
		if len(segment) >= minSecretSegment {
			secrets = append(secrets, segment)
		}
	}
	return secrets
}

// basicAuth encodes a user and password as an Authorization header carries them.
func basicAuth(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

// HeaderValues returns every value, since any may be a key, and the parts that a server might
// take out of one: what follows a scheme, a cookie's value, a user and a password.
func HeaderValues(header http.Header) (secrets Secrets) {
	for _, values := range header {
		for _, value := range values {
			value = strings.TrimSpace(value)
			scheme, credentials, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, credentials)
			if plain, err := base64.StdEncoding.DecodeString(credentials); err == nil && strings.EqualFold(scheme, "Basic") {
				user, password, _ := strings.Cut(string(plain), ":")
				secrets = append(secrets, user, password)
			}
			for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t,;:=\"", r) }) {
				if len(part) >= minSecretValue {
					secrets = append(secrets, part)
				}
			}
		}
	}
	return secrets
}
