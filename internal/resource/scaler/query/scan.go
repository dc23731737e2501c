package query

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// rewrite reads the source as this dialect.
func (d dialect) rewrite(r *rewriter) {
	ts, unended := d.tokenize(r.source)
	selectors, others := d.scan(ts)
	for _, s := range selectors {
		r.selector(s)
	}
	for _, t := range others {
		// Where selectors have braces, the words outside them name metrics.
		if t.kind == quoted || t.kind == word && !d.braces {
			r.freeText("text outside a label filter", t.s)
		}
	}
	if unended != "" {
		r.report("a string has no closing quote, so the text from there on was left alone")
	}
}

// scan groups the matchers into selectors, and returns the tokens that are in none.
func (d dialect) scan(ts tokens) (selectors []selector, others tokens) {
	current := selector{apm: d.apm}
	inside := !d.braces
	for i := 0; i < len(ts); {
		if m, next := d.matcherAt(ts, i); next > 0 && inside {
			m.negated = m.negated != isNot(ts.keyword(i-1))
			current.matchers = append(current.matchers, m)
			i = next
			continue
		}
		switch k := ts.keyword(i); {
		case d.braces && (k == "{" || k == "}"):
			selectors = append(selectors, current)
			current, inside = selector{metric: ts.keyword(i - 1), apm: d.apm}, k == "{"
		case d.splitAtOr && k == "or", d.tagStrings && k == ")":
			selectors = append(selectors, current)
			current.matchers = nil
		}
		others = append(others, ts[i])
		i++
	}
	return append(selectors, current), others
}

func isNot(keyword string) bool { return keyword == "not" || keyword == "!" }

// matcherAt reads the matcher that begins at token i, and returns the index
// after it. The index is 0 if there is none.
func (d dialect) matcherAt(ts tokens, i int) (matcher, int) {
	if op, ok := d.calls[ts.keyword(i)]; ok && ts.keyword(i+1) == "(" && ts.keyword(i+3) == "," {
		v, next := d.list(ts, i+4, op.syntax)
		return matcher{ts[i+2].s, op.negated, v}, next
	}
	if d.tagStrings {
		return tagString(ts[i], i)
	}
	if ts[i].kind == symbol || isNot(ts.keyword(i)) {
		return matcher{}, 0
	}
	j := i + 1
	if ts.keyword(j) == "]" { // r["pod"]
		j++
	}
	negated := isNot(ts.keyword(j))
	if negated {
		j++
	}
	op, ok := d.infix[ts.keyword(j)]
	if !ok {
		return matcher{}, 0
	}
	v, next := d.operand(ts, j+1, op.syntax)
	return matcher{strings.TrimPrefix(ts[i].s, d.record), op.negated != negated, v}, next
}

func (d dialect) operand(ts tokens, i int, read syntax) (value, int) {
	if wrapped, ok := d.wrappers[ts.keyword(i)]; ok && ts.keyword(i+1) == "(" {
		return d.list(ts, i+2, wrapped)
	}
	if ts.keyword(i) == "(" {
		return d.list(ts, i+1, read)
	}
	// Before "+", the string is only the start of the value.
	if !d.isValue(ts.at(i)) || ts.keyword(i+1) == "+" {
		return value{}, 0
	}
	return read(ts[i].text), i + 1
}

// list reads values up to a closing parenthesis, as the branches of one value.
func (d dialect) list(ts tokens, i int, read syntax) (value, int) {
	var all value
	for ; d.isValue(ts.at(i)); i += 2 {
		v := read(ts[i].text)
		all = value{append(all.branches, v.branches...), all.unparsed || v.unparsed}
		switch ts.keyword(i + 1) {
		case ")":
			return all, i + 2
		case ",", "or":
		default:
			return value{}, 0
		}
	}
	return value{}, 0
}

func (d dialect) isValue(t token) bool {
	return t.kind == quoted || t.kind == word && d.bareValues
}

var tagExpression = regexp.MustCompile(`^([\w.-]+)(!?=~?)`)

func tagString(t token, i int) (matcher, int) {
	m := tagExpression.FindStringSubmatch(t.s)
	if m == nil {
		return matcher{}, 0
	}
	op := graphiteOperators[m[2]]
	return matcher{m[1], op.negated, op.syntax(t.slice(len(m[0]), len(t.s)))}, i + 1
}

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
		case d.inWord(rune(c)):
			width = len(rest) - len(strings.TrimLeftFunc(rest, d.inWord))
			ts = append(ts, token{word, verbatim(rest[:width], i)})
		default:
			width = max(1, len(rest)-len(strings.TrimLeft(rest, "=!~<>")))
			ts = append(ts, token{symbol, verbatim(rest[:width], i)})
		}
		i += width
	}
	return ts, ""
}

func (d dialect) inWord(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		c >= utf8.RuneSelf || strings.ContainsRune("_.-"+d.wordSymbols, c)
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
