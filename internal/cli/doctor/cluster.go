package doctor

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/config"
	"github.com/haldane-cd/haldane/internal/config/rbac"
)

// clusterExam is of what all Canaries share.
type clusterExam struct {
	Options
	chart
	lacksCRDs bool
}

func (e *clusterExam) checkCRDs(ctx context.Context) {
	switch err := config.CheckCRDs(ctx, e.Config, e.Namespace, false); {
	case err == nil:
		e.note("CRDs", Pass, "Haldane's are installed")
	case apierrors.IsForbidden(err):
		e.note("CRDs", Skip, "%v", err)
	default:
		e.note("CRDs", Fail, "%v", err)
		e.lacksCRDs = true
	}
}

func (e *clusterExam) checkControllers(ctx context.Context) {
	const guess = "so its flags are taken to be the defaults, or those in --controller-args"
	serving := slices.DeleteFunc(slices.Clone(e.Controllers.Found), func(c discover.Controller) bool {
		return !c.Serves(e.Namespace) || c.IsFlagger && c.Desired == 0
	})
	switch {
	case e.Controllers.Hidden:
		e.note("controller", Skip, "you may not list Deployments in all namespaces, %s", guess)
	case len(serving) == 0:
		e.note("controller", Warn, "none was found that serves here, %s: install Haldane, unless it runs outside the cluster", guess)
	}
	for _, c := range serving {
		switch {
		case c.IsFlagger:
			e.note("controller", Fail, "%s is Flagger: see what would change with `kubectl haldane plan -A`, then stop it", c)
			continue
		case c.Err != nil:
			e.note("controller", Fail, "%s has flags that this version refuses: %v", c, c.Err)
		case c.Ready == 0:
			e.note("controller", Fail, "%s has no ready pod: see `kubectl -n %s logs deployment/%s`", c, c.Namespace, c.Name)
		default:
			e.note("controller", Pass, "%s has %d of %d pods ready", c, c.Ready, c.Desired)
		}
		e.checkRights(ctx, c)
	}
	e.checkShardsAgree()
}

func (e *clusterExam) checkRights(ctx context.Context, c discover.Controller) {
	account, warning := types.NamespacedName{Namespace: c.Namespace, Name: c.Account}, ""
	checker, err := rbac.NewChecker(e.Config, c.Scope)
	if err == nil {
		warning, err = checker.As(account).Check(ctx)
	}
	switch {
	case apierrors.IsForbidden(err):
		e.note("rights", Skip, "you may not create SubjectAccessReviews, which it takes to ask about ServiceAccount %s", account)
	case err != nil:
		e.note("rights", Fail, "ServiceAccount %s: %v", account, err)
	case warning != "":
		e.note("rights", Warn, "ServiceAccount %s: %s", account, warning)
	default:
		e.note("rights", Pass, "ServiceAccount %s has all that its flags call for", account)
	}
}
