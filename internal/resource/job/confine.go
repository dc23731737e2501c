package job

import (
	"fmt"
	"maps"
	"slices"

	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// allowList says what a value may hold. It names what is allowed, so a field that Kubernetes gains later is refused.
type allowList struct {
	// fields, if not nil, holds the only keys of an object, or of each object in a list.
	fields keys
	// only, if set, is the one value allowed, as text.
	only string
}

// keys has what is allowed under each key of an object.
type keys map[string]allowList

// object allows anything under the plain keys, and what the rest say under theirs.
func object(rest keys, plain ...string) allowList {
	s := allowList{fields: keys{}}
	maps.Copy(s.fields, rest)
	for _, key := range plain {
		s.fields[key] = allowList{}
	}
	return s
}

var (
	defaultSeccomp = object(keys{"type": {only: "RuntimeDefault"}})

	confinedContainer = object(keys{
		"env":          object(keys{"valueFrom": object(nil, "fieldRef", "resourceFieldRef")}, "name", "value"),
		"resources":    object(nil, "requests", "limits"),
		"volumeMounts": object(nil, "name", "mountPath", "subPath", "readOnly"),
		"securityContext": object(keys{
			"allowPrivilegeEscalation": {only: "false"}, "privileged": {only: "false"},
			"capabilities": object(nil, "drop"), "seccompProfile": defaultSeccomp,
		}, "runAsUser", "runAsGroup", "runAsNonRoot", "readOnlyRootFilesystem"),
	}, "name", "image", "imagePullPolicy", "command", "args", "workingDir", "terminationMessagePath",
		"terminationMessagePolicy")

	// A label can join a Service or pass a NetworkPolicy, and an annotation can have a webhook inject
	// credentials. The only ones allowed are those that decline a mesh's proxy.
	confinedMetadata = object(keys{
		"labels": object(keys{
			"sidecar.istio.io/inject": {only: "false"}, "kuma.io/sidecar-injection": {only: "disabled"},
		}),
		"annotations": object(keys{"linkerd.io/inject": {only: "disabled"}}),
	})

	confinedPod = object(keys{
		"containers": confinedContainer, "initContainers": confinedContainer,
		"volumes": object(nil, "name", "emptyDir"),
		"securityContext": object(keys{"seccompProfile": defaultSeccomp}, "runAsUser", "runAsGroup",
			"runAsNonRoot", "fsGroup"),
		"automountServiceAccountToken": {only: "false"},
	}, "restartPolicy", "nodeSelector", "terminationGracePeriodSeconds")

	// confinedJob is what a Canary's author may set in a Job's spec.
	confinedJob = object(keys{"template": object(keys{"metadata": confinedMetadata, "spec": confinedPod})},
		"backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished", "parallelism", "completions",
		"completionMode", "podFailurePolicy")
)

// forbidden returns the paths that the value at a path may not have.
func (s allowList) forbidden(path string, value any) (paths []string) {
	if s.only != "" && value != nil && fmt.Sprint(value) != s.only {
		return []string{path + " other than " + s.only}
	}
	if s.fields == nil {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			paths = append(paths, s.forbidden(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	case map[string]any:
		if path != "" {
			path += "."
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if inner, allowed := s.fields[key]; allowed {
				paths = append(paths, inner.forbidden(path+key, value[key])...)
			} else if value[key] != nil || key != "creationTimestamp" { // kubectl writes that one
				paths = append(paths, path+key)
			}
		}
	}
	return paths
}

// confine takes away the token and privileges that pods have by default, and fills in defaults that suit a check.
func confine(spec map[string]any) {
	pod := fields.Map(spec, "template", "spec")
	pod["automountServiceAccountToken"] = false
	fields.Set(pod, "RuntimeDefault", "securityContext", "seccompProfile", "type")
	if pod["restartPolicy"] == nil {
		pod["restartPolicy"] = "Never"
	}
	for _, container := range containers(spec) {
		fields.Set(container, false, "securityContext", "allowPrivilegeEscalation")
		fields.Map(container, "securityContext")["capabilities"] = map[string]any{"drop": []any{"ALL"}}
		if container["terminationMessagePolicy"] == nil {
			container["terminationMessagePolicy"] = "FallbackToLogsOnError"
		}
	}
}
