package provider

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Reference is what a query reads from a namespace of the cluster. It is zero for most providers.
type Reference struct {
	Namespace string
	// Resource and Name are empty for an external metric, which is no object.
	Resource schema.GroupResource
	Name     string
	// AsController is true if the query is made with the controller's rights.
	AsController bool
}

// ReferenceOf takes a query that Validate accepts.
func ReferenceOf(provider Provider, text string) Reference {
	if p, ok := provider.(interface{ reference(string) Reference }); ok {
		return p.reference(text)
	}
	return Reference{}
}

// ReadsNamespaces reports whether queries to a type of provider have a Reference.
func ReadsNamespaces(provider string) bool {
	return provider == keptnType || provider == externalMetricsType
}

// checkNamespace makes sure that the name cannot alter a path.
func checkNamespace(namespace string) error {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("the query's namespace %.70q is not the name of one", namespace)
	}
	return nil
}
