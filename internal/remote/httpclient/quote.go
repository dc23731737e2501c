package httpclient

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// maxQuote leaves room for the rest of an Event, whose limit is 1 KiB.
	maxQuote = 512
	// maxScanned is how much of a text is looked at. It is more than is shown, as white space shrinks.
	maxScanned = 8 << 10
	// fragment is the length at which a piece of a secret is hidden even without the rest.
	fragment = 12
)

// Quote returns a remote party's text as one short line of valid UTF-8 with no secret in it,
// be the secret whole or cut short, plain or in one of the usual escapings.
func (s Secrets) Quote(text string) string {
	text = strings.ToValidUTF8(s.redact(text), "\uFFFD")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > maxQuote {
		text = strings.ToValidUTF8(text[:maxQuote], "") + "..."
	}
	return text
}

func (s Secrets) redact(text string) string {
	hidden := s.find(text[:min(len(text), maxScanned+fragment)])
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
	for i := 0; i+fragment <= len(text); i++ {
		starts[text[i:i+fragment]] = append(starts[text[i:i+fragment]], i)
	}
	for _, form := range s.forms() {
		for i := 0; i+fragment <= len(form); i++ {
			for _, start := range starts[form[i:i+fragment]] {
				hide(start, fragment)
			}
			delete(starts, form[i:i+fragment])
		}
		for from := 0; len(form) < fragment; from++ {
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

// forms returns each secret as it is, and as JSON, Go, HTML, a URL and base64 would write it.
func (s Secrets) forms() (forms []string) {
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
