package httpclient

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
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

// URLSecrets returns the Credentials of u and its path, which in some addresses is the key.
func URLSecrets(u *url.URL) Secrets {
	secrets := Credentials(u)
	if strings.Trim(u.Path, "/") == "" {
		return secrets
	}
	secrets = append(secrets, u.Path, u.EscapedPath())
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
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t,;:=\"", r) }
	for _, values := range header {
		for _, value := range values {
			value = strings.TrimSpace(value)
			scheme, credentials, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, credentials)
			plain, err := base64.StdEncoding.DecodeString(credentials)
			if err == nil && strings.EqualFold(scheme, "Basic") {
				user, password, _ := strings.Cut(string(plain), ":")
				secrets = append(secrets, user, password)
			}
			for part := range strings.FieldsFuncSeq(value, isSeparator) {
				if len(part) >= minSecretValue {
					secrets = append(secrets, part)
				}
			}
		}
	}
	return secrets
}

const (
	// maxQuote leaves room for the rest of an Event, whose limit is 1 KiB.
	maxQuote = 512
	// maxScanned is how much of a text is looked at. It is more than is shown, as white space shrinks.
	maxScanned = 8 << 10
	// minFragment is the length at which a piece of a secret is hidden even without the rest.
	minFragment = 12
)

// Quote returns a remote party's text as one short line of valid UTF-8 with no secret in it,
// be the secret whole or cut short, plain or in one of the usual escapings.
func (s Secrets) Quote(text string) string {
	isBlank := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s.redact(text), "\uFFFD"), isBlank), " ")
	if len(text) > maxQuote {
		text = strings.ToValidUTF8(text[:maxQuote], "") + "..."
	}
	return text
}

func (s Secrets) redact(text string) string {
	hidden := s.find(text[:min(len(text), maxScanned+minFragment)])
	var out strings.Builder
	for i := range min(len(text), maxScanned) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString("[redacted]")
		}
	}
	return out.String()
}

// find marks the bytes of text that belong to a secret. It indexes the text, since secrets have no size limit.
func (s Secrets) find(text string) []bool {
	hidden := make([]bool, len(text))
	hide := func(start, length int) {
		for i := range length {
			hidden[start+i] = true
		}
	}
	starts := map[string][]int{}
	for i := 0; i+minFragment <= len(text); i++ {
		starts[text[i:i+minFragment]] = append(starts[text[i:i+minFragment]], i)
	}
	for _, form := range s.encodings() {
		for i := 0; i+minFragment <= len(form); i++ {
			for _, start := range starts[form[i:i+minFragment]] {
				hide(start, minFragment)
			}
			delete(starts, form[i:i+minFragment])
		}
		for from := 0; len(form) < minFragment; from++ {
			ahead := strings.Index(text[from:], form)
			if ahead < 0 {
				break
			}
			from += ahead
			hide(from, len(form))
		}
	}
	return hidden
}

// encodings returns each secret as it is, and as JSON, Go, HTML, a URL and base64 would write it.
func (s Secrets) encodings() (forms []string) {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	for _, secret := range s {
		if secret = strings.TrimSpace(secret); secret == "" {
			continue
		}
		asJSON, _ := json.Marshal(secret) // No string fails.
		forms = append(forms, secret,
			inner(string(asJSON)), strings.ReplaceAll(inner(string(asJSON)), "/", `\/`), inner(strconv.Quote(secret)),
			html.EscapeString(secret), url.QueryEscape(secret), url.PathEscape(secret),
			base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}
