package loadtester

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-logr/zapr"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

// server is the HTTP API. Every route takes any method.
type server struct {
	config
	log      *zap.Logger
	tasks    *runner
	switches store
	// writers holds a *sync.Mutex for each namespace, so that none has more than one call queued at the store.
	writers sync.Map
	// dispatcher is nil if tasks run in this process.
	dispatcher *dispatcher
	// confirmer and reviewer are nil without -confirm-hooks.
	confirmer *confirmer
	reviewer  *reviewer
}

func newServer(ctx context.Context, c config, log *zap.Logger, registry prometheus.Registerer) (*server, error) {
	s := &server{config: c, log: log, switches: &memoryStore{byKey: switchesByKey{}}}
	// Without -confirm-hooks a caller can name any namespace, and a single namespace has nobody to share with.
	l := limits{capacity: c.maxTasks, fairShare: c.confirmHooks && len(c.canaryNamespaces) != 1}
	if c.workerURL != "" {
		s.dispatcher = &dispatcher{workerURL: c.workerURL, client: newPeerClient()}
		l.grace = cacheWait + 2*peerTimeout
	}
	s.tasks = newRunner(l, log, registry)
	if c.usesAPIServer() {
		return s, s.connect(ctx)
	}
	return s, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == assignmentPath && s.dispatcher != nil {
		s.dispatcher.serveAssignment(w, r)
		return
	}
	s.handle(w, r).write(w)
}

func (s *server) handle(w http.ResponseWriter, r *http.Request) reply {
	switch admitted, err := s.token.accepts(r.Header.Get("Authorization")); {
	case err != nil:
		s.log.Warn("Refusing every caller", zap.Error(err))
		return reply{http.StatusServiceUnavailable, "the load tester cannot read its token: see its log"}
	case !admitted:
		return reply{http.StatusUnauthorized, "the load tester's token is missing or wrong: " +
			"send it in the Authorization header, with the hook's headersSecretRef"}
	case r.URL.Path == "/gate/approve":
		return ok
	case r.URL.Path == "/gate/halt":
		return forbidden
	}
	p, err := readPayload(w, r)
	if err != nil {
		return reply{http.StatusBadRequest, err.Error()}
	}
	if !s.namespaces.MatchString(p.Namespace) {
		s.log.Warn("Refused a namespace outside -namespace-regexp", zap.Stringer("canary", p.canaryRef))
		return forbidden
	}
	var answer reply
	switch to := routeOf(r.URL.Path); to.action {
	case openSwitch, closeSwitch:
		answer, err = s.setSwitch(r, to, p)
	case checkSwitch:
		answer, err = s.checkSwitch(r.Context(), to.kind, p)
	default:
		answer, err = s.runTask(r.Context(), p)
	}
	if err != nil {
		s.log.Warn("Refused a request", zap.Stringer("canary", p.canaryRef), zap.String("from", r.RemoteAddr),
			zap.Error(err))
		return errorReply(err)
	}
	return answer
}

// confirmTask returns the metadata of a task that is due, and that no closed gate holds back.
func (s *server) confirmTask(ctx context.Context, p payload) (metadata, error) {
	hook, err := s.confirmer.confirm(ctx, route{}, p)
	if err != nil || !hook.gated {
		return hook.metadata, err
	}
	open, err := s.isOpenForCanary(ctx, gateSwitch, p)
	if err == nil && !open {
		err = refuse(http.StatusForbidden, "this webhook of Canary %s follows a gate that is closed: open that first",
			p.canaryRef)
	}
	return hook.metadata, err
}

// runTask runs the task that a payload asks for. It returns an error only if the task did not start.
func (s *server) runTask(ctx context.Context, p payload) (_ reply, err error) {
	if s.confirmer != nil {
		if p.Metadata, err = s.confirmTask(ctx, p); err != nil {
			return reply{}, err
		}
	}
	t, err := newTask(p, s.timeout)
	if err != nil {
		//nolint:nilerr // it may quote metadata, so it is not logged
		return reply{http.StatusBadRequest, err.Error()}, nil
	}
	if s.dispatcher != nil {
		a := assignment{Payload: payload{canaryRef: p.canaryRef, Metadata: p.Metadata}, Limit: t.limit}
		t.start = func(ctx context.Context) (work, error) { return s.dispatcher.start(ctx, a) }
	}
	if !t.blocking {
		return accepted, s.tasks.background(t)
	}
	wait, err := s.tasks.start(ctx, t)
	if err != nil {
		return reply{}, err
	}
	switch output, err := wait(); {
	case err != nil && output != "":
		return errorReply(fmt.Errorf("%w: %s", err, tailFirst(output))), nil
	case err != nil:
		return errorReply(err), nil
	case p.Metadata.isTrue("returnCmdOutput"):
		return reply{http.StatusOK, output}, nil
	default:
		return reply{status: http.StatusOK}, nil
	}
}

// connect gives the server the parts that need the API server, which work until ctx ends. It does not wait for an
// answer: until there is one, what depends on it is refused.
func (s *server) connect(ctx context.Context) error {
	klog.SetLogger(zapr.NewLogger(s.log))
	// Each part has a client, and so a rate limit, of its own. A flood of tokens then delays no watch and no write.
	var clients [3]dynamic.Interface
	config, err := loadKubeconfig(s.kubeconfig)
	for i := 0; i < len(clients) && err == nil; i++ {
		clients[i], err = dynamic.NewForConfig(config)
	}
	if err != nil {
		return fmt.Errorf("no way to the API server: run in a pod with a service account, or set -kubeconfig: %w", err)
	}
	var cs canaryCaches
	if s.confirmHooks {
		cs = watchCanaries(ctx, clients[0], s.canaryNamespaces, s.log)
		s.confirmer, s.reviewer = &confirmer{canaryCaches: cs, hosts: s.hookHosts}, newReviewer(clients[1])
	}
	if s.switchesConfigMap.Name != "" {
		s.switches = newConfigMapStore(ctx, clients[2], s.switchesConfigMap, cs, s.log)
	}
	return nil
}

// loadKubeconfig reads the given file, or else the pod's service account. It never falls back on the user's own
// kubeconfig.
func loadKubeconfig(file string) (config *rest.Config, err error) {
	if file == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", file)
	}
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.QPS, config.Burst = "haldane-loadtester", 10, 2*reviewBurst
	return config, nil
}
