package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// subject is a controller to be measured.
type subject struct {
	name, path string
	// args returns its flags, less the kubeconfig.
	args func(prometheus string) []string
	// crds holds those that a sandbox lacks.
	crds string
	// app is the objects of one app, in which NAME stands for its name.
	app []manifest
	// release is the kind that reports progress, and workload the one that has the image.
	release, workload schema.GroupVersionResource
	stage             func(*unstructured.Unstructured) stage
}

type manifest struct {
	resource schema.GroupVersionResource
	yaml     string
}

var (
	configMaps      = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	services        = schema.GroupVersionResource{Version: "v1", Resource: "services"}
	deployments     = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	canaries        = schema.GroupVersionResource{Group: "flagger.app", Version: "v1beta1", Resource: "canaries"}
	rollouts        = schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}
	traefikServices = schema.GroupVersionResource{Group: "traefik.io", Version: "v1alpha1", Resource: "traefikservices"}
)

const podsSpec = `
  replicas: 1
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      containers:
      - name: app
        image: app:1
        ports: [{name: http, containerPort: 8080}]
        envFrom: [{configMapRef: {name: NAME}}]
        readinessProbe: {httpGet: {path: /, port: http}}
        resources: {requests: {cpu: 10m, memory: 16Mi}}`

var (
	configMap = manifest{
		configMaps, `{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {GREETING: hello}}`,
	}
	deployment = manifest{
		deployments, "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: NAME}\nspec:" + podsSpec,
	}
)

// twoSteps is the release that every subject is given.
const twoSteps = `analysis: {interval: 10s, threshold: 1, stepWeights: [25, 50]}`

// flaggerLike is a subject that serves Canaries, whose spec ends with the given fields.
func flaggerLike(name, path, spec string, flags ...string) subject {
	return subject{
		name: name, path: path, release: canaries, workload: deployments, stage: canaryStage,
		args: func(prometheus string) []string {
			return append([]string{"-mesh-provider=traefik", "-metrics-server=" +
				prometheus, "-log-level=info", "-port=0", "-kubeconfig-qps=100"}, flags...)
		},
		app: []manifest{configMap, deployment,
			{canaries, `{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: NAME},
 spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: NAME}, service: {port: 80, targetPort: 8080}, ` +
				spec + `}}`}},
	}
}

func (s settings) haldaneWith(spec string, flags ...string) subject {
	return flaggerLike("Haldane", s.haldane, spec, append([]string{"-bind-address=127.0.0.1", "-enable-pprof"},
		flags...)...)
}

// headless spares the API server from finding cluster IPs, which it does ever more slowly among thousands of Services.
func (of subject) headless() subject {
	of.app = slices.Clone(of.app)
	for i, m := range of.app {
		of.app[i].yaml = strings.Replace(m.yaml, "service: {", "service: {headless: true, ", 1)
	}
	return of
}

func canaryStage(u *unstructured.Unstructured) stage {
	switch phase, _, _ := unstructured.NestedString(u.Object, "status", "phase"); phase {
	case "Initialized":
		return ready
	case "Succeeded":
		return promoted
	default:
		return busy
	}
}

func argo(path string) subject {
	service := func(suffix string) manifest {
		return manifest{services, `{apiVersion: v1, kind: Service, metadata: {name: NAME` + suffix + `},
 spec: {selector: {app: NAME}, ports: [{name: http, port: 80, targetPort: 8080}]}}`}
	}
	return subject{
		name: "Argo Rollouts", path: path, release: rollouts, workload: rollouts, stage: rolloutStage,
		args: func(string) []string {
			return []string{
				"--qps=100", "--burst=250", "--leader-elect=false", "--metricsPort=0", "--healthzPort=0",
				"--traefik-api-group=traefik.io", "--traefik-api-version=traefik.io/v1alpha1",
			}
		},
		crds: openCRD("Rollout", "Namespaced", "{status: {}}") + openCRD("Experiment", "Namespaced", "{}") +
			openCRD("AnalysisRun", "Namespaced", "{}") +
			openCRD("AnalysisTemplate", "Namespaced", "{}") + openCRD("ClusterAnalysisTemplate", "Cluster", "{}"),
		app: []manifest{
			configMap, service("-primary"), service("-canary"),
			{traefikServices, `{apiVersion: traefik.io/v1alpha1, kind: TraefikService, metadata: {name: NAME},
 spec: {weighted: {services: [{name: NAME-primary, port: 80, weight: 100},
   {name: NAME-canary, port: 80, weight: 0}]}}}`},
			{rollouts, "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nmetadata: {name: NAME}\nspec:" + podsSpec + `
  strategy:
    canary:
      stableService: NAME-primary
      canaryService: NAME-canary
      trafficRouting: {traefik: {weightedTraefikServiceName: NAME}}
      steps: [{setWeight: 25}, {pause: {duration: 10s}}, {setWeight: 50}, {pause: {duration: 10s}}]`},
		},
	}
}

// openCRD has no schema, which spares the API server the checks that it makes on a Canary.
func openCRD(kind, scope, subresources string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.argoproj.io}
spec:
  group: argoproj.io
  scope: %[3]s
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - {name: v1alpha1, served: true, storage: true, subresources: %[4]s,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, kind, strings.ToLower(kind)+"s", scope, subresources)
}

func rolloutStage(u *unstructured.Unstructured) stage {
	status := func(field string) string {
		text, _, _ := unstructured.NestedString(u.Object, "status", field)
		return text
	}
	switch {
	case status("phase") != "Healthy" || status("observedGeneration") != strconv.FormatInt(u.GetGeneration(), 10):
		return busy
	case u.GetAnnotations()["rollout.argoproj.io/revision"] == "1":
		return ready
	case status("stableRS") == status("currentPodHash"):
		return promoted
	default:
		return busy
	}
}
