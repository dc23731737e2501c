package doctor

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestKEDAsVersionIsJudged(t *testing.T) {
	for _, c := range []struct {
		image, label string
		verdict      Verdict
		says         string
	}{
		{"ghcr.io/kedacore/keda:2.21.0", "", Pass, "at version 2.21.0"},
		{"ghcr.io/kedacore/keda:v2.17.2-1@sha256:12", "2.21.0", Pass, "raises minReplicaCount"},
		{"ghcr.io/kedacore/keda:2.14.1", "", Fail, "upgrade to 2.15"},
		{"ghcr.io/kedacore/keda@sha256:12", "2.14.1", Fail, "upgrade to 2.15"},
		{"registry.example:5000/keda@sha256:12", "", Warn, "neither its image nor its labels"},
	} {
		d := &appsv1.Deployment{Status: appsv1.DeploymentStatus{ReadyReplicas: 1}}
		d.Namespace, d.Labels = "keda", map[string]string{"app.kubernetes.io/version": c.label}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Image: c.image}}
		if verdict, message := operatorOf(d).check(); verdict != c.verdict || !strings.Contains(message, c.says) {
			t.Errorf("%s gives %v, %q; want %v and %q", c.image, verdict, message, c.verdict, c.says)
		}
	}
}
