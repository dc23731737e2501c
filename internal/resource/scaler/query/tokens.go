package query

import (
	"strings"
	"unicode/utf8"
)

type tokenKind int

const (
	symbol tokenKind = iota
	word
	quoted
)

// token is a piece of a query. Its text is decoded if it is quoted.
type token struct {
	kind tokenKind
	text
}

type tokens []token

// at is safe beyond either end, where it returns an empty symbol.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

// keyword returns a symbol or word in lower case, and nothing for a string.
func (ts tokens) keyword(i int) string {
	if t := ts.at(i); t.kind != quoted {
		return strings.ToLower(t.s)
	}
	return ""
}

// tokenize drops space and comments. It stops at a string that never ends, and
// returns the text from there on.
func (d dialect) tokenize(source string) (ts tokens, rest string) {
	for i := 0; i < len(source); {
		rest = source[i:]
		width := 1
		switch c, comment := rest[0], d.commentWidth(rest); {
		case comment > 0:
			width = comment
		case c <= ' ':
		case c == '"' || c == '\'' || c == '`':
			if width = stringWidth(rest); width == 0 {
				return ts, rest
			}
			ts = append(ts, token{quoted, unquote(rest[:width], i)})
		case d.inWord(c):
			width = span(rest, d.inWord)
			ts = append(ts, token{word, verbatim(rest[:width], i)})
		default:
			width = max(1, span(rest, func(c byte) bool { return strings.IndexByte("=!~<>", c) >= 0 }))
			ts = append(ts, token{symbol, verbatim(rest[:width], i)})
		}
		i += width
	}
	return ts, ""
}

func (d dialect) inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		c >= utf8.RuneSelf || strings.IndexByte("_.-"+d.wordSymbols, c) >= 0
}

func (d dialect) commentWidth(s string) int {
	for _, opener := range d.comments {
		if !strings.HasPrefix(s, opener) {
			continue
		}
		closer := "\n"
		if opener == "/*" {
			closer = "*/"
		}
		_, after, _ := strings.Cut(s[len(opener):], closer)
		return len(s) - len(after)
	}
	return 0
}

// stringWidth measures the string that s begins with. It is 0 if that never ends.
func stringWidth(s string) int {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == s[0]:
			return i + 1
		case s[i] == '\\' && s[0] != '`':
			i++
		}
	}
	return 0
}

func span(s string, in func(byte) bool) int {
	n := 0
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}
