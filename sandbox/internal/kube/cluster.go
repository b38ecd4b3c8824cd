package kube

import (
	"context"
	"crypto/rsa"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"example.com/ekskit/sandbox/internal/kube/argo"
	"example.com/ekskit/sandbox/internal/kube/automode"
	"example.com/ekskit/sandbox/internal/kube/fargate"
	"example.com/ekskit/sandbox/internal/kube/kubelet"
	"example.com/ekskit/sandbox/internal/plane"
	"example.com/ekskit/sandbox/internal/proc"
)

// startTimeout is generous because the machine may be busy compiling.
const startTimeout = 5 * time.Minute

// cluster is one control plane.
type cluster struct {
	config Config
	spec   plane.Spec
	// dir holds logs, which stay, and the directory "state", which goes at Stop.
	dir     string
	keys    *keys
	admin   *rest.Config
	client  kubernetes.Interface
	kubelet *kubelet.Kubelet
	// gatesPort is where the stand-in for Auto Mode's load balancing serves its webhooks.
	gatesPort atomic.Int32

	cleanups []func() error
	stopOnce sync.Once
	stopped  atomic.Bool

	mu      sync.Mutex
	podLogs []PodLog
	running map[string]component
}

func (c *cluster) Endpoint() string             { return c.admin.Host }
func (c *cluster) CertificateAuthority() []byte { return c.keys.authority }
func (c *cluster) TokenKey() *rsa.PublicKey     { return &c.keys.tokenSigner.PublicKey }

func (c *cluster) SetNodes(ctx context.Context, nodes []plane.Node) error {
	return c.kubelet.SetNodes(ctx, nodes)
}

func (c *cluster) Join(ctx context.Context, node plane.Node) error {
	return c.kubelet.AddNode(ctx, node)
}

func (c *cluster) Leave(ctx context.Context, instanceIDs []string) error {
	return c.kubelet.RemoveInstances(ctx, instanceIDs)
}

func (c *cluster) Drain(ctx context.Context, nodes []plane.Node) error {
	return c.kubelet.Drain(ctx, nodes)
}

func (c *cluster) Stop() error {
	var errs []error
	c.stopOnce.Do(func() {
		c.stopped.Store(true)
		for _, cleanup := range slices.Backward(c.cleanups) {
			errs = append(errs, cleanup())
		}
	})
	return errors.Join(errs...)
}

func (c *cluster) onStop(cleanup func() error) { c.cleanups = append(c.cleanups, cleanup) }

func (c *cluster) stateFile(name string) string { return filepath.Join(c.dir, "state", name) }

func (c *cluster) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.makeDir(); err != nil {
		return err
	}
	port, err := proc.FreePort()
	if err != nil {
		return err
	}
	if err := c.makeCredentials(port); err != nil {
		return err
	}
	agentURL, err := c.serveAgent()
	if err != nil {
		return err
	}
	hooks, err := c.serveHooks(agentURL)
	if err != nil {
		return err
	}
	c.kubelet = kubelet.New(kubelet.Config{
		Client: c.client, Endpoint: c.Endpoint(), Region: c.spec.Region, Version: "v" + c.spec.Version + ".0-sandbox",
		Dir: filepath.Join(c.dir, "pods"), Env: c.config.PodEnv, Images: c.config.Images, Echo: c.config.Echo, AgentURL: agentURL,
		AssignPodIP: c.spec.AssignPodIP, Started: c.recordLog, Log: c.config.Log,
	})
	egress, err := c.serveEgress(hooks)
	if err != nil {
		return err
	}
	c.onStop(c.killComponents)
	etcd, err := c.startEtcd(ctx)
	if err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, port, etcd, hooks, egress); err != nil {
		return err
	}
	if err := c.registerPodHooks(ctx, hooks); err != nil {
		return err
	}
	if err := c.writeKubeconfig("admin.kubeconfig", c.Endpoint()); err != nil {
		return err
	}
	if err := c.startScheduler(ctx); err != nil {
		return err
	}
	if err := c.startControllerManager(ctx); err != nil {
		return err
	}

	untyped, err := dynamic.NewForConfig(c.admin)
	if err != nil {
		return err
	}
	if err := installCRDs(ctx, untyped, eksCRDs); err != nil {
		return err
	}
	if c.spec.AutoMode != nil {
		if err := c.prepareAutoMode(ctx, untyped); err != nil {
			return err
		}
	}

	// client-go would print every request that a pod's end cancels. The loops log real failures themselves.
	life, end := context.WithCancel(klog.NewContext(context.Background(), klog.Logger{}))
	var loops sync.WaitGroup
	loops.Go(func() { c.kubelet.Run(life) })
	if c.spec.StartFargateNode != nil {
		loops.Go(func() {
			fargate.Run(life, fargate.Config{Client: c.client, Kubelet: c.kubelet, StartNode: c.spec.StartFargateNode, Log: c.config.Log})
		})
	}
	if c.spec.AutoMode != nil {
		loops.Go(func() { automode.ServePools(life, untyped, c.config.Log) })
	}
	if c.spec.AutoMode != nil && c.config.Images != nil {
		loops.Go(func() { c.balanceLoad(life) })
	}
	if c.config.Helm != nil {
		loops.Go(func() {
			argo.Run(life, argo.Config{Client: c.client, Dynamic: untyped, Render: argo.Helm(c.config.Helm, c.config.PodEnv), Ignore: argo.JQ(c.config.JQ), Log: c.config.Log})
		})
	}
	c.onStop(func() error {
		end()
		loops.Wait()
		return nil
	})
	return nil
}

func (c *cluster) makeDir() error {
	parent, err := filepath.Abs(c.config.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp(parent, c.spec.Name+"-"); err != nil {
		return err
	}
	c.onStop(func() error { return os.RemoveAll(c.stateFile("")) })
	return os.Mkdir(c.stateFile(""), 0o700)
}

func (c *cluster) makeCredentials(port int) (err error) {
	if c.keys, err = newKeys(); err != nil {
		return err
	}
	c.admin = &rest.Config{
		Host:            "https://" + proc.Loopback(port),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.keys.authority, CertData: c.keys.admin.cert, KeyData: c.keys.admin.key},
		QPS:             -1,
	}
	own := rest.CopyConfig(c.admin)
	own.ContentType = runtime.ContentTypeProtobuf
	own.WarningHandler = rest.NoWarnings{}
	c.client, err = kubernetes.NewForConfig(own)
	return err
}

func (c *cluster) recordLog(pod *corev1.Pod, container corev1.Container, logFile string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.podLogs = append(c.podLogs, PodLog{
		Namespace: pod.Namespace, Pod: pod.Name, Container: container.Name, Image: container.Image, Path: logFile,
	})
}
