package provider

import (
	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// cloud is a vendor's API that takes either a user's keys or the controller's identity.
type cloud struct {
	// endpoint is the vendor's own.
	endpoint string
	template Config
}

func newCloud(config Config, endpoint string) cloud {
	return cloud{endpoint: endpoint, template: config}
}

// open heeds the template's address, headers and TLS settings only for a query that brings its own keys.
func (c cloud) open(clients *httpclient.Clients, query Query, ownKeys bool) (*exchange, error) {
	config, certificates := Config{}, httpclient.TLS{}
	if ownKeys {
		config, certificates = c.template, query.certificates()
	}
	s, err := newServer(config, c.endpoint)
	if err != nil {
		return nil, err
	}
	return s.open(clients, certificates)
}
