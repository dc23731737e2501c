package provider

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// syntax describes as much of a query language as is needed to tell whether an inserted value can alter a query's
// structure.
type syntax struct {
	// word is what a value may be outside any enclosure. The default is plainWord.
	word valuePattern
	// enclosures are tried in order. There are none where strings nest, or are decoded first.
	enclosures []enclosure
	// keepsURLEscapes is true if a value that is escaped for a URL stays so until the query has been taken apart.
	keepsURLEscapes bool
}

// enclosure is a string, a comment or a regular expression.
type enclosure struct {
	start *regexp.Regexp
	end   string
	// escape keeps the next character from ending it. It is 0 if there is none.
	escape  byte
	allowed valuePattern
}

// valuePattern is a set of allowed values, with advice on how to make a value one of them.
type valuePattern struct {
	*regexp.Regexp
	advice string
}

func wordWith(punctuation string) valuePattern {
	class := strings.ReplaceAll(regexp.QuoteMeta(punctuation), "-", `\-`)
	advice := fmt.Sprintf("use only letters, digits and the characters %q", "_"+punctuation)
	return valuePattern{regexp.MustCompile(`^[\w` + class + `]*$`), advice}
}

func enclosed(start, end string, escape byte, holds valuePattern) enclosure {
	return enclosure{regexp.MustCompile("^" + start), end, escape, holds}
}

func quoted(quote string, holds valuePattern) enclosure { return enclosed(quote, quote, '\\', holds) }

func escapedText(quote string) valuePattern {
	advice := `put a backslash before each ` + quote + ` and \, and remove its line breaks`
	return valuePattern{regexp.MustCompile(`^([^` + quote + `\\\n]|\\.)*$`), advice}
}

func lineComment(start string) enclosure { return enclosed(start, "\n", 0, plainWord) }

var (
	plainWord = wordWith(".-")
	// Any other hyphen would subtract.
	operand = valuePattern{
		regexp.MustCompile(`^([\w.:]*|-?[0-9.]+(e-?[0-9]+)?)$`),
		"it is not between quotes in the query, so make it one name or one number",
	}
	bareText = valuePattern{regexp.MustCompile("^[^\"'`\\\\\\pC]*$"), "remove its quotes, backslashes and line breaks"}
	// Flux evaluates ${...} in a string.
	fluxText = valuePattern{
		regexp.MustCompile(`^[^"'\\${\pC]*$`), "remove its quotes, backslashes, braces, dollar signs and line breaks",
	}
	regexText    = valuePattern{regexp.MustCompile(`^[^/\\\pC]*$`), "remove its slashes, backslashes and line breaks"}
	rawText      = valuePattern{regexp.MustCompile("^[^`]*$"), "remove its backquotes"}
	blockComment = enclosed(`/\*`, "*/", 0, plainWord)
)

// QueryBuilder puts a query together from its author's text, and values that may not alter its structure.
type QueryBuilder struct {
	syntax
	query strings.Builder
	// inside is the enclosure that is open after the first scanned bytes, or nil.
	inside  *enclosure
	scanned int
}

// NewQueryBuilder returns a builder for the language of a provider type.
func NewQueryBuilder(provider string) *QueryBuilder {
	s := providers[provider].syntax
	s.word = cmp.Or(s.word, plainWord)
	return &QueryBuilder{syntax: s}
}

func (b *QueryBuilder) String() string { return b.query.String() }

// Write adds the author's text.
func (b *QueryBuilder) Write(text string) { b.query.WriteString(text) }

// Insert adds a value, or says how to make it one that stays in its place.
func (b *QueryBuilder) Insert(value string, escapedForURL bool) error {
	for b.scanned < b.query.Len() {
		b.scanned += b.scan(b.String()[b.scanned:])
	}
	allowed := b.word
	// The scan ends past the query if an escape waits for the value's first character.
	if b.inside != nil && b.scanned == b.query.Len() {
		allowed = b.inside.allowed
	}
	if !allowed.MatchString(value) && (!escapedForURL || !b.keepsURLEscapes) {
		return errors.New(allowed.advice)
	}
	b.Write(value)
	return nil
}

// scan follows the first token of a text, and returns its length.
func (b *QueryBuilder) scan(text string) int {
	switch open := b.inside; {
	case open == nil:
		for i, e := range b.enclosures {
			if start := e.start.FindString(text); start != "" {
				b.inside = &b.enclosures[i]
				return len(start)
			}
		}
	case open.escape != 0 && text[0] == open.escape:
		return 2
	case strings.HasPrefix(text, open.end):
		b.inside = nil
		return len(open.end)
	}
	return 1
}
