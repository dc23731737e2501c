package notify

import (
	"cmp"
	"strings"
	"unicode"
)

// One set of limits is within those of every service. They count bytes after escaping.
const (
	maxTitle     = 256
	maxText      = 1500
	maxFields    = 20
	maxName      = 64
	maxValue     = 1000
	maxAllFields = 3000
	maxSummary   = 500

	ellipsis = "…"
	// zeroWidthSpace splits markup that has no escape.
	zeroWidthSpace = "\u200b"
)

// escaping gives, for each character that means something in a markup, the text that shows it.
type escaping map[rune]string

// escapedMessage is a Message that is escaped for one markup and cut to size. No string in it is empty.
type escapedMessage struct {
	title, text string
	fields      []Field
}

func escapeMessage(m Message, e escaping) escapedMessage {
	f := escapedMessage{
		title: e.clip(m.Canary+"."+m.Namespace, maxTitle), text: cmp.Or(e.clip(m.Text, maxText), ellipsis),
	}
	var fields []Field
	for _, field := range m.Fields {
		if len(fields) < maxFields && trim(field.Name) != "" && trim(field.Value) != "" {
			fields = append(fields, Field{e.clip(field.Name, maxName), field.Value})
		}
	}
	// The longest values give way, so that a long list of images cannot push out the reason after it.
	for limit, size := maxValue, maxAllFields+1; size > maxAllFields; limit = limit * 9 / 10 {
		f.fields, size = nil, 0
		for _, field := range fields {
			field.Value = e.clip(field.Value, limit)
			f.fields, size = append(f.fields, field), size+len(field.Name)+len(field.Value)
		}
	}
	return f
}

// summary is the line for a notification, where a service shows no card.
func summary(m Message, e escaping) string {
	return e.clip(m.Canary+"."+m.Namespace+": "+m.Text, maxSummary)
}

// clip escapes text and keeps it within limit bytes, never cutting a character or an escape in two.
func (e escaping) clip(text string, limit int) string {
	var out strings.Builder
	var cut int
	for _, r := range trim(text) {
		if r != '\n' && isInvisible(r) {
			r = ' '
		}
		out.WriteString(cmp.Or(e[r], string(r)))
		switch {
		case out.Len() > limit:
			return out.String()[:cut] + ellipsis
		case out.Len() <= limit-len(ellipsis):
			cut = out.Len()
		}
	}
	return out.String()
}

func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
}

// isInvisible is true of control and format characters, including those that reverse the text around them.
func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
