package query

import (
	"regexp"
	"strings"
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
		all = value{append(all.branches, v.branches...), all.unread || v.unread}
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
