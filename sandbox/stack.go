package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"example.com/ekskit/sandbox/internal/proc"
)

// StackOptions describe a stack to rehearse.
type StackOptions struct {
	// Dir holds the Pulumi project, or just a Go program. Nothing is written there.
	Dir string
	// Name is the stack's name. The default differs from every other in the sandbox.
	Name string
	// Config is given to SetConfig.
	Config map[string]string
	// Env is added to the sandbox's environment. EnvFor makes the stack deploy as another principal.
	Env []string
}

// Stack drives the real Pulumi CLI. Use it from one goroutine at a time.
type Stack struct {
	project *Project
	name    string
	env     []string

	watch   func(Step)
	command atomic.Pointer[proc.Process]
}

// NewStack builds the program, as Project.Build does, and creates an empty stack.
func (s *Sandbox) NewStack(ctx context.Context, options StackOptions) (*Stack, error) {
	p, err := s.NewProject(ctx, options.Dir)
	if err != nil {
		return nil, err
	}
	if err := p.Build(ctx); err != nil {
		return nil, err
	}
	// PULUMI_DEBUG_COMMANDS unlocks --event-log.
	st := &Stack{project: p, name: options.Name, env: slices.Concat(s.env, options.Env, p.Env(), []string{"PULUMI_DEBUG_COMMANDS=true"})}
	if st.name == "" {
		s.mu.Lock()
		s.stacks++
		st.name = fmt.Sprintf("stack%d", s.stacks)
		s.mu.Unlock()
	}
	if _, err := st.Pulumi(ctx, "stack", "init"); err != nil {
		return nil, err
	}
	return st, st.SetConfig(ctx, options.Config)
}

// Name is the stack's name.
func (st *Stack) Name() string { return st.name }

// SetConfig does what `pulumi config set` does. A key with "[" or "." is a path, such as "zones[0]".
func (st *Stack) SetConfig(ctx context.Context, config map[string]string) error {
	var plain, paths []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if pair := "--plaintext=" + key + "=" + config[key]; strings.ContainsAny(key, "[.") {
			paths = append(paths, pair)
		} else {
			plain = append(plain, pair)
		}
	}
	if len(paths) > 0 {
		paths = append(paths, "--path")
	}
	for _, args := range [][]string{plain, paths} {
		if len(args) == 0 {
			continue
		}
		if _, err := st.Pulumi(ctx, append([]string{"config", "set-all"}, args...)...); err != nil {
			return err
		}
	}
	return nil
}

// Preview runs `pulumi preview` with extra arguments, such as "--refresh". Like Up, Refresh and Destroy,
// it returns a Result even when the command fails.
func (st *Stack) Preview(ctx context.Context, args ...string) (*Result, error) {
	return st.operate(ctx, []string{"preview"}, args)
}

// Up runs `pulumi up`, without a preview first.
func (st *Stack) Up(ctx context.Context, args ...string) (*Result, error) {
	result, err := st.operate(ctx, []string{"up", "--yes", "--skip-preview"}, args)
	if err != nil {
		return result, err
	}
	result.Outputs, err = st.Outputs(ctx)
	return result, err
}

// Refresh runs `pulumi refresh`.
func (st *Stack) Refresh(ctx context.Context, args ...string) (*Result, error) {
	return st.operate(ctx, []string{"refresh", "--yes", "--skip-preview"}, args)
}

// Destroy runs `pulumi destroy`.
func (st *Stack) Destroy(ctx context.Context, args ...string) (*Result, error) {
	return st.operate(ctx, []string{"destroy", "--yes", "--skip-preview"}, args)
}

// Rename runs `pulumi stack rename`.
func (st *Stack) Rename(ctx context.Context, name string) error {
	if _, err := st.Pulumi(ctx, "stack", "rename", name); err != nil {
		return err
	}
	st.name = name
	return nil
}

// Outputs returns the stack's outputs, with secrets in plain text.
func (st *Stack) Outputs(ctx context.Context) (map[string]any, error) {
	var outputs map[string]any
	err := st.decode(ctx, &outputs, "stack", "output", "--json", "--show-secrets")
	return outputs, err
}

// Export returns the resources in the stack's state.
func (st *Stack) Export(ctx context.Context) ([]apitype.ResourceV3, error) {
	var state struct{ Deployment apitype.DeploymentV3 }
	err := st.decode(ctx, &state, "stack", "export", "--show-secrets")
	return state.Deployment.Resources, err
}

// Pulumi runs any other command on the stack, and returns its standard output.
func (st *Stack) Pulumi(ctx context.Context, args ...string) (string, error) {
	scratch, err := os.MkdirTemp(st.project.Dir(), "command-")
	if err != nil {
		return "", err
	}
	stdout, err := os.Create(filepath.Join(scratch, "stdout"))
	if err != nil {
		return "", err
	}
	s := st.project.sandbox
	runErr := s.run(ctx, proc.Spec{
		Name: "pulumi " + args[0], Path: s.tools.pulumi.CLI,
		Args: append([]string{"--non-interactive", "--color=never", "--stack=" + st.name}, args...),
		Dir:  st.project.Dir(), Env: st.env, Stdout: stdout, LogFile: filepath.Join(scratch, "stderr"), Started: st.command.Store,
	})
	out, readErr := os.ReadFile(stdout.Name())
	return string(out), errors.Join(runErr, readErr, stdout.Close())
}

func (st *Stack) decode(ctx context.Context, into any, args ...string) error {
	out, err := st.Pulumi(ctx, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(out), into)
}

func (st *Stack) operate(ctx context.Context, command, args []string) (*Result, error) {
	events := filepath.Join(st.project.Dir(), "events.json")
	if err := os.WriteFile(events, nil, 0o600); err != nil {
		return &Result{}, err
	}
	stopWatching, err := st.startWatching(events)
	if err != nil {
		return &Result{}, err
	}
	defer stopWatching()
	log, runErr := st.Pulumi(ctx, slices.Concat(command, []string{"--diff", "--event-log=" + events}, args)...)
	result, readErr := readResult(events)
	result.Log = log
	if runErr != nil {
		return result, errors.Join(runErr, result.failure())
	}
	return result, readErr
}
