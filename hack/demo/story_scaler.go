package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	kedav1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"

	"github.com/haldane-cd/haldane/internal/resource/scaler"
)

// describeClone shows the primary's ScaledObject against its source, when it appears and when its queries change.
func describeClone(was, now snapshot) (told []string) {
	source, clone := now.canary.scaler, now.primary.scaler
	if source == nil || clone == nil {
		return nil
	}
	if was.primary.scaler == nil {
		told = append(told, fmt.Sprintf("ScaledObject %s %s as %s, for Deployment %s",
			source.Name, cyan("cloned"), clone.Name, clone.Spec.ScaleTargetRef.Name))
	} else if slices.Equal(queries(was.primary.scaler), queries(clone)) {
		return nil
	}
	before, after := queries(source), queries(clone)
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			told = append(told, fmt.Sprintf("Query %s in %s:\n%s", cyan("rewritten"), clone.Name,
				diff(before[i], after[i])))
		}
	}
	return told
}

func queries(so *kedav1.ScaledObject) (texts []string) {
	for _, trigger := range so.Spec.Triggers {
		if !scaler.IsProbe(trigger.Name) {
			texts = append(texts, strings.TrimSpace(trigger.Metadata["query"]))
		}
	}
	return texts
}

// diff pairs lines by position, which is enough because a rewrite keeps a query's layout.
func diff(before, after string) string {
	a, b := strings.Split(before, "\n"), strings.Split(after, "\n")
	var lines []string
	for i := range max(len(a), len(b)) {
		if i < len(a) && i < len(b) && a[i] == b[i] {
			lines = append(lines, "  "+a[i])
			continue
		}
		if i < len(a) {
			lines = append(lines, red("- "+a[i]))
		}
		if i < len(b) {
			lines = append(lines, green("+ "+b[i]))
		}
	}
	return strings.Join(lines, "\n")
}

func describePause(was, now side) []string {
	if now.scaler == nil || was.paused() == now.paused() {
		return nil
	}
	verb := "resumed"
	if now.paused() {
		verb = "paused"
	}
	return []string{fmt.Sprintf("ScaledObject %s %s%s", now.scaler.Name, cyan(verb), dim(pauseAnnotations(now.scaler)))}
}

func pauseAnnotations(scaler *kedav1.ScaledObject) (text string) {
	for _, key := range slices.Sorted(maps.Keys(scaler.Annotations)) {
		if strings.HasPrefix(key, kedav1.PausedAnnotation) {
			text += fmt.Sprintf("  %s=%s", key, scaler.Annotations[key])
		}
	}
	return text
}

func describeHPAs(was, now []string) (told []string) {
	for _, name := range now {
		if !slices.Contains(was, name) {
			told = append(told, cyan("KEDA")+" made HPA "+name)
		}
	}
	for _, name := range was {
		if !slices.Contains(now, name) {
			told = append(told, cyan("KEDA")+" removed HPA "+name)
		}
	}
	return told
}
