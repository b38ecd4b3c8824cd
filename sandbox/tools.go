package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"example.com/ekskit/sandbox/internal/proc"
	"example.com/ekskit/sandbox/internal/programs"
	"example.com/ekskit/sandbox/internal/project"
	"example.com/ekskit/sandbox/internal/toolchain"
)

type tools struct {
	cache   *toolchain.Cache
	servers toolchain.Servers
	pulumi  toolchain.Pulumi
	echo    string
	// releasedPlugins is the user's own plugin folder, when Pulumi is not built.
	releasedPlugins string
	linking         sync.Mutex
}

// Install installs the tools that Start would, without starting anything.
func Install(ctx context.Context, options Options) error {
	_, err := install(ctx, options.withDefaults())
	return err
}

func install(ctx context.Context, options Options) (*tools, error) {
	if _, err := toolchain.FindGo(); err != nil {
		return nil, err
	}
	t := &tools{}
	var err error
	if options.ReleasedPulumi {
		if err := t.findReleasedPulumi(); err != nil {
			return nil, err
		}
	}
	if t.cache, err = toolchain.Open(options.Progress); err != nil {
		return nil, err
	}
	if t.servers, err = t.cache.Servers(ctx); err != nil {
		return nil, err
	}
	if t.echo, err = t.cache.Echo(ctx); err != nil {
		return nil, err
	}
	if !options.ReleasedPulumi {
		if t.pulumi, err = t.cache.Pulumi(ctx, t.servers); err != nil {
			return nil, err
		}
	}
	if options.BuildControllers {
		err = t.buildPrograms(ctx, options.ControllerVersions)
	}
	return t, err
}

// buildPrograms builds the newest version of each that most stacks need, unless versions of the load balancer controller are given.
func (t *tools) buildPrograms(ctx context.Context, controllerVersions []string) error {
	for _, p := range programs.All() {
		if p.Component != "" {
			continue
		}
		versions := p.Versions[:1]
		if p == programs.LoadBalancerController && len(controllerVersions) > 0 {
			versions = controllerVersions
		}
		for _, version := range versions {
			if _, _, err := t.cache.Image(ctx, p.Image+":"+version); err != nil {
				return err
			}
		}
	}
	return nil
}

// buildProgramsFor builds what only some components install, if a Pulumi program has those.
func (t *tools) buildProgramsFor(ctx context.Context, program *project.Copy) error {
	for _, p := range programs.All() {
		if p.Component == "" {
			continue
		}
		has, err := program.HasComponent(p.Component)
		if err == nil && has {
			_, _, err = t.cache.Image(ctx, p.Newest())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *tools) findReleasedPulumi() error {
	var err error
	if t.pulumi.CLI, err = exec.LookPath("pulumi"); err != nil {
		return errors.New("pulumi is not on PATH; install it, or let the sandbox build its own instead of using the released one")
	}
	home := os.Getenv("PULUMI_HOME")
	if home == "" {
		userHome, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		home = filepath.Join(userHome, ".pulumi")
	}
	if t.releasedPlugins, err = filepath.Abs(filepath.Join(home, "plugins")); err != nil {
		return err
	}
	if _, err := os.Stat(t.releasedPlugins); err != nil {
		return fmt.Errorf("no Pulumi plugins in %s, and the sandbox downloads none; run `pulumi install` in your project first", t.releasedPlugins)
	}
	return nil
}

// link makes the commands appear in bin, and the plugins in Pulumi's home.
func (t *tools) link(bin, pulumiHome string) error {
	var errs []error
	for name, path := range map[string]string{"pulumi": t.pulumi.CLI, "kubectl": t.servers.Kubectl} {
		errs = append(errs, os.Symlink(path, filepath.Join(bin, name)))
	}
	// Every sign-in starts the AWS CLI, and Python's garbage collector would take a third of each start.
	const runCLI = `import gc, sys; gc.disable(); from awscli.clidriver import main; status = main(); gc.freeze(); sys.exit(status)`
	errs = append(errs, proc.WriteScript(filepath.Join(bin, "aws"), "exec "+proc.Quote(t.servers.Python, "-I", "-c", runCLI)+` "$@"`))
	if t.releasedPlugins != "" {
		errs = append(errs, os.Symlink(t.releasedPlugins, filepath.Join(pulumiHome, "plugins")))
	}
	for _, plugin := range t.pulumi.Plugins {
		errs = append(errs, t.linkPlugin(pulumiHome, plugin))
	}
	return errors.Join(errs...)
}

func pluginDir(pulumiHome string, plugin toolchain.Plugin) string {
	return filepath.Join(pulumiHome, "plugins", plugin.Kind+"-"+plugin.Name+"-v"+plugin.Version)
}

// linkPlugin writes a plugin's script only once, since another stack may be running it.
func (t *tools) linkPlugin(pulumiHome string, plugin toolchain.Plugin) error {
	t.linking.Lock()
	defer t.linking.Unlock()
	script := filepath.Join(pluginDir(pulumiHome, plugin), "pulumi-"+plugin.Kind+"-"+plugin.Name)
	if _, err := os.Stat(script); err == nil {
		return nil
	}
	return proc.WriteScript(script,
		// The CLI gives each plugin a process group, which would live on if the CLI were killed.
		`(while kill -0 $PPID; do sleep 1; done; kill -s KILL -- -$$) </dev/null >/dev/null 2>&1 &`,
		plugin.Setup,
		"exec "+proc.Quote(slices.Concat([]string{"/usr/bin/env"}, plugin.Env, []string{plugin.Path})...)+` "$@"`,
	)
}

// ControllerSource returns the read-only folder that a load balancer controller, such as "3.7.1", is built from.
// Its chart and CRDs are under helm/aws-load-balancer-controller, and its IAM policies under docs/install.
func ControllerSource(ctx context.Context, version string) (string, error) {
	return toolchain.Source(ctx, programs.LoadBalancerController, version)
}
