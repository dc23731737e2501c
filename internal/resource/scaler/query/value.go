package query

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// text is a decoded string that remembers its place: s[i] begins at source[at[i]].
// at has one more entry, for the end.
type text struct {
	s  string
	at []int
}

func verbatim(s string, offset int) text {
	at := make([]int, len(s)+1)
	for i := range at {
		at[i] = offset + i
	}
	return text{s, at}
}

// unquote decodes a string literal, given with both quotes. An escape that Go
// does not know keeps its backslash, as it does in the laxer dialects.
func unquote(literal string, offset int) text {
	quote, body := literal[0], literal[1:len(literal)-1]
	if quote == '`' {
		return verbatim(body, offset+1)
	}
	var s []byte
	var at []int
	for i := 0; i < len(body); {
		decoded, width := body[i:i+1], 1
		if body[i] == '\\' {
			if c, _, tail, err := strconv.UnquoteChar(body[i:], quote); err == nil {
				decoded, width = string(c), len(body)-i-len(tail)
			}
		}
		s = append(s, decoded...)
		at = append(at, slices.Repeat([]int{offset + 1 + i}, len(decoded))...)
		i += width
	}
	return text{string(s), append(at, offset+1+len(body))}
}

func (t text) slice(from, to int) text { return text{t.s[from:to], t.at[from : to+1]} }

// Bytes that stand for an atom in a shape, when it is not an ASCII literal.
const (
	wildcard = '\x00'
	opaque   = '\x01'
)

// atom is one literal character or one wildcard of a value.
type atom struct {
	shape      byte
	regexp     string
	start, end int // in the source
}

func (t text) atom(from, to int, shape byte, re string) atom {
	return atom{shape, re, t.at[from], t.at[to]}
}

// literal returns the character at i, and the index after it.
func (t text) literal(i int) (atom, int) {
	c, width := utf8.DecodeRuneInString(t.s[i:])
	shape := t.s[i]
	if c >= utf8.RuneSelf || c == wildcard {
		shape = opaque
	}
	return t.atom(i, i+width, shape, regexp.QuoteMeta(string(c))), i + width
}

// branch is one alternative of a value: `(web|api)-.*` has two.
type branch []atom

// shape spells the branch with one byte per atom. It is the same whether the
// language writes a wildcard as .*, * or %.
func (b branch) shape() string {
	shape := make([]byte, len(b))
	for i, a := range b {
		shape[i] = a.shape
	}
	return string(shape)
}

func (b branch) matchesAny(samples ...string) bool {
	var pattern strings.Builder
	for _, a := range b {
		pattern.WriteString(a.regexp)
	}
	re, err := regexp.Compile("^(?s:" + pattern.String() + ")$")
	return err == nil && slices.ContainsFunc(samples, re.MatchString)
}

// value is what a label is compared with.
type value struct {
	branches []branch
	// unparsed marks a pattern that could not be taken apart. Its one branch is
	// its text, which is good for finding a mention and nothing else.
	unparsed bool
}

func (v value) matchesAny(samples ...string) bool {
	return slices.ContainsFunc(v.branches, func(b branch) bool { return b.matchesAny(samples...) })
}

// syntax reads a value in one of the ways that languages write them.
type syntax func(text) value

func exact(t text) value { return withWildcard(t, "") }
func glob(t text) value  { return withWildcard(t, "*") }
func like(t text) value  { return withWildcard(t, "%") }

func startsWith(t text) value {
	rest := t.atom(len(t.s), len(t.s), wildcard, ".*")
	return value{branches: []branch{append(exact(t).branches[0], rest)}}
}

func withWildcard(t text, symbol string) value {
	var b branch
	for i := 0; i < len(t.s); {
		a, next := t.literal(i)
		if t.s[i:next] == symbol {
			a.shape, a.regexp = wildcard, ".*"
		}
		b, i = append(b, a), next
	}
	return value{branches: []branch{b}}
}
