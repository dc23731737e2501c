package provider

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	googleMonitoring = "https://monitoring.googleapis.com"
	googleReadScope  = "https://www.googleapis.com/auth/monitoring.read"
	// maxGoogleKey is several times a real key file. The cost of a signature grows with the cube of a key's size.
	maxGoogleKey = 8 << 10
)

func (q Query) hasGoogleKey() bool { return q.secretValue("serviceAccountKey") != "" }

// authorizeGoogle sets a token made from the Secret's key or, if it has none, the controller's token.
// The caller must first make sure that this would go to Google.
func (e *exchange) authorizeGoogle(ctx context.Context, query Query) (err error) {
	var token string
	switch {
	case query.hasGoogleKey():
		token, err = selfSignedToken(query.Secret["serviceAccountKey"])
	case query.Identity == nil:
		err = errNoIdentity
	default:
		token, err = query.Identity.google.get(ctx)
	}
	e.setCredential("Authorization", "Bearer ", token)
	return err
}

// selfSignedToken makes a token from a service account's key. That needs no token server, so no URL in a user's file is
// ever called. It refuses the other types of credentials file, which can name local files, programs and hosts.
func selfSignedToken(keyFile []byte) (string, error) {
	refusal := errors.New("the Secret's serviceAccountKey is not a service account's key: give the JSON file whose " +
		"type is service_account")
	if len(keyFile) > maxGoogleKey {
		return "", refusal
	}
	source, err := google.JWTAccessTokenSourceWithScope(keyFile, googleReadScope)
	if err != nil {
		return "", refusal
	}
	token, err := source.Token()
	if err != nil {
		return "", refusal
	}
	return token.AccessToken, nil
}

// defaultGoogleToken uses the operator's Application Default Credentials, such as Workload Identity.
func defaultGoogleToken(ctx context.Context) (string, time.Time, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: exchangeTimeout})
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform", googleReadScope)
	var token *oauth2.Token
	if err == nil {
		token, err = source.Token()
	}
	if err != nil {
		return "", time.Time{}, errors.New(quoteError(err))
	}
	return token.AccessToken, token.Expiry, nil
}
