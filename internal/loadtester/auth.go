package loadtester

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

const tokenVariable = "LOADTESTER_TOKEN"

// token is what callers must know. The zero value admits everyone.
type token struct{ file, fixed string }

func (t token) required() bool { return t != token{} }

// read returns the token. It reads the file each time, so that a rotated Secret needs no restart. It takes a whole
// Authorization value too, so that one Secret can serve the tester and a hook's headersSecretRef.
func (t token) read() (string, error) {
	text := t.fixed
	if t.file != "" {
		data, err := os.ReadFile(t.file)
		if err != nil {
			return "", fmt.Errorf("cannot read -token-file: %w", err)
		}
		text = string(data)
	}
	secret, _ := cutBearer(text)
	if secret == "" {
		return "", errors.New("the token is empty: give one, or set neither -token-file nor " + tokenVariable)
	}
	return secret, nil
}

// accepts checks an Authorization header. While the token cannot be read, it accepts none.
func (t token) accepts(authorization string) (bool, error) {
	if !t.required() {
		return true, nil
	}
	secret, err := t.read()
	if err != nil {
		return false, err
	}
	offered, isBearer := cutBearer(authorization)
	// Digests have one length, so the time taken does not give away the token's.
	want, got := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(offered))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1 && isBearer, nil
}

func cutBearer(text string) (secret string, found bool) {
	text = strings.TrimSpace(text)
	if scheme, rest, _ := strings.Cut(text, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest), true
	}
	return text, false
}

const (
	// Anyone can send a token, so these bound what anonymous callers cost the API server.
	reviewsPerSecond, reviewBurst = 2, 20
	maxTokenBytes                 = 16 << 10
)

// reviewer asks the API server whether a bearer token may patch a Canary. Such a user could remove its gates anyway.
type reviewer struct {
	client  dynamic.Interface
	limiter *rate.Limiter
}

func newReviewer(client dynamic.Interface) *reviewer {
	return &reviewer{client: client, limiter: rate.NewLimiter(reviewsPerSecond, reviewBurst)}
}

// authorize returns the name of the user, if that user has the right.
func (r *reviewer) authorize(ctx context.Context, authorization string, c canaryRef) (user string, err error) {
	secret, isBearer := cutBearer(authorization)
	switch {
	case !isBearer || secret == "" || len(secret) > maxTokenBytes:
		return "", refuse(http.StatusUnauthorized, "this needs the bearer token of someone who may patch Canary %s", c)
	case !r.limiter.Allow():
		return "", refuse(http.StatusTooManyRequests, "the load tester is being sent more tokens than it may check")
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()

	who := authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: secret}}
	if err := r.create(ctx, authenticationv1.SchemeGroupVersion.WithResource("tokenreviews"), &who); err != nil {
		return "", err
	}
	if !who.Status.Authenticated {
		return "", refuse(http.StatusUnauthorized, "the API server does not accept this token, which may have expired")
	}
	may := accessReview(who.Status.User, c)
	if err := r.create(ctx, authorizationv1.SchemeGroupVersion.WithResource("subjectaccessreviews"), &may); err != nil {
		return "", err
	}
	if user = who.Status.User.Username; !may.Status.Allowed {
		return "", refuse(http.StatusForbidden, "%s may not patch Canary %s", user, c)
	}
	return user, nil
}

func accessReview(user authenticationv1.UserInfo, c canaryRef) authorizationv1.SubjectAccessReview {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	return authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "patch", Group: canaryResource.Group, Resource: canaryResource.Resource,
			Namespace: c.Namespace, Name: c.Name,
		},
	}}
}

// create creates a review, and fills it in with the answer.
func (r *reviewer) create(ctx context.Context, resource schema.GroupVersionResource, review any) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(review)
	if err != nil {
		return err
	}
	question := &unstructured.Unstructured{Object: fields}
	answer, err := r.client.Resource(resource).Create(ctx, question, metav1.CreateOptions{})
	if err != nil {
		return apiFailure("check tokens", err)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(answer.Object, review)
}
