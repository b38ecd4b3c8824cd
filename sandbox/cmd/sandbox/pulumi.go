package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/ekskit/sandbox/internal/project"
)

// pulumiSubcommand is what `pulumi` means inside a run. It takes the real CLI's path, then the CLI's arguments.
const pulumiSubcommand = "exec-pulumi"

var (
	// programCommands run the user's program, so it is built first.
	programCommands = []string{"preview", "pre", "up", "update", "import", "watch", "--run-program", "--run-program=true"}
	// pathFlags take a path that is relative to where the user stands.
	pathFlags = []string{"--file", "--out", "--plan", "--save-plan", "--import-file", "--event-log", "--policy-pack", "--policy-pack-config"}
)

type projectRequest struct {
	Dir, ConfigFile string
	Build           bool
}

type projectResponse struct {
	Dir, ConfigFile string
	Env             []string
}

// pulumi runs the CLI in the sandbox's copy of the project, so that it cannot change the user's stack settings.
func pulumi(args []string) error {
	if len(args) == 0 {
		return usageError
	}
	cli := args[0]
	args, dir := takeFlag(args[1:], "--cwd", "-C")
	if dir != "" {
		if err := os.Chdir(dir); err != nil {
			return err
		}
	}
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	root, err := project.Find(cwd)
	if err == nil {
		if args, err = enterCopy(root, cwd, args); err != nil {
			return err
		}
	} else if !errors.Is(err, project.ErrNotFound) {
		return err
	}
	return syscall.Exec(cli, append([]string{cli}, args...), os.Environ())
}

// enterCopy changes to the project's copy, and returns the arguments to use there.
func enterCopy(root, cwd string, args []string) ([]string, error) {
	args, configFile := takeFlag(absolutePaths(args, cwd), "--config-file")
	request := projectRequest{
		Dir:   root,
		Build: os.Getenv("PULUMI_RUN_PROGRAM") != "" || slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(programCommands, arg) }),
	}
	if configFile != "" {
		request.ConfigFile = absolute(configFile, cwd)
	}
	var response projectResponse
	if err := call("/project", request, &response); err != nil {
		return nil, err
	}
	if configFile != "" {
		args = slices.Insert(args, 0, "--config-file="+response.ConfigFile)
	}
	for _, pair := range response.Env {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return args, os.Chdir(response.Dir)
}

func (c *control) project(ctx context.Context, request projectRequest) (response projectResponse, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, ok := c.projects[request.Dir]
	if !ok {
		if p, err = c.box.NewProject(ctx, request.Dir); err != nil {
			return response, err
		}
		c.projects[request.Dir] = p
	}
	response.Dir, response.Env = p.Dir(), p.Env()
	if request.ConfigFile != "" {
		response.ConfigFile, err = p.CopySettings(ctx, request.ConfigFile)
	}
	if err == nil && request.Build {
		err = p.Build(ctx)
	}
	return response, err
}

// takeFlag removes a flag, in any of its spellings, and returns its last value.
func takeFlag(args []string, names ...string) (rest []string, value string) {
	for i := 0; i < len(args); i++ {
		name, attached, hasValue := strings.Cut(args[i], "=")
		switch {
		case args[i] == "--":
			return append(rest, args[i:]...), value
		case slices.Contains(names, name) && hasValue:
			value = attached
		case slices.Contains(names, name) && i+1 < len(args):
			i++
			value = args[i]
		case len(args[i]) > 2 && slices.Contains(names, args[i][:2]): // -Cdir
			value = args[i][2:]
		default:
			rest = append(rest, args[i])
		}
	}
	return rest, value
}

func absolutePaths(args []string, cwd string) []string {
	args = slices.Clone(args)
	flags := pathFlags
	if slices.Contains(args, "import") { // elsewhere these letters mean other things
		flags = append([]string{"-f", "-o"}, flags...)
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch name, path, attached := strings.Cut(args[i], "="); {
		case !slices.Contains(flags, name):
		case attached:
			args[i] = name + "=" + absolute(path, cwd)
		case i+1 < len(args):
			i++
			args[i] = absolute(args[i], cwd)
		}
	}
	return args
}

func absolute(path, cwd string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cwd, path)
}
