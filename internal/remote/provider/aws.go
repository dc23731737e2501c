package provider

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// awsRegion is strict because a region becomes part of a host name, and anyone can own
// a name such as monitoring.s3-us-west-2.amazonaws.com.
var awsRegion = regexp.MustCompile(`^([a-z]{2}|eusc)(-[a-z]+){1,2}-[0-9]+$`)

var errNoRegion = errors.New("the provider's region is not an AWS region: give one such as eu-west-1")

// awsDomains are those of the partitions other than amazonaws.com, by how their regions begin, as the AWS SDK for Go lists them.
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

// hasAWSKeys is true for half a pair too, so that a misspelt key does not fall back on the controller's role.
func (q Query) hasAWSKeys() bool {
	return q.key("aws_access_key_id")+q.key("aws_secret_access_key") != ""
}

// awsSigner signs for one service and region.
type awsSigner struct {
	service, region string
	keys            credentials.Credentials
}

// newAWSSigner takes the Secret's keys or, if it has none, the controller's.
// The caller must first make sure that those would go to AWS.
func newAWSSigner(ctx context.Context, query Query, service, region string) (signer awsSigner, err error) {
	signer = awsSigner{service: service, region: region}
	switch {
	case query.hasAWSKeys():
		signer.keys = credentials.Credentials{
			AccessKeyID: query.key("aws_access_key_id"), SecretAccessKey: query.key("aws_secret_access_key"), SessionToken: query.key("aws_session_token"),
		}
		err = query.require("aws_access_key_id", "aws_secret_access_key")
	case query.Identity == nil:
		err = errNoIdentity
	default:
		signer.keys, err = query.Identity.aws.get(ctx)
	}
	return signer, err
}

func (s awsSigner) secrets() httpclient.Secrets {
	return httpclient.Secrets{s.keys.AccessKeyID, s.keys.SecretAccessKey, s.keys.SessionToken}
}

func (s awsSigner) sign(req *http.Request) error {
	hash := sha256.New()
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
	}
	// A space is signed as %20, so it must be sent as that.
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, "+", "%20")
	return sigv4.New().SignRequest(&sigv4.SignRequestInput{
		Request: req, PayloadHash: hash.Sum(nil), Credentials: s.keys, Service: s.service, Region: s.region,
	})
}
