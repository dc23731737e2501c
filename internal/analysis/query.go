package analysis

import (
	"cmp"

	"github.com/haldane-cd/haldane/internal/remote/provider"
)

// Dialect is the type of the check's provider.
func (c Check) Dialect() string { return cmp.Or(c.dialect, provider.Prometheus) }

// Query is the rendered text.
func (c Check) Query() string { return c.query.Text }

// Asking returns the check with another text, for the same provider and bounds.
func (c Check) Asking(query string) Check {
	c.query.Text, c.native = query, nil
	return c
}
