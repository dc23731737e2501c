package workload

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/haldane-cd/haldane/internal/kube"
	"github.com/haldane-cd/haldane/internal/kube/fields"
)

// Template is a pod template as the API server sent it. It is never decoded into our Go types,
// which would drop fields newer than they are.
type Template map[string]any

// Outline is what decisions need to know of a template.
type Outline struct {
	// Fingerprint is equal for templates that mean the same. It is never stored, so it may
	// change between versions of the controller.
	Fingerprint string
	// Size is in bytes of JSON.
	Size int
	// Containers and Images are those of the regular containers.
	Containers, Images []string
	Configs            []ConfigRef
	Ports              []Port
	// Claims names the PersistentVolumeClaims that it mounts.
	Claims []string
	// SplitLabel is its value of the label that both sides of a replica split share.
	SplitLabel string
}

// Port is a port of a regular container.
type Port struct {
	Container string
	// Index is its place in the container's list.
	Index    int
	Name     string
	Number   int32
	Protocol corev1.Protocol
}

// Outline summarises t.
func (t Template) Outline() Outline {
	o := Outline{Configs: t.configRefs(), SplitLabel: t.splitLabel()}
	o.Fingerprint, o.Size = kube.HashAndSize(t.Normal())
	for _, volume := range fields.Items(fields.Map(t, "spec"), "volumes") {
		if claim := text(fields.Map(volume, "persistentVolumeClaim"), "claimName"); claim != "" {
			o.Claims = append(o.Claims, claim)
		}
	}
	for _, container := range fields.Items(fields.Map(t, "spec"), "containers") {
		o.Containers, o.Images = append(
			o.Containers,
			text(container, "name"),
		), append(
			o.Images,
			text(container, "image"),
		)
		for i, port := range fields.Items(container, "ports") {
			number, _ := port["containerPort"].(int64)
			o.Ports = append(o.Ports, Port{
				Container: text(container, "name"), Index: i, Name: text(port, "name"),
				Number:   int32(number), //nolint:gosec // the API server keeps it under 65536
				Protocol: cmp.Or(corev1.Protocol(text(port, "protocol")), corev1.ProtocolTCP),
			})
		}
	}
	return o
}

// Normal returns a copy of t without nulls, which servers of different versions add or leave out.
func (t Template) Normal() Template {
	normal, _ := withoutNulls(map[string]any(t)).(map[string]any)
	return normal
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, field := range value {
			if field != nil {
				kept[key] = withoutNulls(field)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, item := range value {
			kept[i] = withoutNulls(item)
		}
		return kept
	default:
		return value
	}
}

func text(fields map[string]any, key string) string {
	s, _ := fields[key].(string)
	return s
}
