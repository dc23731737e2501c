package notify

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
	"github.com/haldane-cd/haldane/pkg/apis/flagger/v1beta1"
)

const defaultUsername = "flagger"

// Destination is where alerts go. Address, Token and Proxy are secrets.
type Destination struct{ Type, Address, Token, Proxy, Channel, Username string }

// String names the service and its host, so that printing a Destination gives no secret away.
func (d Destination) String() string {
	address, err := httpclient.ParseURL(d.Address)
	if err != nil {
		return d.Type
	}
	return d.Type + " at " + address.Host
}

// Resolve checks an AlertProvider and fills in its defaults. secret is the data of its
// secretRef, and is ignored when it has none. The error holds no URL or token.
func Resolve(spec v1beta1.AlertProviderSpec, secret map[string][]byte) (Destination, error) {
	d := Destination{
		Type: spec.Type, Address: spec.Address, Proxy: spec.Proxy,
		Channel: spec.Channel, Username: cmp.Or(spec.Username, defaultUsername),
	}
	if spec.SecretRef != nil {
		// spec.address is no fallback, or any Secret's token could be sent to a server of the author's choice.
		d.Address, d.Token = strings.TrimSpace(string(secret["address"])), strings.TrimSpace(string(secret["token"]))
		if d.Address == "" {
			return Destination{}, fmt.Errorf("the Secret %s has no key address: put the webhook's URL there", spec.SecretRef.Name)
		}
	}
	if err := d.Validate(); err != nil {
		return Destination{}, err
	}
	return d, nil
}

// Validate finds what is wrong with a destination without sending to it.
func (d Destination) Validate() error {
	if _, err := lookUp(d.Type); err != nil {
		return err
	}
	if d.Address == "" {
		return errors.New("there is no address: set address, or secretRef")
	}
	if _, err := httpclient.ParseURL(d.Address); err != nil {
		return fmt.Errorf("the address is %w", err)
	}
	if _, err := httpclient.ParseProxy(d.Proxy); err != nil && d.Proxy != "" {
		return fmt.Errorf("the proxy is %w", err)
	}
	if strings.ContainsFunc(d.Token, unicode.IsControl) {
		return errors.New("the token has a line break or control character: make it one line")
	}
	return nil
}
