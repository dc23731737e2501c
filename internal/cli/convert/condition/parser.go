package condition

import (
	"cmp"
	"errors"
	"go/ast"
	goparser "go/parser"
	"go/token"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// result is what a provider answers: one number, or nothing.
type result struct {
	value float64
	empty bool
}

type answer int

const (
	no answer = iota
	yes
	// failed is for an error in Argo, as from the first item of an empty list.
	failed
)

func answerFor(ok bool) answer {
	if ok {
		return yes
	}
	return no
}

type (
	test    func(result) answer
	operand func(result) (value float64, ok bool)
)

func not(t test) test {
	return func(r result) answer { return [...]answer{no: yes, yes: no, failed: failed}[t(r)] }
}

// parser compiles the conditions of one metric, and learns what they have in common.
type parser struct {
	constants  []float64
	subject    string
	hasSubject bool
	// boolean is true if the subject is taken for true or false.
	boolean  bool
	namesNaN bool
	// list is the one that # is an item of.
	list string
	err  error
}

const maxLength = 1024

var (
	errForm = errors.New("its condition is more than a comparison of one number with constants")
	word    = regexp.MustCompile(`\.?\b(and|or|not|default)\b`)
	inGo    = map[string]string{"and": "&&", "or": "||", "not": "!", "default": "orElse"}
	marks   = strings.NewReplacer("#", "item", "{", "(", "}", ")", "\n", " ")
)

// parse returns nil for no condition. What it accepts of Argo's language is Go's but for a few words, so Go's parser
// reads it. good is true if a yes lets the metric pass.
func (p *parser) parse(text string, good bool) test {
	if text == "" {
		return nil
	}
	text = word.ReplaceAllStringFunc(marks.Replace(text), func(w string) string { return cmp.Or(inGo[w], w) })
	if len(text) > maxLength {
		return p.refuse()
	}
	e, err := goparser.ParseExpr(text)
	if err != nil {
		return p.refuse()
	}
	return p.test(e, good)
}

func (p *parser) refuse() test {
	p.err = errForm
	return func(result) answer { return failed }
}

func (p *parser) test(e ast.Expr, good bool) test {
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		if e.Op == token.NOT {
			return not(p.test(e.X, !good))
		}
	case *ast.BinaryExpr:
		if e.Op != token.LAND && e.Op != token.LOR {
			return p.comparison(e)
		}
		left, right, goOn := p.test(e.X, good), p.test(e.Y, good), answerFor(e.Op == token.LAND)
		return func(r result) answer {
			if first := left(r); first != goOn {
				return first
			}
			return right(r)
		}
	case *ast.CallExpr:
		return p.predicate(e, good)
	default:
		p.boolean = true
		return onValue(p.value(e), func(v float64) bool { return v == 1 })
	}
	return p.refuse()
}

func onValue(o operand, holds func(float64) bool) test {
	return func(r result) answer {
		if value, ok := o(r); ok {
			return answerFor(holds(value))
		}
		return failed
	}
}

func callOf(e ast.Expr) (name string, args []ast.Expr) {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok {
		if function, ok := call.Fun.(*ast.Ident); ok {
			return function.Name + "/" + strconv.Itoa(len(call.Args)), call.Args
		}
	}
	return "", nil
}

func (p *parser) predicate(e ast.Expr, good bool) test {
	switch name, args := callOf(e); {
	case name == "isNaN/1":
		p.namesNaN = true
		return onValue(p.value(args[0]), math.IsNaN)
	case name == "isNil/1":
		p.path(args[0])
		return func(r result) answer { return answerFor(r.empty) }
	case name == "all/2" && good, name == "any/2" && !good: // in Haldane, one bad series fails a check
		p.list = p.path(args[0]) + "[*]"
		each := p.test(args[1], good)
		p.list = ""
		return func(r result) answer {
			if r.empty {
				return answerFor(good)
			}
			return each(r)
		}
	}
	return p.refuse()
}

var comparisons = map[token.Token]func(a, b float64) bool{
	token.LSS: func(a, b float64) bool { return a < b }, token.LEQ: func(a, b float64) bool { return a <= b },
	token.GTR: func(a, b float64) bool { return a > b }, token.GEQ: func(a, b float64) bool { return a >= b },
	token.EQL: func(a, b float64) bool { return a == b }, token.NEQ: func(a, b float64) bool { return a != b },
}

func (p *parser) comparison(e *ast.BinaryExpr) test {
	compare, subject, bound := comparisons[e.Op], e.X, e.Y
	if _, reversed := p.constant(subject); reversed && compare != nil {
		subject, bound = bound, subject
		compare = func(a, b float64) bool { return comparisons[e.Op](b, a) }
	}
	limit, ok := p.constant(bound)
	if compare == nil || !ok {
		return p.refuse()
	}
	if name, args := callOf(subject); name == "len/1" {
		if p.path(args[0]); compare(1, limit) != compare(math.MaxInt32, limit) || limit > 1 {
			return p.refuse() // it counts the series
		}
		return func(r result) answer { return answerFor(compare(float64(answerFor(!r.empty)), limit)) }
	}
	p.constants = append(p.constants, limit)
	return onValue(p.value(subject), func(v float64) bool { return compare(v, limit) })
}

func (p *parser) constant(e ast.Expr) (float64, bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		value, err := strconv.ParseFloat(e.Value, 64)
		return value, err == nil && value < 1e300
	case *ast.UnaryExpr:
		value, ok := p.constant(e.X)
		return -value, ok && e.Op == token.SUB
	case *ast.Ident:
		if e.Name == "true" || e.Name == "false" {
			p.boolean = true
			return float64(answerFor(e.Name == "true")), true
		}
	}
	return 0, false
}

// value compiles the number that is tested, which must be the same one throughout.
func (p *parser) value(e ast.Expr) operand {
	switch name, args := callOf(e); name {
	case "asFloat/1", "asInt/1":
		return p.value(args[0])
	case "orElse/2":
		inner := p.value(args[0])
		fallback, ok := p.constant(args[1])
		if !ok {
			p.refuse()
		}
		return func(r result) (float64, bool) {
			if r.empty {
				return fallback, true
			}
			return inner(r)
		}
	}
	path := p.path(e)
	if p.hasSubject && path != p.subject {
		p.refuse()
	}
	p.subject, p.hasSubject = path, true
	return func(r result) (float64, bool) { return r.value, !r.empty }
}

// path returns where in the result an expression leads.
func (p *parser) path(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if e.Name == "result" {
			return ""
		} else if e.Name == "item" && p.list != "" {
			return p.list
		}
	case *ast.SelectorExpr:
		return p.path(e.X) + "." + e.Sel.Name
	case *ast.IndexExpr:
		if index, ok := e.Index.(*ast.BasicLit); ok && index.Kind == token.INT {
			return p.path(e.X) + "[" + index.Value + "]"
		}
	}
	p.refuse()
	return ""
}
