package analysis

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haldane-cd/haldane/internal/core/sharing"
	"github.com/haldane-cd/haldane/internal/remote/provider"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

var errReferenceMoves = errors.New("what the query reads depends on {{ interval }}: name one namespace and one object")

// credentialsOf names what a provider holds, if anything, that a copy in another namespace would lack.
func credentialsOf(provider v1beta1.MetricTemplateProvider) string {
	address, err := url.Parse(provider.Address)
	switch {
	case provider.SecretRef != nil:
		return "a secretRef"
	case len(provider.Headers) > 0:
		return "headers"
	case err != nil || address.User != nil || address.RawQuery != "":
		return "an address that may hold credentials"
	default:
		return ""
	}
}

func (c compiler) mayUse(template *v1beta1.MetricTemplate, holds string) error {
	return c.env.Sharing.Check(c.canary.Namespace, "MetricTemplate", "metrictemplate", template, holds)
}

// using returns a compiler that confines variables, if the template may let the Canary do what a copy of it could not.
func (c compiler) using(template *v1beta1.MetricTemplate) compiler {
	spec := template.Spec.Provider
	shares := credentialsOf(spec) != "" || provider.ReadsNamespaces(spec.Type) ||
		template.Labels[v1beta1.SharedLabel] == "true"
	if shares && template.Namespace != c.canary.Namespace {
		c.confineTo = spec.Type
	}
	return c
}

// pinReference returns what a check reads from a namespace, and holds it to that over any shorter window.
func pinReference(check *Check) provider.Reference {
	source, over := check.provider, check.renderOver
	pinned := provider.ReferenceOf(source, check.query.Text)
	check.renderOver = func(window time.Duration) (string, error) {
		text, err := over(window)
		if err == nil && provider.ReferenceOf(source, text) != pinned {
			return "", errReferenceMoves
		}
		return text, err
	}
	return pinned
}

// mayRead applies the rules for cross-namespace references to what a query reads from a namespace.
func (c compiler) mayRead(template *v1beta1.MetricTemplate, ref provider.Reference) error {
	switch own := c.canary.Namespace; {
	case ref.Namespace == "" || ref.Namespace == own:
		return nil
	case c.env.NoCrossNamespaceRefs:
		return fmt.Errorf("the query names namespace %s, which -no-cross-namespace-refs forbids: name %s",
			ref.Namespace, own)
	case c.env.Sees != nil && !c.env.Sees(ref.Namespace):
		return fmt.Errorf("the controller's -namespace flag hides namespace %s, which the query names: name %s",
			ref.Namespace, own)
	case !ref.AsController:
		return nil
	// A template may read its own namespace, and one in the controller's namespace may read any.
	case template.Namespace == ref.Namespace || template.Namespace == c.env.Sharing.ControllerNamespace:
		return c.mayUse(template, "a query of namespace "+ref.Namespace)
	case ref.Name != "":
		return c.mayReadObject(ref)
	case c.env.Sharing.Shared(&metav1.ObjectMeta{Namespace: ref.Namespace}):
		return nil
	default:
		return sharing.Error(
			fmt.Sprintf("the external metrics of namespace %[1]s are not shared: name namespace %[2]s in the query, "+
				"or move the MetricTemplate to %[1]s and run `kubectl -n %[1]s label metrictemplate %[3]s %[4]s=true`",
				ref.Namespace, own, template.Name, v1beta1.SharedLabel))
	}
}

func (c compiler) mayReadObject(ref provider.Reference) error {
	if c.env.Object == nil {
		return errors.New("only the controller can tell whether what the query reads is shared")
	}
	kind, object, err := c.env.Object(ref)
	if err != nil {
		return err
	}
	return c.env.Sharing.Check(c.canary.Namespace, kind, ref.Resource.String(), object, "its own team's results")
}
