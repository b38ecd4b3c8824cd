// Package kubelet stands in for the kubelets and kube-proxy of all of a cluster's nodes. A container runs
// its image's local program, or else an echo server; one with no port only reports that it runs.
package kubelet

import (
	"context"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox/internal/kube/watch"
	"example.com/ekskit/sandbox/internal/plane"
)

// Config is what a kubelet needs from its cluster.
type Config struct {
	Client kubernetes.Interface
	// Endpoint is the API server's URL, for the kubeconfig of each process.
	Endpoint        string
	Region, Version string
	// Dir receives a directory for each pod that runs a process.
	Dir         string
	Env         []string
	Images      func(ctx context.Context, image string) (binary string, ok bool, err error)
	AssignPodIP func(ctx context.Context, node plane.Node) (string, error)
	// Echo is the program of a container whose image has none.
	Echo string
	// AgentURL is the only address from which a process may fetch credentials.
	AgentURL string
	// Started is told of each container's log, once, when its process first starts, unless that is the echo server.
	Started func(pod *corev1.Pod, container corev1.Container, logFile string)
	Log     *slog.Logger
}

// endpoints holds a Service's ready addresses in one object, where EndpointSlices would have to be joined.
type endpoints = corev1.Endpoints //nolint:staticcheck // Deprecated, and still kept up to date.

// Kubelet runs the pods that are bound to its nodes.
type Kubelet struct {
	Config
	services  *watch.Cache[*corev1.Service]
	endpoints *watch.Cache[*endpoints]

	settingNodes sync.Mutex
	registered   map[string]plane.Node // as last written to the API server
	added        map[string]plane.Node // those of AddNode

	mu    sync.Mutex
	nodes map[string]*node
	pods  map[types.UID]*podWorker
}

// New returns a kubelet with no nodes.
func New(config Config) *Kubelet {
	return &Kubelet{
		Config:     config,
		services:   watch.New(config.Client, "services", &corev1.Service{}, func(*corev1.Service, bool) {}),
		endpoints:  watch.New(config.Client, "endpoints", &endpoints{}, func(*endpoints, bool) {}),
		registered: map[string]plane.Node{},
		added:      map[string]plane.Node{},
		nodes:      map[string]*node{},
		pods:       map[types.UID]*podWorker{},
	}
}

// Run runs pods until ctx ends, and returns once their processes have been killed.
func (k *Kubelet) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { k.services.Run(ctx) })
	workers.Go(func() { k.endpoints.Run(ctx) })
	watch.New(k.Client, "pods", &corev1.Pod{}, func(pod *corev1.Pod, deleted bool) {
		k.mu.Lock()
		defer k.mu.Unlock()
		worker := k.pods[pod.UID]
		switch {
		case deleted && worker != nil:
			worker.abandon()
			delete(k.pods, pod.UID)
		case worker != nil:
			worker.update(pod)
		case !deleted && pod.Spec.NodeName != "":
			podCtx, abandon := context.WithCancel(ctx)
			worker = &podWorker{kubelet: k, abandon: abandon, wake: watch.NewSignal()}
			worker.update(pod)
			k.pods[pod.UID] = worker
			workers.Go(func() { worker.run(podCtx) })
		}
	}).Run(ctx)
}
