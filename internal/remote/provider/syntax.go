package provider

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// syntax is as much of a query language as it takes to tell whether a value stays where it is inserted.
type syntax struct {
	// word is what a value may be outside any enclosure.
	word pattern
	// enclosures are tried in order. There are none where strings nest, or are decoded first.
	enclosures []enclosure
	// decodesLate is true if a value that is escaped for a URL stays so until the query has been taken apart.
	decodesLate bool
}

// enclosure is a string, a comment or a regular expression.
type enclosure struct {
	start *regexp.Regexp
	end   string
	// escape keeps the next character from ending it. It is 0 if there is none.
	escape byte
	holds  pattern
}

// pattern is a kind of value, with the way to make one.
type pattern struct {
	*regexp.Regexp
	advice string
}

func wordWith(punctuation string) pattern {
	class := strings.ReplaceAll(regexp.QuoteMeta(punctuation), "-", `\-`)
	advice := fmt.Sprintf("use only letters, digits and the characters %q", "_"+punctuation)
	return pattern{regexp.MustCompile(`^[\w` + class + `]*$`), advice}
}

func enclosed(start, end string, escape byte, holds pattern) enclosure {
	return enclosure{regexp.MustCompile("^" + start), end, escape, holds}
}

func quoted(quote string, holds pattern) enclosure { return enclosed(quote, quote, '\\', holds) }

func escapedText(quote string) pattern {
	advice := `put a backslash before each ` + quote + ` and \, and remove its line breaks`
	return pattern{regexp.MustCompile(`^([^` + quote + `\\\n]|\\.)*$`), advice}
}

func lineComment(start string) enclosure { return enclosed(start, "\n", 0, plainWord) }

var (
	plainWord = wordWith(".-")
	// Any other hyphen would subtract.
	operand = pattern{
		regexp.MustCompile(`^([\w.:]*|-?[0-9.]+(e-?[0-9]+)?)$`),
		"it is not between quotes in the query, so make it one name or one number",
	}
	bareText = pattern{regexp.MustCompile("^[^\"'`\\\\\\pC]*$"), "remove its quotes, backslashes and line breaks"}
	// Flux evaluates ${...} in a string.
	fluxText = pattern{
		regexp.MustCompile(`^[^"'\\${\pC]*$`), "remove its quotes, backslashes, braces, dollar signs and line breaks",
	}
	regexText    = pattern{regexp.MustCompile(`^[^/\\\pC]*$`), "remove its slashes, backslashes and line breaks"}
	rawText      = pattern{regexp.MustCompile("^[^`]*$"), "remove its backquotes"}
	blockComment = enclosed(`/\*`, "*/", 0, plainWord)
)

// syntaxes needs no entry for a provider whose values are plain words.
var syntaxes = map[string]syntax{
	Prometheus: {word: operand, enclosures: []enclosure{
		quoted(`"`, escapedText(`"`)), quoted(`'`, escapedText(`'`)), enclosed("`", "`", 0, rawText), lineComment("#"),
	}},
	"influxdb": {word: operand, enclosures: []enclosure{
		quoted(`"`, fluxText), quoted(`'`, fluxText), enclosed(`[=!]~\s*/`, "/", '\\', regexText),
		lineComment("(//|--)"), blockComment,
	}},
	"newrelic": {word: operand, enclosures: []enclosure{
		quoted(`"`, bareText), quoted(`'`, bareText), quoted("`", bareText), lineComment("(//|--)"), blockComment,
	}},
	"splunk": {word: operand, enclosures: []enclosure{
		quoted(`"""`, bareText), quoted(`'''`, bareText), quoted(`"`, bareText), quoted(`'`, bareText), lineComment("#"),
	}},
	"stackdriver": {word: operand, enclosures: []enclosure{quoted(`"`, bareText), quoted(`'`, bareText), lineComment("#")}},
	"dynatrace":   {word: wordWith(". -"), enclosures: []enclosure{enclosed(`"`, `"`, '~', wordWith("./: -"))}},
	"cloudwatch":  {word: wordWith("./:-")},
	"datadog":     {word: wordWith("./:*-")},
	"json":        {word: plainWord, decodesLate: true},

	externalMetricsType: {word: wordWith(".|:-")},
}

// QueryBuilder puts a query together from its author's text, and values that may not alter its structure.
type QueryBuilder struct {
	syntax
	query strings.Builder
	// inside is the enclosure that is open after the first scanned bytes, or nil.
	inside  *enclosure
	scanned int
}

// NewQueryBuilder takes a provider's type.
func NewQueryBuilder(provider string) *QueryBuilder {
	s, ok := syntaxes[provider]
	if !ok {
		s.word = plainWord
	}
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
		allowed = b.inside.holds
	}
	if !allowed.MatchString(value) && (!escapedForURL || !b.decodesLate) {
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
