package analysis

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

// text/template cannot be interrupted and has no limits of its own, yet templates are rendered
// on a worker. So work is counted, not timed: a template is valid or not on every machine alike.
const (
	// maxSteps counts the nodes of a template, once for each time that they may run.
	maxSteps = 10_000
	// loopSteps is the price of starting a loop. An error leaves nested loops in quadratic time.
	loopSteps = 100
	// maxBuiltBytes is the sum of the strings that a template's functions return.
	maxBuiltBytes = 1 << 20
	// maxCallBytes limits what one call could build at worst, which is reckoned before the call.
	maxCallBytes = 8 << 20

	// maxEscape is the most bytes that any verb or escaper makes of one.
	maxEscape = 6
	// maxScalar covers any number, and fmt's remarks on a wrong verb.
	maxScalar = 1 << 10
	// maxStarWidth is fmt's own limit on a width that is given as an argument.
	maxStarWidth = 1e6

	stepFunc = "step"
)

var (
	errTooManySteps = limitError(fmt.Sprintf("the query takes more than %d steps to render: shorten its loops, "+
		"or remove its recursion", maxSteps))
	errTooMuchText = limitError("the query builds too much text while rendering: use smaller printf widths and " +
		"shorter variables")
)

// limitError is reported without the position that text/template adds.
type limitError string

func (e limitError) Error() string { return string(e) }

// budget is what one rendering has used.
type budget struct {
	steps, built int
	// entries and entryBytes measure the metric's variables, the only collection that a template can hold.
	entries, entryBytes int
}

// limitWork makes a parsed template fail once it has done too much.
func limitWork(t *template.Template, variables map[string]string) {
	b := &budget{entries: len(variables)}
	for key, value := range variables {
		b.entryBytes += len(key) + len(value)
	}
	for _, defined := range t.Templates() {
		b.countOnEntry(defined.Root)
	}
	// Added after parsing, so that a template cannot name stepFunc itself.
	t.Funcs(template.FuncMap{
		stepFunc: b.step, "printf": b.printf, "print": b.limited(fmt.Sprint), "println": b.limited(fmt.Sprintln),
		"html": b.limited(template.HTMLEscaper), "js": b.limited(template.JSEscaper),
		"urlquery": b.limited(template.URLQueryEscaper),
	})
}

// countOnEntry makes a list that can run repeatedly, a template or a loop's body, count its steps on each run.
func (b *budget) countOnEntry(list *parse.ListNode) {
	weight := b.count(list)
	call := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{
		parse.NewIdentifier(stepFunc),
		&parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(weight), Text: strconv.Itoa(weight)},
	}}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{call}}
	list.Nodes = append([]parse.Node{&parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipe}}, list.Nodes...)
}

// count counts the nodes that one pass over node may run, and makes the loops in it count theirs.
func (b *budget) count(node parse.Node) int {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			return 1 + countAll(b, n.Nodes)
		}
	case *parse.PipeNode:
		if n != nil {
			return len(n.Decl) + countAll(b, n.Cmds)
		}
	case *parse.CommandNode:
		return 1 + countAll(b, n.Args)
	case *parse.ActionNode:
		return b.count(n.Pipe)
	case *parse.ChainNode:
		return 1 + b.count(n.Node)
	case *parse.TemplateNode:
		return 1 + b.count(n.Pipe)
	case *parse.IfNode:
		return b.count(n.Pipe) + b.count(n.List) + b.count(n.ElseList)
	case *parse.WithNode:
		return b.count(n.Pipe) + b.count(n.List) + b.count(n.ElseList)
	case *parse.RangeNode:
		b.countOnEntry(n.List)
		// A map is sorted first, even if the loop breaks at once.
		return loopSteps + b.entries + b.count(n.Pipe) + b.count(n.ElseList)
	}
	return 1
}

func countAll[N parse.Node](b *budget, nodes []N) (weight int) {
	for _, node := range nodes {
		weight += b.count(node)
	}
	return weight
}

func (b *budget) step(weight int) (string, error) {
	if b.steps += weight; b.steps > maxSteps {
		return "", errTooManySteps
	}
	return "", nil
}

func (b *budget) limited(join func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		total, _, _ := b.measure(args)
		return b.build(total, func() string { return join(args...) })
	}
}

var (
	// verbPrefix takes in the flags, width and precision of a verb, and at times more than fmt would.
	verbPrefix = regexp.MustCompile(`%[^%a-zA-Z]*`)
	number     = regexp.MustCompile(`[0-9]+`)
)

// printf reckons that every verb prints the largest argument, as %[1]s lets it.
func (b *budget) printf(format string, args ...any) (string, error) {
	if _, err := b.step(len(format) / 16); err != nil {
		return "", err
	}
	worst, largest, padded := b.measure(args)
	for _, prefix := range verbPrefix.FindAllString(format, -1) {
		width := maxStarWidth * float64(strings.Count(prefix, "*"))
		for _, digits := range number.FindAllString(prefix, -1) {
			n, _ := strconv.ParseFloat(digits, 64) // Too many digits give infinity.
			width += n
		}
		worst += largest + padded*width
	}
	return b.build(worst, func() string { return fmt.Sprintf(format, args...) })
}

// measure bounds the printed size of all arguments and of the largest, and how often one width can apply.
func (b *budget) measure(args []any) (total, largest, padded float64) {
	padded = 2 // A complex number has two parts.
	for _, arg := range args {
		size := float64(maxScalar)
		switch arg := arg.(type) {
		case string:
			size += float64(maxEscape * len(arg))
		case variable:
			size += float64(maxEscape * len(arg.String()))
		case map[string]string, map[string]variable:
			size += float64(maxEscape*b.entryBytes + 32*b.entries)
			padded = float64(2 + 2*b.entries)
		}
		total, largest = total+size, max(largest, size)
	}
	return total, largest, padded
}

func (b *budget) build(worst float64, call func() string) (string, error) {
	if worst > maxCallBytes {
		return "", errTooMuchText
	}
	text := call()
	if b.built += len(text); b.built > maxBuiltBytes {
		return "", errTooMuchText
	}
	return text, nil
}
