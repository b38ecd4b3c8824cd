package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/ekskit/sandbox/internal/cloud"
)

type (
	// AWSCall describes a request that is about to be served.
	AWSCall = cloud.Call
	// AWSFault is a way for AWS to turn a call down without carrying it out.
	AWSFault = cloud.Fault
	// EKSDelays are how long EKS takes.
	EKSDelays = cloud.EKSDelays
	// EKSOperation is a creation or an update that EKS has accepted.
	EKSOperation = cloud.EKSOperation
)

// The faults that AWS's SDKs retry. Each service answers with its own status and code.
const (
	NoFault     = cloud.NoFault
	Throttled   = cloud.Throttled
	ServerError = cloud.ServerError
)

// InjectAWSFaults asks choose about every later call of a command, client or pod, concurrently. A call waits for
// the answer. Nil ends the faults. Inventory is not affected.
func (s *Sandbox) InjectAWSFaults(choose func(AWSCall) AWSFault) { s.cloud.InjectFaults(choose) }

// DefaultEKSDelays are those of a new sandbox. The AWS provider polls after 0.2, 0.6, 1.4 and 3 seconds, so one
// second has it see each passing status three times.
func DefaultEKSDelays() EKSDelays {
	return EKSDelays{Create: time.Second, Update: time.Second, Delete: time.Second, Access: time.Second, Association: time.Second}
}

// SetEKSDelays applies to the calls that follow. Start from DefaultEKSDelays.
func (s *Sandbox) SetEKSDelays(delays EKSDelays) { s.cloud.SetEKSDelays(delays) }

// FailEKSOperations asks fails about every creation or update of a cluster, node group, add-on or Fargate profile
// that EKS accepts from now on. If it says so, a cluster ends FAILED and the others CREATE_FAILED, and an update
// changes nothing and fails, a roll with PodEvictionFailure. It must not call the sandbox. Nil ends the failures.
func (s *Sandbox) FailEKSOperations(fails func(EKSOperation) bool) { s.cloud.FailEKSOperations(fails) }

// WarnOfSpotInterruption raises EC2's two-minute warning for an instance in the default region. It goes wherever
// EventBridge's rules send it. EC2 itself never takes the instance away.
func (s *Sandbox) WarnOfSpotInterruption(ctx context.Context, instanceID string) error {
	return s.cloud.WarnOfSpotInterruption(ctx, s.scope(), instanceID)
}

// WaitForEKS returns once no operation of EKS is under way, and every access entry and association works.
func (s *Sandbox) WaitForEKS(ctx context.Context) error { return s.cloud.WaitForEKS(ctx) }

// StopAPIServer kills a cluster's API server, and leaves its data and pods. restart returns once it is ready again.
func (s *Sandbox) StopAPIServer(cluster, region string) (restart func(context.Context) error, err error) {
	return s.launcher.StopAPIServer(cluster, region)
}

// FailImagePulls holds new containers in ErrImagePull if their image's name contains part. "" ends the fault.
func (s *Sandbox) FailImagePulls(part string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unpullable = part
}

func (s *Sandbox) pullImage(ctx context.Context, image string) (binary string, ok bool, err error) {
	s.mu.Lock()
	part := s.unpullable
	s.mu.Unlock()
	if part != "" && strings.Contains(image, part) {
		return "", false, fmt.Errorf("failed to pull image %q: the registry does not answer", image)
	}
	return s.program(ctx, image)
}

// Watch has later operations call started, on another goroutine, as each step starts. The step does not wait for it.
// Nil ends the calls.
func (st *Stack) Watch(started func(Step)) { st.watch = started }

// Interrupt presses Ctrl-C once on the running command. Any goroutine may call it. To kill a command, cancel its context.
func (st *Stack) Interrupt() {
	if command := st.command.Load(); command != nil {
		command.Signal(syscall.SIGINT)
	}
}

// Command is Sandbox.Command in the stack's project, with the stack selected.
func (st *Stack) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := st.project.sandbox.Command(ctx, name, args...)
	cmd.Dir, cmd.Env = st.project.Dir(), slices.Concat(st.env, []string{"PULUMI_STACK=" + st.name})
	return cmd
}

func (st *Stack) startWatching(eventLog string) (stop func(), err error) {
	if st.watch == nil {
		return func() {}, nil
	}
	file, err := os.Open(eventLog)
	if err != nil {
		return nil, err
	}
	complete, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		_, _ = readEvents(growingFile{file, complete}, st.watch) // The operation reads the log too, and reports its faults.
		_ = file.Close()
	}()
	return func() {
		close(complete)
		<-done
	}, nil
}

// growingFile waits at its end for more, until complete is closed.
type growingFile struct {
	file     *os.File
	complete <-chan struct{}
}

func (g growingFile) Read(into []byte) (int, error) {
	for {
		if n, err := g.file.Read(into); !errors.Is(err, io.EOF) {
			return n, err
		}
		select {
		case <-g.complete:
			return g.file.Read(into)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
