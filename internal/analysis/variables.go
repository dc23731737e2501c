package analysis

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/haldane-cd/haldane/internal/remote/provider"
)

// A template can pass a variable through any function before it prints it. To learn where each one lands, it is
// rendered a second time with variables that compare as themselves, but print as a marker.

// variable is a value of templateVariables in that second rendering.
type variable string

const markerStart, markerEnd = "\ue000", "\ue001"

var (
	inert        = regexp.MustCompile(`^\w*$`)
	variableName = regexp.MustCompile(`^[\w./-]*$`)

	errVariableUntraced = errors.New("it is shared, and does more with a variable than insert or quote it: " +
		"use only letters, digits and underscores in templateVariables")
)

func (v variable) String() string {
	if inert.MatchString(string(v)) {
		return string(v)
	}
	return markerStart + hex.EncodeToString([]byte(v)) + markerEnd
}

// escaper is a function through which a marker can be followed.
type escaper struct {
	escape func(string) string
	forURL bool
}

var escapers = []escaper{
	{escape: func(s string) string { return s }},
	{escape: func(s string) string { quoted := strconv.Quote(s); return quoted[1 : len(quoted)-1] }},
	{escape: template.JSEscapeString},
	{escape: url.QueryEscape, forURL: true},
}

// marker has a group for each escaper, which holds the value.
var marker = func() *regexp.Regexp {
	var forms []string
	for _, e := range escapers {
		forms = append(forms,
			regexp.QuoteMeta(e.escape(markerStart))+`([0-9a-f]+)`+regexp.QuoteMeta(e.escape(markerEnd)))
	}
	return regexp.MustCompile(strings.Join(forms, "|"))
}()

// confine returns an error if a variable leaves its place in a query. again renders that query with other values.
func confine(query, dialect string, variables map[string]string, again func(template.FuncMap) (string, error)) error {
	marked, plain := map[string]variable{}, true
	for name, value := range variables {
		if !variableName.MatchString(name) { // a loop can print the names too
			return fmt.Errorf("it is shared, so %.40q cannot name a variable: use letters, digits and . / - _", name)
		}
		marked[name], plain = variable(value), plain && inert.MatchString(value)
	}
	if name := seriesOperand(query, dialect, variables); name != "" {
		return fmt.Errorf("it is shared, so variable %s cannot stand for a whole series: make it a number", name)
	}
	if plain {
		return nil
	}
	shape, err := again(template.FuncMap{"variables": func() map[string]variable { return marked }})
	if err != nil {
		return errVariableUntraced
	}
	built, from := provider.NewQueryBuilder(dialect), 0
	for _, at := range marker.FindAllStringSubmatchIndex(shape, -1) {
		built.Write(shape[from:at[0]])
		group := slices.IndexFunc(at[2:], func(index int) bool { return index >= 0 })
		value, _ := hex.DecodeString(shape[at[2+group]:at[3+group]]) // what is lost makes the queries differ
		e := escapers[group/2]
		if err := built.Insert(e.escape(string(value)), e.forURL); err != nil {
			return fmt.Errorf("it is shared, so variable %s must stay in its place: %w",
				nameOf(variables, string(value)), err)
		}
		from = at[1]
	}
	if built.Write(shape[from:]); built.String() != query {
		return errVariableUntraced
	}
	return nil
}

// seriesOperand returns a variable that names a series, with no matcher to scope it, where PromQL takes a number too.
func seriesOperand(query, dialect string, variables map[string]string) (name string) {
	if dialect != provider.Prometheus {
		return ""
	}
	expr, err := promParser.ParseExpr(query)
	if err != nil { // it is for a server with a dialect of its own
		return ""
	}
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		selector, ok := node.(*parser.VectorSelector)
		if ok && len(selector.LabelMatchers) == 1 && selector.Name != "" && isOperand(path) {
			name = cmp.Or(name, nameOf(variables, selector.Name))
		}
		return nil
	})
	return name
}

func isOperand(path []parser.Node) bool {
	for _, node := range slices.Backward(path) {
		switch node.(type) {
		case *parser.ParenExpr, *parser.UnaryExpr:
		case *parser.BinaryExpr:
			return true
		default:
			return false
		}
	}
	return false
}

func nameOf(variables map[string]string, value string) string {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if variables[name] == value {
			return name
		}
	}
	return ""
}
