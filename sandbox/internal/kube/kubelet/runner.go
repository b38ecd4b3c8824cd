package kubelet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/ekskit/sandbox/internal/proc"
)

const (
	volumeRefresh = 5 * time.Second
	// minimumGrace is what a real kubelet leaves for SIGTERM when preStop has used up the grace period.
	minimumGrace     = 2 * time.Second
	serviceAccountAt = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// runner runs a container as a local process.
type runner struct {
	*container
	program  *program
	files    *files
	logFile  string
	announce sync.Once
}

func newRunner(c *container, program *program) *runner {
	dir := filepath.Join(c.kubelet.Dir, c.pod.Namespace, fmt.Sprintf("%.200s-%.8s", c.pod.Name, c.pod.UID))
	return &runner{
		container: c,
		program:   program,
		files:     newFiles(c.kubelet.Client, c.pod, c.spec, filepath.Join(dir, c.spec.Name)),
		logFile:   filepath.Join(dir, c.spec.Name+".log"),
	}
}

// run starts the process once and returns how it ended. An error means that it did not start.
func (r *runner) run(alive, wanted context.Context) (*corev1.ContainerStateTerminated, error) {
	prepare := r.prepare
	if r.echoes.Load() {
		prepare = r.prepareEcho
	}
	spec, ports, err := prepare(wanted)
	if err != nil {
		return nil, err
	}
	process, err := proc.Start(spec)
	if err != nil {
		return nil, err
	}
	if !r.echoes.Load() {
		r.announce.Do(func() { r.kubelet.Started(r.pod, r.spec, r.logFile) })
	}
	start := now()
	r.edit(func() { r.ports = ports })
	defer r.edit(func() { r.ports = nil })
	r.setState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: start}}, false)

	running, ended := context.WithCancel(alive)
	unhealthy := make(chan struct{})
	var tasks sync.WaitGroup
	tasks.Go(func() {
		<-running.Done()
		process.Kill()
	})
	tasks.Go(func() {
		<-process.Done()
		ended()
	})
	if !r.echoes.Load() {
		tasks.Go(func() { r.refreshVolumes(running) })
	}
	tasks.Go(func() { r.probe(running, unhealthy) })

	select {
	case <-running.Done():
	case <-wanted.Done():
		r.stop(running, process, r.graceLeft())
	case <-unhealthy:
		r.stop(running, process, time.Duration(*r.pod.Spec.TerminationGracePeriodSeconds)*time.Second)
	}
	tasks.Wait()

	end := &corev1.ContainerStateTerminated{ExitCode: exitCode(process.Err()), Reason: "Completed", StartedAt: start, FinishedAt: now()}
	if end.ExitCode != 0 {
		// Pulumi and kubectl show this message, which saves a search for the log.
		end.Reason, end.Message = "Error", strings.ToValidUTF8(process.LogTail(), "")
	}
	return end, nil
}

// prepareEcho reads none of the container's variables and volumes, whose sources an image that does not run might have made.
func (r *runner) prepareEcho(context.Context) (proc.Spec, map[int]int, error) {
	local, err := proc.FreePort()
	ports := map[int]int{}
	for _, port := range listensOn(r.pod, r.spec) {
		ports[port] = local
	}
	env := []string{"PORT=" + strconv.Itoa(local), "POD=" + r.pod.Namespace + "/" + r.pod.Name}
	return proc.Spec{Name: r.spec.Name, Path: r.program.binary, Env: env, LogFile: r.logFile}, ports, err
}

