package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	"github.com/aws/smithy-go/logging"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// awsRegion is strict because a region becomes part of a host name, and anyone can own a name such as
// monitoring.s3-us-west-2.amazonaws.com.
var awsRegion = regexp.MustCompile(`^([a-z]{2}|eusc)(-[a-z]+){1,2}-[0-9]+$`)

var errNoRegion = errors.New("the provider's region is not an AWS region: give one such as eu-west-1")

// awsDomains are those of the partitions other than amazonaws.com, by how their regions begin, as the AWS SDK for Go
// lists them.
var awsDomains = map[string]string{
	"cn-": "amazonaws.com.cn", "eusc-": "amazonaws.eu",
	"us-iso-": "c2s.ic.gov", "us-isob-": "sc2s.sgov.gov", "eu-isoe-": "cloud.adc-e.uk", "us-isof-": "csp.hci.ic.gov",
}

func awsHost(service, region string) string {
	domain := "amazonaws.com"
	for prefix, other := range awsDomains {
		if strings.HasPrefix(region, prefix) {
			domain = other
		}
	}
	return service + "." + region + "." + domain
}

// isAWSHost is true of a service's two names in a region: the usual one, and the one that also has IPv6.
func isAWSHost(host, service, region string) bool {
	return awsRegion.MatchString(region) && (host == awsHost(service, region) || host == service+"."+region+".api.aws")
}

// hasAWSKeys reports whether the Secret has either key, so that a misspelt one does not fall back on the controller's
// role.
func (q Query) hasAWSKeys() bool {
	return q.secretValue("aws_access_key_id")+q.secretValue("aws_secret_access_key") != ""
}

// authorizeAWS signs each request with the Secret's keys or, if it has none, the controller's.
// The caller must first make sure that those would go to AWS.
func (e *exchange) authorizeAWS(ctx context.Context, query Query, service, region string) (err error) {
	var keys credentials.Credentials
	switch {
	case query.hasAWSKeys():
		keys.AccessKeyID = query.secretValue("aws_access_key_id")
		keys.SecretAccessKey = query.secretValue("aws_secret_access_key")
		keys.SessionToken = query.secretValue("aws_session_token")
		err = query.requireKeys("aws_access_key_id", "aws_secret_access_key")
	case query.Identity == nil:
		err = errNoIdentity
	default:
		keys, err = query.Identity.aws.get(ctx)
	}
	e.secrets = append(e.secrets, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
	e.sign = func(req *http.Request, body []byte) error {
		// A space is signed as %20, so it must be sent as that.
		req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, "+", "%20")
		hash := sha256.Sum256(body)
		return sigv4.New().SignRequest(&sigv4.SignRequestInput{
			Request: req, PayloadHash: hash[:], Credentials: keys, Service: service, Region: region,
		})
	}
	return err
}

// awsKeysTTL is how long keys with no expiry are kept, since the file that they came from may change.
const awsKeysTTL = 10 * time.Minute

// defaultAWSCredentials follows the AWS SDK's chain. Every file and address in it is the operator's.
func defaultAWSCredentials(ctx context.Context) (credentials.Credentials, time.Time, error) {
	// STS needs a region, and the environment may name none.
	loaded, err := config.LoadDefaultConfig(ctx,
		config.WithDefaultRegion("aws-global"), config.WithLogger(logging.Nop{}))
	var keys aws.Credentials
	if err == nil {
		keys, err = loaded.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return credentials.Credentials{}, time.Time{}, withoutAWSSecrets(err)
	}
	if !keys.CanExpire {
		keys.Expires = time.Now().Add(awsKeysTTL)
	}
	return credentials.Credentials{
		AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken,
	}, keys.Expires, nil
}

// withoutAWSSecrets makes an error of the SDK fit for a Canary's status.
func withoutAWSSecrets(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok { // It may quote the program's output.
		return errors.New("its profile's credential_process failed")
	}
	secrets := httpclient.Secrets{os.Getenv("AWS_CONTAINER_AUTHORIZATION_TOKEN")}
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"} {
		token, _ := os.ReadFile(os.Getenv(name)) // One that cannot be read was not sent.
		secrets = append(secrets, strings.TrimSpace(string(token)))
	}
	return errors.New(secrets.Quote(err.Error()))
}
