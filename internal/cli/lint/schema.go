package lint

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/haldane-cd/haldane/internal/cli/manifest"
	"github.com/haldane-cd/haldane/internal/cli/manifest/crd"
)

// noField is the path of an error that has none.
const noField = "<nil>"

// longestName is that of any object.
const longestName = 253

// renamed holds the fields of Flagger's earlier APIs, by what replaced them.
var renamed = map[string]string{"spec.canaryAnalysis": "analysis"}

// checkSchema replaces an object of ours with the form in which it would be stored.
func (l *linter) checkSchema(ctx context.Context, o *object) {
	group, _, _ := strings.Cut(o.GetAPIVersion(), "/")
	schema := crd.Of(o.GetKind())
	// Other projects have a Canary too.
	o.ours = len(crd.Kinds(group)) > 0 ||
		schema != nil && (group == "" || closestMatch(group, []string{schema.Group()}) != "")
	if !o.ours {
		return
	}
	switch o.rejected = true; {
	case schema == nil:
		l.add(o.at("kind"), Error, "UnknownKind", fmt.Sprintf("%s has no kind %q", group, o.GetKind()),
			suggest(o.GetKind(), crd.Kinds(group)))
		return
	case o.GetAPIVersion() != schema.APIVersion:
		l.add(o.at("apiVersion"), Error, "UnknownKind", fmt.Sprintf("apiVersion %q is not served", o.GetAPIVersion()),
			"write "+schema.APIVersion)
		return
	}
	if err := crd.CheckSize(o.Object); err != nil {
		l.abort(o.source.File, o.source.Line(""), err)
		return
	}
	verdict := schema.Admit(ctx, o.Unstructured)
	for _, path := range verdict.Unknown {
		l.add(o.at(path), Error, "UnknownField", path+" is not a field, so kubectl refuses it and other tools drop it",
			unknownFieldFix(schema, path))
	}
	for _, err := range verdict.Errors {
		if err.Field == noField && len(verdict.Errors) > 1 { // it repeats another
			continue
		}
		message, fix := explain(schema, err)
		l.add(o.at(err.Field), Error, "Schema", message, fix)
	}
	o.Unstructured, o.rejected = verdict.Stored, len(verdict.Errors) > 0
}

// unknownFieldFix guesses what an unknown field was meant to be, from a typo or from wrong indentation.
func unknownFieldFix(schema *crd.Schema, path string) string {
	steps := manifest.SplitPath(path)
	if len(steps) == 0 {
		return "remove it"
	}
	parent, name := steps[:len(steps)-1], steps[len(steps)-1]
	siblings := schema.Field(parent).Fields
	if meant := renamed[path] + closestMatch(name, siblings); meant != "" {
		return "write " + meant
	}
	for up := len(parent) - 1; up > 0; up-- {
		if slices.Contains(schema.Field(parent[:up]).Fields, name) {
			return "indent it less, to be a field of " + strings.Join(parent[:up], ".")
		}
	}
	for _, sibling := range siblings {
		if below := append(slices.Clone(parent), sibling); slices.Contains(schema.Field(below).Fields, name) {
			return "move it under " + strings.Join(below, ".")
		}
	}
	return "remove it"
}

var (
	inBody = regexp.MustCompile(`^\S* in body `)
	quoted = regexp.MustCompile(`"([^"]*)"`)
)

func explain(schema *crd.Schema, err *field.Error) (message, fix string) {
	described := schema.Field(manifest.SplitPath(err.Field))
	detail, got := inBody.ReplaceAllString(err.Detail, ""), fmt.Sprint(err.BadValue)
	switch {
	case err.Type == field.ErrorTypeRequired && detail == "":
		about, _, _ := strings.Cut(strings.Join(strings.Fields(described.Description), " "), ". ")
		return err.Field + " is missing", strings.TrimSuffix("add it: "+strings.TrimSuffix(about, "."), ": ")
	case err.Type == field.ErrorTypeRequired:
		return err.Field + " is missing or incomplete", detail
	case err.Type == field.ErrorTypeDuplicate:
		return err.Field + " repeats an earlier entry", "keep one of the two"
	case err.Type == field.ErrorTypeNotSupported:
		var allowed []string
		for _, found := range quoted.FindAllStringSubmatch(detail, -1) {
			allowed = append(allowed, strings.Fields(found[1])...) // which leaves out the empty value
		}
		return fmt.Sprintf("%s cannot be %q", err.Field, got), suggest(got, allowed)
	case err.Type == field.ErrorTypeTypeInvalid && described.Type != "":
		message = fmt.Sprintf("%s must be of type %s, not %s", err.Field, described.Type,
			strings.Replace(got, "float64", "number", 1))
		return message, wrongTypeFix(described.Type, got)
	}
	// A value is not repeated, since it may be an address with a token in it.
	if cause, advice := splitFix(strings.Replace(detail, "; ", ": ", 1)); advice != "" {
		return err.Field + ": " + cause, advice
	}
	if strings.HasPrefix(detail, "must") || strings.HasPrefix(detail, "should") {
		detail = "it " + detail
	}
	return err.Field + " is not valid", strings.TrimPrefix(detail, ": ")
}

func wrongTypeFix(wanted, got string) string {
	switch {
	case wanted == "string" && got != "object" && got != "array":
		return "put the value in quotes"
	case wanted == "integer":
		return "write a whole number, with no quotes or unit"
	case wanted == "number":
		return "write a number, with no quotes or unit"
	case wanted == "boolean":
		return "write true or false, with no quotes"
	case wanted == "array":
		return "begin each entry with a hyphen"
	default:
		return "check the indentation, and put a value that has braces in quotes"
	}
}

func suggest(got string, allowed []string) string {
	if meant := closestMatch(got, allowed); meant != "" {
		return "write " + meant
	}
	return "use one of " + strings.Join(allowed, ", ")
}

// closestMatch returns the candidate of which a word is probably a typo, or "".
func closestMatch(word string, candidates []string) (best string) {
	limit := min(len(word)/4+1, 3)
	for _, candidate := range candidates {
		if gap := len(word) - len(candidate); max(gap, -gap) > limit || len(word) > longestName {
			continue
		}
		d := editDistance(strings.ToLower(word), strings.ToLower(candidate), limit)
		if d < limit || d == limit && best == "" {
			best, limit = candidate, d
		}
	}
	return best
}

// editDistance is the Levenshtein distance, or some number above limit if it is more than that. Stopping early matters,
// since a missing name is compared with every object of its kind.
func editDistance(a, b string, limit int) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
		if slices.Min(row) > limit {
			break
		}
	}
	return row[len(b)]
}