func (r *runner) prepare(ctx context.Context) (proc.Spec, map[int]int, error) {
	if err := r.files.sync(ctx); err != nil {
		return proc.Spec{}, nil, err
	}
	env, err := environment(ctx, r.kubelet.Client, r.pod, r.spec)
	if err != nil {
		return proc.Spec{}, nil, err
	}
	kubeconfig, err := r.writeKubeconfig()
	if err != nil {
		return proc.Spec{}, nil, err
	}
	var args []string
	var ports map[int]int
	if r.program.start != nil {
		args, ports, err = r.program.adapt(r.arguments(env), env, kubeconfig, r.pod.Namespace)
	} else {
		// PATH lets a script find its interpreter.
		env["KUBECONFIG"], env["PATH"] = kubeconfig, os.Getenv("PATH")
		ports, err = assignPorts(listensOn(r.pod, r.spec), env)
		args = r.arguments(env)
	}
	if err != nil {
		return proc.Spec{}, nil, err
	}

	// A later value wins, so the container cannot override the sandbox's.
	processEnv := []string{"HOSTNAME=" + r.pod.Name}
	hasAgent := !r.kubelet.node(r.pod.Spec.NodeName).OnFargate()
	for name, value := range env {
		if name == "PATH" || name == "KUBECONFIG" && value == kubeconfig {
			processEnv = append(processEnv, name+"="+value) // already paths of this machine
		} else if !leavesSandbox(name) || hasAgent && leadsToAgent(name, env, r.kubelet.AgentURL) {
			processEnv = append(processEnv, name+"="+r.files.relocate(value))
		}
	}
	processEnv = slices.Concat(processEnv, withSTSEndpoint(r.kubelet.Env),
		[]string{"AWS_EC2_METADATA_DISABLED=true", "HOME=" + r.files.root, "TMPDIR=" + r.files.local("/tmp")})
	return proc.Spec{
		Name: r.spec.Name, Path: r.program.binary, Args: args, Env: processEnv, Dir: r.files.root, LogFile: r.logFile,
	}, ports, nil
}

// arguments are the container's, after the name of its command.
func (r *runner) arguments(env map[string]string) []string {
	args := slices.Clone(r.spec.Args)
	if len(r.spec.Command) > 0 {
		args = slices.Concat(r.spec.Command[1:], args)
	}
	for i, arg := range args {
		args[i] = r.files.relocate(expand(arg, env))
	}
	return args
}

// writeKubeconfig writes the equal of the in-cluster configuration, which programs read from fixed paths.
func (r *runner) writeKubeconfig() (string, error) {
	const name = "pod"
	file := r.files.local("/kubeconfig")
	return file, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: r.kubelet.Endpoint, CertificateAuthority: r.files.local(serviceAccountAt + "/ca.crt"),
		}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: r.files.local(serviceAccountAt + "/token")}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: r.pod.Namespace}},
		CurrentContext: name,
	}, file)
}

func (r *runner) refreshVolumes(ctx context.Context) {
	for sleep(ctx, volumeRefresh) {
		// As on a real node, a volume whose source has gone keeps its files.
		if err := r.files.sync(ctx); err != nil {
			r.kubelet.Log.Debug("volume not refreshed", "pod", r.pod.Namespace+"/"+r.pod.Name, "error", err)
		}
	}
}

func (r *runner) removeFiles() {
	if err := os.RemoveAll(r.files.root); err != nil {
		r.kubelet.Log.Warn("volumes not removed", "pod", r.pod.Namespace+"/"+r.pod.Name, "error", err)
	}
}

// stop runs preStop, sends SIGTERM, and sends SIGKILL when the grace period is over.
func (r *runner) stop(running context.Context, process *proc.Process, grace time.Duration) {
	pause := min(preStopPause(r.spec.Lifecycle), grace)
	if running.Err() == nil && sleep(running, pause) {
		process.Stop(max(grace-pause, minimumGrace))
	}
}

// preStopPause is how long a preStop hook sleeps. Hooks that do anything else are skipped.
func preStopPause(lifecycle *corev1.Lifecycle) time.Duration {
	if lifecycle == nil || lifecycle.PreStop == nil {
		return 0
	}
	if action := lifecycle.PreStop.Sleep; action != nil {
		return time.Duration(action.Seconds) * time.Second
	}
	if lifecycle.PreStop.Exec == nil {
		return 0
	}
	words := lifecycle.PreStop.Exec.Command
	if len(words) == 3 && words[1] == "-c" {
		words = strings.Fields(words[2])
	}
	if len(words) != 2 || path.Base(words[0]) != "sleep" {
		return 0
	}
	pause, err := time.ParseDuration(words[1])
	if err != nil {
		pause, _ = time.ParseDuration(words[1] + "s") // zero, as sleep fails at once, if this is no number either
	}
	return pause
}

func exitCode(err error) int32 {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return 0
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int32(status.Signal())
	}
	return int32(exit.ExitCode())
}
