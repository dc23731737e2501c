package analysis

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// ranges describes the ranges that a PromQL query spells out.
type ranges struct {
	expr parser.Expr
	// all points into expr, and present to those that are no baseline.
	all, present []*time.Duration
	// sums is true if the query's value grows with a range, and divides if it is divided by more than a number.
	nested, sums, divides bool
}

var promParser = parser.NewParser(parser.Options{})

var summing = []string{"increase", "delta", "changes", "resets", "sum_over_time", "count_over_time"}

// maxParsedBytes is there because Prometheus's parser takes time with the square of a query's depth.
const maxParsedBytes = 16 << 10

// rangesOf finds none in a query of another dialect, or in one that is too long to parse. The primary is no
// baseline where it is what is measured.
func rangesOf(query string, ofPrimary bool) (r ranges) {
	if len(query) > maxParsedBytes {
		return ranges{}
	}
	var err error
	if r.expr, err = promParser.ParseExpr(query); err != nil {
		return ranges{}
	}
	isBaseline := func(node parser.Node) bool { return isAboutOtherTime(node) || !ofPrimary && isAboutPrimary(node) }
	parser.Inspect(r.expr, func(node parser.Node, path []parser.Node) error {
		add := func(length *time.Duration, of parser.Node) {
			if r.all = append(r.all, length); !isBaseline(of) && !slices.ContainsFunc(path, isBaseline) {
				r.present = append(r.present, length)
			}
		}
		switch n := node.(type) {
		case *parser.BinaryExpr:
			r.divides = r.divides || n.Op == parser.DIV && n.RHS.Type() != parser.ValueTypeScalar
		case *parser.Call:
			r.sums = r.sums || slices.Contains(summing, n.Func.Name)
		case *parser.SubqueryExpr:
			r.nested = true
			add(&n.Range, n)
		case *parser.MatrixSelector:
			add(&n.Range, n.VectorSelector)
		}
		return nil
	})
	return r
}

// needsItsRanges reports whether a query would mean something else over less time: a sum that has a minimum, or
// that is set against another length of time.
func needsItsRanges(query string, hasMin bool) bool {
	r := rangesOf(query, false)
	differs := func(length *time.Duration) bool { return *length != *r.all[0] }
	return r.sums && (hasMin && !r.divides || slices.ContainsFunc(r.all, differs))
}

// shortenRanges replaces with own each range that is longer than clean, and so would take in another revision.
// It returns the query as it is if there is none.
func shortenRanges(query string, ofPrimary bool, clean, own time.Duration) string {
	r := rangesOf(query, ofPrimary)
	if r.nested { // the range of a subquery adds to those inside it
		clean, own = clean/2, own/2
	}
	long := slices.DeleteFunc(r.present, func(length *time.Duration) bool { return *length <= max(clean, own) })
	if len(long) == 0 {
		return query
	}
	if r.sums { // a sum can be compared only with a baseline of the same length
		long = r.all
	}
	for _, length := range long {
		*length = own
	}
	return r.expr.String()
}

func isAboutOtherTime(node parser.Node) bool {
	switch n := node.(type) {
	case *parser.SubqueryExpr:
		return n.OriginalOffset != 0 || n.Timestamp != nil
	case *parser.VectorSelector:
		return n.OriginalOffset != 0 || n.Timestamp != nil
	default:
		return false
	}
}

func isAboutPrimary(node parser.Node) bool {
	selector, ok := node.(*parser.VectorSelector)
	return ok && slices.ContainsFunc(selector.LabelMatchers, namesPrimary)
}

// namesPrimary is false for a pattern with a choice in it, such as web(-primary)?, which takes in the canary too.
func namesPrimary(m *labels.Matcher) bool {
	selects := m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp && !strings.ContainsAny(m.Value, "|(")
	return selects && strings.Contains(m.Value, "-primary")
}
