// Package sandbox runs a local cloud on loopback: the real Pulumi engine and providers, moto with an EKS API in
// front of it, and a real Kubernetes API server for each cluster. Nothing in it can reach an AWS account.
//
//	box, err := sandbox.Start(ctx, sandbox.Options{})
//	defer box.Close()
//	stack, err := box.NewStack(ctx, sandbox.StackOptions{Dir: "../examples/https-app"})
//	result, err := stack.Up(ctx)
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/ekskit/sandbox/internal/cloud"
	"example.com/ekskit/sandbox/internal/edge"
	"example.com/ekskit/sandbox/internal/kube"
	"example.com/ekskit/sandbox/internal/mirror"
	"example.com/ekskit/sandbox/internal/proc"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// DefaultRegion is the region of a sandbox that names none.
const DefaultRegion = "us-west-2"

// KeepVariable names the environment variable that, when set, keeps a closed sandbox's folder with its logs.
const KeepVariable = "EKSKIT_SANDBOX_KEEP"

const startTimeout = 3 * time.Minute

var (
	errClosed     = errors.New("the sandbox is closed")
	regionPattern = regexp.MustCompile(`^[a-z]{2}(-[a-z]+)+-\d+$`)
)

// Options configure a sandbox. The zero value works.
type Options struct {
	// Region is what commands and clients use unless they name another, in any partition. The default is DefaultRegion.
	Region string
	// BuildControllers builds the load balancer controller and ExternalDNS before the sandbox starts, and Karpenter
	// with a Go program that has it. Otherwise each is built when its Pod first appears, which can take longer than Helm waits.
	BuildControllers bool
	// ControllerVersions are the load balancer controllers that BuildControllers builds. The default is the newest alone.
	ControllerVersions []string
	// ReleasedPulumi uses the pulumi on PATH and its installed plugins, and builds neither.
	ReleasedPulumi bool
	// Charts is a folder of real Helm charts, packed or unpacked. One at its top takes the place of its stand-in; any other
	// is served at the address that its folders spell, such as charts.example.com/stable. The default is stand-ins only.
	Charts string
	// Images maps an image, with or without its tag, to a local program that runs for its containers. The program must
	// listen on $HOST:$PORT. The default for an image is an echo server that names the pod.
	Images map[string]string
	// InstantLoadBalancers makes a new load balancer active at once. The default is 8 seconds of provisioning, after which
	// the controller takes two minutes to look at a Gateway again.
	InstantLoadBalancers bool
	// Progress gets a line for each slow step. The default is standard error.
	Progress io.Writer
}

// Sandbox is a running local cloud. Its methods are safe for concurrent use.
type Sandbox struct {
	options  Options
	dir      string
	tools    *tools
	endpoint string
	// noCluster is where a Kubernetes client without a kubeconfig ends up.
	noCluster string
	env       []string
	cloud     *cloud.Cloud
	launcher  *kube.Launcher
	mirror    *mirror.Proxy
	edge      *edge.Edge

	// ctx ends at Close, and with it every command.
	ctx      context.Context
	commands sync.WaitGroup
	cleanups []func() error
	close    func() error

	mu       sync.Mutex
	regions  []string
	profiles map[string]Credentials
	stacks   int
	// unpullable is a part of the names of images that cannot be pulled.
	unpullable string
	// pulled holds the keys of Options.Images that a pod has used.
	pulled sync.Map
}

// Start installs whatever tools are missing and starts a sandbox. It runs until Close, whatever becomes of ctx.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	options = options.withDefaults()
	if !regionPattern.MatchString(options.Region) {
		return nil, noSuchRegion(options.Region)
	}
	var err error
	if options.Images, err = findPrograms(options.Images); err != nil {
		return nil, err
	}
	tools, err := install(ctx, options)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ekskit-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{options: options, dir: dir, tools: tools, regions: []string{options.Region}, profiles: map[string]Credentials{}}
	var cancel context.CancelCauseFunc
	s.ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	s.close = sync.OnceValue(func() error {
		s.mu.Lock()
		cancel(errClosed)
		s.mu.Unlock()
		return s.stop()
	})
	ctx, stopTimer := context.WithTimeout(ctx, startTimeout)
	defer stopTimer()
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func noSuchRegion(region string) error {
	return fmt.Errorf("%q is not an AWS region; give one such as %s", region, DefaultRegion)
}

func (o Options) withDefaults() Options {
	o.Region = cmp.Or(o.Region, DefaultRegion)
	if o.Progress == nil {
		o.Progress = os.Stderr
	}
	return o
}

