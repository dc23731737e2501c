package query

import (
	"regexp"
	"strings"
)

// meaning is what a label's value names. The text is the row's title in the docs.
type meaning string

const (
	unknown      meaning = ""
	pod          meaning = "Pod"
	workload     meaning = "Workload"
	app          meaning = "App"
	service      meaning = "Service"
	maybeService meaning = "Perhaps a Service"
	application  meaning = "APM application"
	namespace    meaning = "Namespace"
	unrelated    meaning = "Something else"
)

// labelTable decides what follows the primary. A test holds the docs to it.
var labelTable = map[meaning][]string{
	pod: {
		"pod", "pod_name", "full_pod_name", "replicaset", "replicaset_name",
		"owner_name", "created_by_name", "controller_name",
	},
	workload: {
		"workload", "workload_name", "deployment", "deployment_name",
		"daemonset", "daemonset_name", "top_level_controller_name",
	},
	app: {"app"},
	service: {
		"service", "svc", "kubernetes_name", "kubernetes_service_name", "k8s_service_name",
		"destination_service_name", "envoy_cluster_name", "envoy_cluster",
	},
	maybeService: {"job", "instance", "cluster_name", "upstream", "backend"},
	application:  {"app_name", "application", "service_name", "entity_name", "cloud_role_name"},
	namespace: {
		"namespace", "namespace_name", "pod_namespace", "workload_namespace",
		"destination_service_namespace",
	},
	unrelated: {
		"container", "container_name", "image", "ingress", "host", "hostname", "authority",
		"node", "path", "queue", "queue_name", "topic", "consumer_group", "entrypoint",
		"app.kubernetes.io/name", "app.kubernetes.io/instance",
		"app.kubernetes.io/component", "app.kubernetes.io/part-of",
	},
}

// party is the end of a request that a label describes. Each end has its own namespace.
type party int

const (
	scraped party = iota
	caller
	callee
)

// exported is what Prometheus puts before a label that collides with one of the scrape's own.
const exported = "exported_"

// labelPrefixes are what collectors put before a label without changing its meaning.
var labelPrefixes = map[string]party{
	exported: scraped, "label_": scraped, "labels_": scraped, "pod_label_": scraped,
	"kubernetes_": scraped, "kube_": scraped, "k8s_": scraped,
	"resource_labels_": scraped, "metric_labels_": scraped,
	"metadata_user_labels_": scraped, "metadata_system_labels_": scraped,
	"source_": caller, "src_": caller, "destination_": callee, "dst_": callee,
}

// label is what is known about a label from its name.
type label struct {
	meaning     meaning
	party       party
	exported    bool
	selectorKey bool
}

// resolveLabel strips prefixes until it finds the selector key or a row of the table.
func resolveLabel(name, selectorKey string) label {
	name, selectorKey = sanitise(name), sanitise(selectorKey)
	// Datadog's spelling of the recommended labels.
	alias := strings.Replace(selectorKey, "app_kubernetes_io_", "kube_app_", 1)
	l := label{exported: strings.HasPrefix(name, exported)}
	for name != "" {
		prefix := prefixOf(name)
		if p := labelPrefixes[prefix]; p != scraped {
			l.party = p
		}
		l.meaning = meanings[withoutUnderscores(name)]
		l.selectorKey = name == selectorKey || name == alias
		if l.meaning != unknown || l.selectorKey || prefix == "" {
			break
		}
		name = name[len(prefix):]
	}
	return l
}

// prefixOf relies on no prefix being the start of another.
func prefixOf(name string) string {
	for prefix := range labelPrefixes {
		if strings.HasPrefix(name, prefix) {
			return prefix
		}
	}
	return ""
}

var meanings = func() map[string]meaning {
	index := map[string]meaning{}
	for m, names := range labelTable {
		for _, name := range names {
			index[withoutUnderscores(sanitise(name))] = m
		}
	}
	return index
}()

var punctuation = regexp.MustCompile(`[^a-z0-9]`)

// sanitise spells a name as Prometheus would, in lower case.
func sanitise(name string) string {
	return punctuation.ReplaceAllString(strings.ToLower(name), "_")
}

// withoutUnderscores makes pod_name and podName one label.
func withoutUnderscores(sanitised string) string {
	return strings.ReplaceAll(sanitised, "_", "")
}
