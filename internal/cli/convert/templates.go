package convert

import (
	"regexp"
	"slices"
)

// readAnalysis converts the metrics of the templates that an analysis names. instead says what is done about one
// that cannot be.
func (a *app) readAnalysis(analysis field, instead string) (found checks) {
	var specs []field
	for refs := analysis.get("templates").items(); len(refs) > 0; refs = refs[1:] {
		spec, ok := a.readTemplate(refs[0])
		if !ok {
			refs[0].differs("add it with -f", "that template is not in these files, so %s", instead)
			found.incomplete = true
		} else if !slices.ContainsFunc(specs, func(s field) bool { return s.reading == spec.reading }) {
			specs, refs = append(specs, spec), append(refs, spec.get("templates").items()...)
		}
	}
	analysis.get("analysisRunMetadata").drop(Note, "Haldane makes no AnalysisRun", "")
	var dryRun []*regexp.Regexp
	for _, part := range append(specs[:len(specs):len(specs)], analysis) {
		part.get("measurementRetention").drop(Note, "the Canary's status has each check's last values", "")
		dryRun = append(dryRun, readPatterns(part.get("dryRun"))...)
	}
	args := a.readArguments(specs, analysis)
	for _, spec := range specs {
		for _, metric := range spec.get("metrics").items() {
			name := metric.get("name").required()
			dry := slices.ContainsFunc(dryRun, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
			c, err := a.convertMetric(metric, args, dry)
			switch {
			case err == nil:
				found.list = append(found.list, c)
			case dry:
				metric.take()
				err.at.differs(err.fix, "%s, so metric %s is left out", err.why, name)
			default:
				metric.take()
				err.at.differs(err.fix, "%s, so metric %s is left out and %s", err.why, name, instead)
				found.incomplete = true
			}
		}
	}
	return found
}

func (a *app) readTemplate(ref field) (spec field, ok bool) {
	kind := templateKind
	if ref.get("clusterScope").flag() {
		kind = clusterTemplateKind
	}
	o := a.lookUp(kind, ref.get("templateName").required())
	if o == nil {
		return field{}, false
	}
	if _, ok := a.templates[o]; !ok {
		root := a.read(o.source)
		o.replaced, a.templates[o] = kind == templateKind, root
		a.readIdentity(root)
		// They describe the template, and not its metrics.
		root.get("metadata", "labels").take()
		root.get("metadata", "annotations").take()
	}
	return a.templates[o].get("spec"), true
}

func readPatterns(list field) (patterns []*regexp.Regexp) {
	for _, item := range list.items() {
		name := item.get("metricName")
		pattern, err := regexp.Compile(name.required())
		if err != nil {
			name.invalid("must be a regular expression")
			continue
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}