func (s *Sandbox) start(ctx context.Context) error {
	for _, dir := range []string{"bin", "home/.aws", "logs", "pulumi", "state", "tmp", "empty"} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return err
		}
	}
	logFile, err := os.Create(s.path("logs", "sandbox.log"))
	if err != nil {
		return err
	}
	s.onClose(logFile.Close)
	log := slog.New(slog.NewTextHandler(logFile, nil))

	s.mirror, err = mirror.Start(mirror.Config{Source: toolchain.Source, Charts: s.options.Charts})
	if err != nil {
		return err
	}
	s.onClose(s.mirror.Close)
	s.onClose(func() error {
		if standIns := s.StandIns(); len(standIns) > 0 {
			s.say("these charts were imitations, which check no values: %s. Give real ones with -charts or Options.Charts", strings.Join(standIns, ", "))
		}
		return nil
	})
	if err := os.WriteFile(s.path(mirrorCertificate), s.mirror.Certificate(), 0o600); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", proc.Loopback(0))
	if err != nil {
		return err
	}
	s.onClose(func() error { _ = listener.Close(); return nil }) // usually closed already, with its server
	s.endpoint = "http://" + listener.Addr().String()

	if err := s.startNoCluster(); err != nil {
		return err
	}
	motoURL, err := s.startMoto(ctx)
	if err != nil {
		return err
	}
	servers := s.tools.servers
	s.launcher = kube.NewLauncher(kube.Config{
		Etcd: servers.Etcd, APIServer: servers.APIServer, ControllerManager: servers.ControllerManager, Scheduler: servers.Scheduler, Echo: s.tools.echo,
		Dir: s.path("clusters"), Images: s.pullImage, PodEnv: s.isolatedEnv(), Helm: s.tools.cache.Helm, JQ: s.tools.cache.JQ, Log: log,
	})
	s.onClose(s.reportUnusedImages)
	s.onClose(s.launcher.Close)
	s.cloud = cloud.New(cloud.Config{MotoURL: motoURL, Launcher: s.launcher, Log: log})
	s.onClose(s.cloud.Close)
	if region := s.Region(); region != DefaultRegion && !s.cloud.HasRegion(ctx, region) {
		return noSuchRegion(region)
	}
	s.startEdge(log)
	s.SetEKSDelays(DefaultEKSDelays())
	server := &http.Server{Handler: s.notingRegions(s.cloud), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	s.onClose(server.Close)

	if err := s.tools.link(s.path("bin"), s.path("pulumi")); err != nil {
		return err
	}
	if err := s.setProfile("default", s.cloud.Deployer()); err != nil {
		return err
	}
	s.env, err = s.commandEnv(ctx)
	return err
}

func (s *Sandbox) startMoto(ctx context.Context) (string, error) {
	port, err := proc.FreePort()
	if err != nil {
		return "", err
	}
	argv, env, err := cloud.MotoCommand(s.tools.servers.Python, s.path("tmp"), port)
	if err != nil {
		return "", err
	}
	if s.options.InstantLoadBalancers {
		env = append(env, "EKSKIT_PROVISIONING_SECONDS=0")
	}
	moto, err := proc.Start(proc.Spec{
		Name: "moto", Path: argv[0], Args: argv[1:], Env: append(s.isolatedEnv(), env...), Dir: s.path("tmp"), LogFile: s.path("logs", "moto.log"),
	})
	if err != nil {
		return "", err
	}
	s.onClose(func() error { moto.Kill(); return nil })
	return "http://" + proc.Loopback(port), moto.WaitReady(ctx, proc.Listening(port))
}

func (s *Sandbox) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

// Close ends every process of the sandbox and removes its folder.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) stop() error {
	s.commands.Wait()
	var errs []error
	for _, cleanup := range slices.Backward(s.cleanups) {
		errs = append(errs, cleanup())
	}
	if os.Getenv(KeepVariable) == "" {
		return errors.Join(append(errs, os.RemoveAll(s.dir))...)
	}
	s.say("kept %s", s.dir)
	return errors.Join(errs...)
}

// run runs a process that ends with ctx or with the sandbox.
func (s *Sandbox) run(ctx context.Context, spec proc.Spec) error {
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		return errClosed
	}
	s.commands.Add(1)
	s.mu.Unlock()
	defer s.commands.Done()
	return proc.Run(s.bound(ctx), spec)
}

// bound returns a context that also ends with the sandbox.
func (s *Sandbox) bound(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(s.ctx, func() { cancel(errClosed) })
	return ctx
}

// Dir is the sandbox's temporary folder. logs/sandbox.log in it has a line for each AWS call.
func (s *Sandbox) Dir() string { return s.dir }

// Region is the default region.
func (s *Sandbox) Region() string { return s.options.Region }

// Downloads lists the URLs of the charts and files that were fetched.
func (s *Sandbox) Downloads() []string { return s.mirror.Served() }

// Refused lists the hosts and URLs outside the sandbox that something tried to reach.
func (s *Sandbox) Refused() []string { return s.mirror.Refused() }

// StandIns lists the charts that were asked for and answered with a stand-in, not with the real chart.
func (s *Sandbox) StandIns() []string { return s.mirror.StandIns() }

func (s *Sandbox) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

func (s *Sandbox) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.options.Progress, "sandbox: "+format+"\n", args...)
}
