package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// argument is the value of {{args.name}}.
type argument struct {
	text string
	// template stands for it in a query, if it has no text until the controller gives it one.
	template string
	// unknown says why it has no text, and fix what to do about that.
	unknown, fix string
}

type arguments map[string]argument

// podsTemplate matches the names of the judged side's pods.
const podsTemplate = "{{ pods }}"

// readArguments merges what the templates declare with what the Rollout passes. As in Argo, it may pass more.
func (a *app) readArguments(templates []field, analysis field) arguments {
	args := arguments{}
	for _, spec := range templates {
		for _, f := range spec.get("args").items() {
			name := f.get("name").required()
			if arg, stated := a.readArgument(f); stated || args[name] == (argument{}) {
				args[name] = arg
			}
		}
	}
	for _, f := range analysis.get("args").items() {
		name := f.get("name").required()
		if _, declared := args[name]; !declared {
			f.take()
		} else if arg, stated := a.readArgument(f); stated {
			args[name] = arg
		} else {
			args[name] = argument{}
		}
	}
	return args
}

func (a *app) readArgument(f field) (arg argument, stated bool) {
	text, from := f.get("value").text(), f.get("valueFrom")
	switch hash := from.get("podTemplateHashValue").text(); {
	case hash != "":
		arg = argument{
			unknown: "is a pod template's hash, which only Argo has",
			fix:     "pick the pods by " + podsTemplate,
		}
		if hash == "Latest" {
			arg.template = podsTemplate
		}
		return arg, true
	case from.get("secretKeyRef").take().exists():
		return argument{unknown: "comes from a Secret", fix: "use a MetricTemplate's secretRef, or a Job's env"}, true
	case from.get("fieldRef").exists():
		return a.readFieldRef(from.get("fieldRef", "fieldPath")), true
	case from.exists() || !f.get("value").exists():
		return argument{unknown: "has no value", fix: "give it one in the Rollout's args"}, false
	}
	return argument{text: text}, true
}

var metadataPath = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.+)'\]$`)

func (a *app) readFieldRef(f field) argument {
	path := f.required()
	namespace := cmp.Or(a.rollout.GetNamespace(), a.namespace)
	switch key := metadataPath.FindStringSubmatch(path); {
	case path == "metadata.name":
		return argument{text: a.rollout.GetName()}
	case path == "metadata.namespace" && namespace != "":
		return argument{text: namespace}
	case path == "metadata.namespace":
		return argument{template: "{{ namespace }}", unknown: "is the namespace, which is not stated", fix: "pass -n"}
	case key != nil:
		f.differs("if it changes with each release, pick the pods by "+podsTemplate,
			"its present value is written out, and will not follow a change")
		return argument{text: a.root.get("metadata", key[1], key[2]).text()}
	}
	return argument{unknown: "is a field of the live Rollout", fix: "write its value out"}
}

// obstacle is why a metric cannot be carried over.
type obstacle struct {
	at       field
	why, fix string
}

var placeholder = regexp.MustCompile(`(?s)\{\{(.*?)\}\}`)

// resolver fills in the arguments of one metric, and keeps the first obstacle that it meets.
type resolver struct {
	args    arguments
	blocked *obstacle
}

func (r *resolver) block(at field, why, fix string) {
	r.blocked = cmp.Or(r.blocked, &obstacle{at, why, fix})
}

func (r *resolver) lookUp(tag string) (name string, arg argument) {
	name, isArgument := strings.CutPrefix(strings.TrimSpace(tag), "args.")
	if arg, declared := r.args[name]; declared && isArgument {
		return name, arg
	}
	return name, argument{unknown: "is not declared", fix: "add it to the template's args"}
}

func (r *resolver) fill(at field, text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(tag string) string {
		name, arg := r.lookUp(tag[2 : len(tag)-2])
		if arg.unknown != "" {
			r.block(at, fmt.Sprintf("argument %.63s %s", name, arg.unknown), arg.fix)
		}
		return arg.text
	})
}

func (r *resolver) text(f field) string { return r.fill(f, f.text()) }

// resolved returns the field with the arguments filled in, at any depth.
func (r *resolver) resolved(f field) field {
	var walk func(value any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case string:
			return r.fill(f, value)
		case []any:
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = walk(item)
			}
			return list
		case map[string]any:
			mapping := make(map[string]any, len(value))
			for _, key := range slices.Sorted(maps.Keys(value)) {
				mapping[r.fill(f, key)] = walk(value[key])
			}
			return mapping
		}
		return value
	}
	f.value = walk(f.value)
	return f.take()
}

// escape keeps text from being read as a template.
func escape(text string) string { return strings.ReplaceAll(text, "{{", `{{"{{"}}`) }

// hashMatcher ends the text before an argument that is all of a PromQL label's value.
var hashMatcher = regexp.MustCompile(`\w+\s*=~?\s*"$`)

// query returns a field as one of Haldane's templates.
func (r *resolver) query(f field) string {
	var result strings.Builder
	source, from := f.required(), 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(source, -1) {
		_, arg := r.lookUp(source[at[2]:at[3]])
		if arg.template == "" {
			continue
		}
		before := r.fill(f, source[from:at[0]])
		if arg.template == podsTemplate {
			if !hashMatcher.MatchString(before) || !strings.HasPrefix(source[at[1]:], `"`) {
				continue
			}
			before = hashMatcher.ReplaceAllString(before, `pod=~"`)
			f.differs("check that its series have the label pod",
				"picks the new revision by the names of its pods, in place of Argo's hash")
		}
		if before = escape(before); strings.HasSuffix(before, "{") { // which would join the template's own
			before = strings.TrimSuffix(before, "{") + `{{"{"}}`
		}
		result.WriteString(before + arg.template)
		from = at[1]
	}
	return result.String() + escape(r.fill(f, source[from:]))
}
