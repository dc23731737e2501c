package query

import (
	"github.com/prometheus/prometheus/promql/parser"
)

// The server decides which features a query may use, so all are accepted here.
var promParser = parser.NewParser(parser.Options{
	EnableExperimentalFunctions:  true,
	ExperimentalDurationExpr:     true,
	EnableExtendedRangeSelectors: true,
	EnableBinopFillModifiers:     true,
})

// CheckPromQL returns what Prometheus's parser has against a query, which must be within MaxBytes.
func CheckPromQL(q string) error {
	_, err := promParser.ParseExpr(q)
	return err
}

// prometheus goes token by token through a query that Prometheus's parser rejects.
func prometheus(r *rewriter) {
	expr, err := promParser.ParseExpr(r.source)
	if err != nil {
		logQL.rewrite(r)
		if len(r.unclear) > 0 {
			r.report("the text is not standard PromQL, so it was read token by token")
		}
		return
	}
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		switch node := node.(type) {
		case *parser.VectorSelector:
			r.selector(readSelector(r.source, node))
		case *parser.StringLiteral:
			r.freeText(argumentOf(path), node.Val)
		}
		return nil
	})
}

func argumentOf(path []parser.Node) string {
	if len(path) > 0 {
		if call, ok := path[len(path)-1].(*parser.Call); ok {
			return "an argument of " + call.Func.Name
		}
	}
	return "a string"
}

// readSelector lexes a parsed selector again, because the tree does not say
// where its matchers are.
func readSelector(source string, node *parser.VectorSelector) selector {
	s := selector{metric: node.Name}
	offset := int(node.PosRange.Start)
	items := lex(source[offset:node.PosRange.End])
	decode := func(item parser.Item) text {
		if item.Typ == parser.STRING {
			return unquote(item.Val, offset+int(item.Pos))
		}
		return verbatim(item.Val, offset+int(item.Pos))
	}
	for i := 1; i+1 < len(items); i++ {
		op, ok := promOperators[items[i].Val]
		if !ok {
			continue
		}
		name, operand := decode(items[i-1]).s, decode(items[i+1])
		if name == "__name__" && !op.negated {
			s.metric = operand.s
		}
		s.matchers = append(s.matchers, matcher{name, op.negated, op.syntax(operand)})
	}
	return s
}

// lex returns the items before the first closing brace, without comments.
func lex(source string) []parser.Item {
	var items []parser.Item
	for lexer := parser.Lex(source); ; {
		var item parser.Item
		lexer.NextItem(&item)
		switch item.Typ {
		case parser.RIGHT_BRACE, parser.EOF, parser.ERROR:
			return items
		case parser.COMMENT:
		default:
			items = append(items, item)
		}
	}
}
