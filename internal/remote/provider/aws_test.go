package provider

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
)

func refuseAsSTS(w http.ResponseWriter, code, message string) {
	w.WriteHeader(http.StatusBadRequest)
	_, _ = fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>",
		code, message)
}

// awsSources answers as STS, a container agent and the instance metadata service do.
func awsSources(w http.ResponseWriter, r *http.Request) {
	const (
		grant = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "key", "Token": "token",
			"Expiration": "2140-01-01T00:00:00Z"}`
		ttl = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	)
	token := r.Header.Get("Authorization") + r.Header.Get("X-Aws-Ec2-Metadata-Token") + r.FormValue("WebIdentityToken")
	switch call := r.Method + " " + r.URL.Path + " " + r.FormValue("RoleArn") + token; call {
	case "POST / arn:reader" + planted:
		answer(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>sts</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>token</SessionToken>
			<Expiration>2140-01-01T00:00:00Z</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)(w, r)
	case "GET /v1/credentials " + planted:
		answer(fmt.Sprintf(grant, "agent"))(w, r)
	case "PUT /latest/api/token ":
		w.Header().Set(ttl, r.Header.Get(ttl))
		answer("session")(w, r)
	case "GET /latest/meta-data/iam/security-credentials/ session":
		answer("workers")(w, r)
	case "GET /latest/meta-data/iam/security-credentials/workers session":
		answer(fmt.Sprintf(grant, "node"))(w, r)
	default:
		refuseAsSTS(w, "AccessDenied", call)
	}
}

// awsIdentity is a controller with an environment, in which STS and the metadata service are the local source.
func awsIdentity(t *testing.T, source string, env map[string]string) *Identity {
	t.Helper()
	t.Setenv("AWS_ENDPOINT_URL_STS", source) // The credential chain does not heed AWS_ENDPOINT_URL.
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", source)
	for name, value := range env {
		t.Setenv(name, value)
	}
	return identityAt(t, source)
}

func webIdentity(t *testing.T, role string) map[string]string {
	t.Helper()
	return map[string]string{"AWS_WEB_IDENTITY_TOKEN_FILE": writeFile(t, planted), "AWS_ROLE_ARN": role}
}

func TestTheControllersAWSCredentials(t *testing.T) {
	const profile = "[default]\naws_access_key_id=file\naws_secret_access_key=key\naws_session_token=token\n"
	source := serve(t, awsSources)
	for id, env := range map[string]map[string]string{
		"sts":  webIdentity(t, "arn:reader"),
		"node": {"AWS_EC2_METADATA_DISABLED": "false"},
		"file": {"AWS_SHARED_CREDENTIALS_FILE": writeFile(t, profile)},
		"agent": {
			"AWS_CONTAINER_CREDENTIALS_FULL_URI":     source + "/v1/credentials",
			"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": writeFile(t, planted),
		},
	} {
		t.Run(id, func(t *testing.T) {
			identity := awsIdentity(t, source, env)
			keys, err := identity.aws.get(t.Context())
			want := credentials.Credentials{AccessKeyID: id, SecretAccessKey: "key", SessionToken: "token"}
			if _, left := identity.aws.cached(); err != nil || left <= renewMargin || keys != want {
				t.Errorf("got %+v for %s, %v", keys, left, err)
			}
		})
	}
}

func TestATokenThatSTSCannotYetVerifyIsTriedAgain(t *testing.T) {
	var asked atomic.Int32
	source := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			refuseAsSTS(w, "InvalidIdentityToken", "the provider's keys could not be fetched")
		} else {
			awsSources(w, r)
		}
	})
	keys, err := awsIdentity(t, source, webIdentity(t, "arn:reader")).aws.get(t.Context())
	if err != nil || keys.AccessKeyID != "sts" || asked.Load() != 2 {
		t.Errorf("got %+v after %d requests, %v", keys, asked.Load(), err)
	}
}

func TestAFailureToGetAWSCredentialsHoldsNoSecret(t *testing.T) {
	program := writeFile(t, "[default]\ncredential_process = echo "+planted+"\n")
	for want, env := range map[string]map[string]string{
		"the controller has no AWS credentials":      nil,
		"AccessDenied: POST / arn:other[redacted]":   webIdentity(t, "arn:other"),
		"its profile's credential_process failed":    {"AWS_CONFIG_FILE": program},
		"failed to get shared config profile, other": {"AWS_PROFILE": "other"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := awsIdentity(t, serve(t, awsSources), env).aws.get(t.Context())
			if wantError(t, err, want); strings.Contains(err.Error(), planted) {
				t.Errorf("a credential is in %q", err)
			}
		})
	}
}
