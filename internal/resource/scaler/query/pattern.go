package query

import (
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
)

// maxBranches bounds the expansion of a pattern, which is exponential in its groups.
const maxBranches = 256

var (
	zeroWidth  = regexp.MustCompile(`^(?:[$^]|\\[Azb]|\(\?[a-zA-Z-]*\))`)
	groupStart = regexp.MustCompile(`^\((?:\?[a-zA-Z-]*:|\?P?<\w+>)?`)
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})\??`)
	escaped    = regexp.MustCompile(`^(?:\\([[:punct:]])|\[\\?([-._:/@|])\])`)
	class      = regexp.MustCompile(`(?s)^(?:\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\.)`)
)

// pattern reads an anchored RE2 expression. Package regexp/syntax only checks
// it, because its trees keep no positions.
func pattern(t text) value {
	if _, err := resyntax.Parse(t.s, resyntax.Perl); err == nil && !strings.Contains(t.s, `\Q`) {
		p := patternReader{text: t}
		if branches := p.alternatives(); !p.overflow {
			return value{branches: branches}
		}
	}
	return value{branches: exact(t).branches, unparsed: true}
}

type patternReader struct {
	text
	i        int
	overflow bool
}

func (p *patternReader) take(re *regexp.Regexp) string {
	found := re.FindString(p.s[p.i:])
	p.i += len(found)
	return found
}

// alternatives reads to the end of the current group, and past its parenthesis.
func (p *patternReader) alternatives() []branch {
	var done []branch
	open := []branch{nil}
	for p.i < len(p.s) && !p.overflow {
		switch p.s[p.i] {
		case ')':
			p.i++
			return append(done, open...)
		case '|':
			p.i++
			done, open = append(done, open...), []branch{nil}
		default:
			tails := p.term()
			if p.overflow = p.overflow || len(open)*len(tails) > maxBranches; !p.overflow {
				open = extend(open, tails)
			}
		}
		p.overflow = p.overflow || len(done)+len(open) > maxBranches
	}
	return append(done, open...)
}

func extend(heads, tails []branch) []branch {
	if len(tails) == 1 {
		for i := range heads {
			heads[i] = append(heads[i], tails[0]...)
		}
		return heads
	}
	var all []branch
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, slices.Concat(head, tail))
		}
	}
	return all
}

// term reads one character, class or group, with its quantifier.
func (p *patternReader) term() []branch {
	start := p.i
	if p.take(zeroWidth) != "" {
		p.take(quantifier)
		return []branch{nil}
	}
	if p.take(groupStart) != "" {
		return p.group(start)
	}
	a := p.single()
	if q := p.take(quantifier); q != "" {
		// A repeated letter belongs to some other name, as in `webs?`.
		shape := byte(opaque)
		if a.shape == wildcard || a.shape == '.' || a.shape == '-' {
			shape = wildcard
		}
		a = p.atom(start, p.i, shape, a.regexp+q)
	}
	return []branch{{a}}
}

func (p *patternReader) group(start int) []branch {
	branches := p.alternatives()
	source := p.s[start:p.i]
	q := p.take(quantifier)
	if q == "" {
		return branches
	}
	if q[0] != '?' {
		branches = extend(branches, []branch{{p.atom(p.i, p.i, wildcard, source+"*")}})
	}
	if q[0] == '?' || q[0] == '*' || strings.HasPrefix(q, "{0") {
		branches = append(branches, nil)
	}
	return branches
}

func (p *patternReader) single() atom {
	start := p.i
	if m := escaped.FindStringSubmatch(p.s[p.i:]); m != nil {
		p.i += len(m[0])
		return p.atom(start, p.i, (m[1] + m[2])[0], m[0])
	}
	if source := p.take(class); source != "" {
		return p.atom(start, p.i, wildcard, source)
	}
	a, next := p.literal(p.i)
	p.i = next
	// People rarely escape the dots of a DNS name, so a lone dot keeps its shape.
	if a.shape == '.' {
		a.regexp = "."
	}
	return a
}
