package node

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// configError is a fault in a pod's configuration. Trying again is pointless until something changes.
type configError string

func (e configError) Error() string { return string(e) }

type configKind string

const (
	configMap configKind = "ConfigMap"
	secret    configKind = "Secret"
)

// reference is one use of a ConfigMap or Secret.
type reference struct {
	kind     configKind
	name     string
	keys     []string // that must be in it
	optional *bool
}

// resolver reads from the API server, since a cache could give a new pod the config that was just replaced.
type resolver struct {
	client    kubernetes.Interface
	namespace string
}

// resolve returns the main container's environment, once all that the pod requires exists.
func (r resolver) resolve(ctx context.Context, pod *corev1.Pod) (map[string]string, error) {
	for _, volume := range pod.Spec.Volumes {
		for _, ref := range volumeReferences(volume) {
			if _, err := r.read(ctx, ref); err != nil {
				return nil, err
			}
		}
	}
	envs := map[string]map[string]string{}
	for _, c := range allContainers(pod) {
		env, err := r.environment(ctx, c)
		if err != nil {
			return nil, err
		}
		envs[c.Name] = env
	}
	return envs[mainContainer(pod).Name], nil
}

func (r resolver) environment(ctx context.Context, c corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, from := range c.EnvFrom {
		data, err := r.read(ctx, envFromReference(from))
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = value
		}
	}
	for _, variable := range c.Env {
		ref, ok := keyReference(variable.ValueFrom)
		if !ok {
			env[variable.Name] = variable.Value
			continue
		}
		data, err := r.read(ctx, ref)
		if err != nil {
			return nil, err
		}
		if value, ok := data[ref.keys[0]]; ok {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (r resolver) read(ctx context.Context, ref reference) (map[string]string, error) {
	data, err := r.get(ctx, ref)
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return nil, err
	case ref.optional != nil && *ref.optional:
		return data, nil
	case err != nil:
		return nil, configError(fmt.Sprintf("%s %s not found: create it", ref.kind, ref.name))
	}
	for _, key := range ref.keys {
		if _, ok := data[key]; !ok {
			return nil, configError(fmt.Sprintf("%s %s has no key %s: add it", ref.kind, ref.name, key))
		}
	}
	return data, nil
}

func (r resolver) get(ctx context.Context, ref reference) (map[string]string, error) {
	if ref.kind == secret {
		object, err := r.client.CoreV1().Secrets(r.namespace).Get(ctx, ref.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return asText(object.Data), nil
	}
	object, err := r.client.CoreV1().ConfigMaps(r.namespace).Get(ctx, ref.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data := asText(object.BinaryData)
	maps.Copy(data, object.Data)
	return data, nil
}

func asText(binary map[string][]byte) map[string]string {
	text := make(map[string]string, len(binary))
	for key, value := range binary {
		text[key] = string(value)
	}
	return text
}

func envFromReference(from corev1.EnvFromSource) reference {
	if s := from.SecretRef; s != nil {
		return reference{secret, s.Name, nil, s.Optional}
	}
	return reference{configMap, from.ConfigMapRef.Name, nil, from.ConfigMapRef.Optional}
}

func keyReference(from *corev1.EnvVarSource) (reference, bool) {
	if from == nil {
		return reference{}, false
	}
	if c := from.ConfigMapKeyRef; c != nil {
		return reference{configMap, c.Name, []string{c.Key}, c.Optional}, true
	}
	if s := from.SecretKeyRef; s != nil {
		return reference{secret, s.Name, []string{s.Key}, s.Optional}, true
	}
	return reference{}, false
}

func volumeReferences(volume corev1.Volume) []reference {
	var refs []reference
	add := func(kind configKind, name string, items []corev1.KeyToPath, optional *bool) {
		ref := reference{kind: kind, name: name, optional: optional}
		for _, item := range items {
			ref.keys = append(ref.keys, item.Key)
		}
		refs = append(refs, ref)
	}
	if c := volume.ConfigMap; c != nil {
		add(configMap, c.Name, c.Items, c.Optional)
	}
	if s := volume.Secret; s != nil {
		add(secret, s.SecretName, s.Items, s.Optional)
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			if c := source.ConfigMap; c != nil {
				add(configMap, c.Name, c.Items, c.Optional)
			}
			if s := source.Secret; s != nil {
				add(secret, s.Name, s.Items, s.Optional)
			}
		}
	}
	return refs
}
