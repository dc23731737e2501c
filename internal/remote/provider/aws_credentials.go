package provider

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/logging"

	"github.com/haldane-cd/haldane/internal/remote/httpclient"
)

// awsKeysLife is how long keys with no expiry are kept, since the file that they came from may change.
const awsKeysLife = 10 * time.Minute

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
		keys.Expires = time.Now().Add(awsKeysLife)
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
