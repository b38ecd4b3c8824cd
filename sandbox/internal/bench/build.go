package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	pulumiSDK = "github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	awsSDK    = "github.com/pulumi/pulumi-aws/sdk/v6/go/aws"
	eksSDK    = "github.com/pulumi/pulumi-eks/sdk/v3/go/eks"
	helmSDK   = "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/helm/v3"
)

// usualImports are those of a hand-written program with the ready-made program's resources.
var usualImports = []string{
	eksSDK, helmSDK, awsSDK,
	awsSDK + "/acm", awsSDK + "/cloudwatch", awsSDK + "/ec2", awsSDK + "/eks", awsSDK + "/iam", awsSDK + "/kms", awsSDK + "/route53",
}

// builder compiles programs into one cache that starts empty. A package is compiled once, and its
// processor time counts in full for every program that needs it.
type builder struct {
	dir      string
	compiled map[string]time.Duration
}

func measureBuilds(ctx context.Context) ([]figure, error) {
	dir, err := os.MkdirTemp("", "ekskit-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	b := builder{dir: dir, compiled: map[string]time.Duration{}}

	// Listing downloads the modules, so that no build pays for that.
	listed, err := b.goCommand(ctx, append([]string{"list", "-deps", "."}, usualImports...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("list the packages: %w", err)
	}
	progress.Printf("compiling %d packages from an empty cache", len(strings.Fields(string(listed))))
	module, err := b.goCommand(ctx, "list", "-m").Output()
	if err != nil {
		return nil, fmt.Errorf("read the module's path: %w", err)
	}
	components := strings.TrimSpace(string(module)) + "/components/"

	seconds := map[string]float64{}
	for _, program := range []struct {
		name    string
		imports []string
	}{
		{"bare", []string{pulumiSDK}},
		{"light", []string{components + "clusterref", components + "irsarole"}},
		{"root", nil},
		{"usual", usualImports},
	} {
		target := "."
		if program.imports != nil {
			if target, err = b.writeProgram(program.name, program.imports); err != nil {
				return nil, err
			}
		}
		if seconds[program.name], err = b.coldSeconds(ctx, target); err != nil {
			return nil, fmt.Errorf("build the %s program: %w", program.name, err)
		}
		progress.Printf("the %s program takes %.0f CPU seconds", program.name, seconds[program.name])
	}
	return []figure{
		{"cold build: ready-made program against pulumi-eks and helm/v3", "CPU s", seconds["root"], seconds["usual"], 0.35},
		{"cold build: clusterref and irsarole against the Pulumi SDK", "CPU s", seconds["light"], seconds["bare"], 1.15},
	}, nil
}

func (b builder) goCommand(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "go", args...)
	command.Dir, command.Stderr = repository, os.Stderr
	command.Env = append(usersEnv(), "GOCACHE="+filepath.Join(b.dir, "cache"))
	return command
}

// usersEnv leaves out what the Makefile sets, and a shared build cache. Each changes the compiler's speed.
func usersEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GOFLAGS", "GOGC", "GOMEMLIMIT", "MAKEFLAGS", "MAKELEVEL", "GOCACHEPROG"}, name)
	})
}

// pulumiBuild is the go command with which Pulumi builds a program before every preview. With no earlier file to reuse, go always links.
func pulumiBuild(more ...string) []string {
	return append([]string{"build", "-trimpath", "-o", os.DevNull}, more...)
}

func (b builder) writeProgram(name string, imports []string) (string, error) {
	var source strings.Builder
	source.WriteString("package main\n")
	for _, path := range imports {
		fmt.Fprintf(&source, "import _ %q\n", path)
	}
	fmt.Fprintf(&source, "import %q\nfunc main() { pulumi.Run(func(*pulumi.Context) error { return nil }) }\n", pulumiSDK)
	file := filepath.Join(b.dir, name+".go")
	return file, os.WriteFile(file, []byte(source.String()), 0o600)
}

// coldSeconds is what this build took, and what the packages that it found in the cache had taken.
func (b builder) coldSeconds(ctx context.Context, target string) (float64, error) {
	graph := filepath.Join(b.dir, "actions.json")
	build := b.goCommand(ctx, pulumiBuild("-debug-actiongraph="+graph, target)...)
	if err := build.Run(); err != nil {
		return 0, err
	}
	content, err := os.ReadFile(graph)
	if err != nil {
		return 0, err
	}
	var actions []struct {
		Mode, Package   string
		CmdUser, CmdSys time.Duration
	}
	if err := json.Unmarshal(content, &actions); err != nil {
		return 0, err
	}
	spent := map[string]time.Duration{}
	for _, action := range actions {
		if !strings.HasPrefix(action.Mode, "link") {
			spent[action.Package] += action.CmdUser + action.CmdSys
		}
	}
	total := build.ProcessState.UserTime() + build.ProcessState.SystemTime()
	for path, took := range spent {
		if took == 0 {
			total += b.compiled[path]
		} else {
			b.compiled[path] = took
		}
	}
	return total.Seconds(), nil
}
