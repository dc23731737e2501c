package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"
)

// format is the value of -o. It is empty for text.
type format string

const (
	formatJSON format = "json"
	formatYAML format = "yaml"
)

// bindOutput gives a subcommand -o.
func (e *env) bindOutput(cmd *cobra.Command) {
	cmd.Flags().VarP(&e.output, "output", "o", "Print json or yaml in place of text")
	completeFlag(cmd, "output", "json", "yaml")
}

func completeFlag(cmd *cobra.Command, name string, values ...string) {
	// The flag exists.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

// print writes value in the format of -o, or calls text if there is none.
func (e *env) print(value any, text func()) error {
	switch e.output {
	case formatJSON:
		encoder := json.NewEncoder(e.Out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	case formatYAML:
		data, err := yaml.Marshal(value)
		if err == nil {
			_, err = e.Out.Write(data)
		}
		return err
	default:
		text()
		return nil
	}
}

// printAndExit prints as print does, and then ends the program with a code.
func (e *env) printAndExit(code int, value any, text func()) error {
	if err := e.print(value, text); err != nil || code == ExitOK {
		return err
	}
	return exitError{code: code}
}

// printf writes to the standard output, and errorf to the standard error.
// Pass text from the cluster through oneLine.
func (e *env) printf(format string, args ...any) { _, _ = fmt.Fprintf(e.Out, format, args...) }

func (e *env) errorf(format string, args ...any) { _, _ = fmt.Fprintf(e.Err, format, args...) }

// warnf writes a warning of one line to the standard error.
func (e *env) warnf(format string, args ...any) {
	e.errorf("warning: %s\n", oneLine(fmt.Sprintf(format, args...)))
}

// oneLine makes text from the cluster safe for a terminal: one line, with no control characters.
func oneLine(text string) string { return strings.ReplaceAll(stripControl(text), "\n", " ") }

func stripControl(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return ' '
		}
		return r
	}, text)
}

// colour is an SGR parameter.
type colour string

const (
	normal colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// colourize returns plain text, in colour if the output is a terminal and NO_COLOR is not set.
func (e *env) colourize(c colour, text string) string {
	if c == normal || text == "" || os.Getenv("NO_COLOR") != "" || !isTerminal(e.Out) {
		return oneLine(text)
	}
	return "\x1b[" + string(c) + "m" + oneLine(text) + "\x1b[0m"
}

// cell is one entry of a table.
type cell struct {
	text   string
	colour colour
}

// cells returns a row with no colour.
func cells(texts ...string) (row []cell) {
	for _, text := range texts {
		row = append(row, cell{text: text})
	}
	return row
}

// table returns rows in columns. Unlike a tabwriter, it does not count colour as width.
func (e *env) table(indent string, rows [][]cell) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(c.text))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		line := indent
		for i, c := range row {
			line += e.colourize(c.colour, c.text) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text)+3)
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

// tables returns those that have rows, with an empty line between them.
func (e *env) tables(all ...[][]cell) string {
	var texts []string
	for _, rows := range all {
		if len(rows) > 0 {
			texts = append(texts, e.table("", rows))
		}
	}
	return strings.Join(texts, "\n")
}

// plural writes a number with the right form of its noun.
func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func ago(t time.Time) string { return duration.HumanDuration(max(time.Since(t), 0)) + " ago" }

func images(list []string) string { return cmp.Or(strings.Join(list, ","), "-") }
