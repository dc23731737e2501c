package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RunSuite is the body of a TestMain whose tests share one sandbox. It starts the sandbox, hands it to setUp, calls
// run and stops it, and returns the exit code. Under Options.Unprivileged, Denials fail the suite too.
func RunSuite(options Options, setUp func(context.Context, *Sandbox) error, run func() int) int {
	ctx, code := context.Background(), 1
	s, err := Start(ctx, options)
	if err == nil {
		if err = setUp(ctx, s); err == nil {
			code = run()
		}
		if options.Unprivileged {
			err = errors.Join(err, s.Denials())
		}
		err = errors.Join(err, s.Stop())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

// NewNamespace creates a namespace for one test, and returns its name.
func (s *Sandbox) NewNamespace(ctx context.Context) (string, error) {
	wanted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	created, err := s.Client.CoreV1().Namespaces().Create(ctx, wanted, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return created.Name, nil
}

// KubectlCommand prepares a run of kubectl as the administrator, with none of the user's settings. kubectl caches
// discovery under home, so a test that needs to see a new CRD gives it an empty directory, and any other may give Dir.
func (s *Sandbox) KubectlCommand(ctx context.Context, home string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Kubectl, args...)
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + s.Kubeconfig}
	return cmd
}

// Get returns the body at a URL, with an error unless the status is 200.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", url, response.Status, body)
	}
	return string(body), err
}
