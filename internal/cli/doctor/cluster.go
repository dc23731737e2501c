package doctor

import (
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/haldane-cd/haldane/internal/cli/discover"
	"github.com/haldane-cd/haldane/internal/config"
	"github.com/haldane-cd/haldane/internal/config/rbac"
)

// clusterChecker checks the installation that all Canaries share.
type clusterChecker struct {
	Options
	recorder
	lacksCRDs bool
}

func (c *clusterChecker) checkCRDs(ctx context.Context) {
	switch err := config.CheckCRDs(ctx, c.Config, c.Namespace, false); {
	case err == nil:
		c.record("CRDs", Pass, "Haldane's are installed")
	case apierrors.IsForbidden(err):
		c.record("CRDs", Skip, "%v", err)
	default:
		c.record("CRDs", Fail, "%v", err)
		c.lacksCRDs = true
	}
}

func (c *clusterChecker) checkControllers(ctx context.Context) {
	const guess = "so its flags are taken to be the defaults, or those in --controller-args"
	serving := slices.DeleteFunc(slices.Clone(c.Controllers.Found), func(controller discover.Controller) bool {
		return !controller.Serves(c.Namespace) || controller.IsFlagger && controller.Desired == 0
	})
	switch {
	case c.Controllers.Forbidden:
		c.record("controller", Skip, "you may not list Deployments in all namespaces, %s", guess)
	case len(serving) == 0:
		c.record("controller", Warn,
			"none was found that serves here, %s: install Haldane, unless it runs outside the cluster", guess)
	}
	for _, controller := range serving {
		switch {
		case controller.IsFlagger:
			c.record("controller", Fail,
				"%s is Flagger: see what would change with `kubectl haldane plan -A`, then stop it", controller)
			continue
		case controller.Err != nil:
			c.record("controller", Fail, "%s has flags that this version refuses: %v", controller, controller.Err)
		case controller.Ready == 0:
			c.record("controller", Fail, "%s has no ready pod: see `kubectl -n %s logs deployment/%s`", controller,
				controller.Namespace, controller.Name)
		default:
			c.record("controller", Pass, "%s has %d of %d pods ready", controller, controller.Ready, controller.Desired)
		}
		c.checkRights(ctx, controller)
	}
	c.checkShardsAgree()
}

func (c *clusterChecker) checkRights(ctx context.Context, controller discover.Controller) {
	account, warning := types.NamespacedName{Namespace: controller.Namespace, Name: controller.Account}, ""
	checker, err := rbac.NewChecker(c.Config, controller.Scope)
	if err == nil {
		warning, err = checker.As(account).Check(ctx)
	}
	switch {
	case apierrors.IsForbidden(err):
		c.record("rights", Skip,
			"you may not create SubjectAccessReviews, which it takes to ask about ServiceAccount %s", account)
	case err != nil:
		c.record("rights", Fail, "ServiceAccount %s: %v", account, err)
	case warning != "":
		c.record("rights", Warn, "ServiceAccount %s: %s", account, warning)
	default:
		c.record("rights", Pass, "ServiceAccount %s has all that its flags call for", account)
	}
}

// checkShardsAgree warns of flags under which a Canary that moves would be released in another way.
func (c *clusterChecker) checkShardsAgree() {
	shards := c.Controllers.Shards(c.Namespace)
	for _, controller := range shards {
		reference := c.Controllers.For(controller.Scope.Namespace)
		if controller.Scope.Namespace == reference.Scope.Namespace &&
			!reflect.DeepEqual(controller.Settings, reference.Settings) {
			c.record("shards", Warn, "%s and %s differ in flags that bear on releases, and doctor, "+
				"lint and plan go by the first: give all shards the same", reference, controller)
		}
	}
}
