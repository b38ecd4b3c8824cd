package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/project"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// Project is the sandbox's copy of a Pulumi project's settings. Run in Dir, pulumi runs the user's program
// from its own folder, and changes only the copy.
type Project struct {
	sandbox *Sandbox
	copy    *project.Copy
}

// NewProject copies the project in dir. A folder without Pulumi.yaml is taken for a Go program.
// A profile that a stack's settings name is added for the deployer, unless it exists.
func (s *Sandbox) NewProject(ctx context.Context, dir string) (*Project, error) {
	source, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	target, err := os.MkdirTemp(s.dir, "project-")
	if err != nil {
		return nil, err
	}
	c, err := project.New(source, target, s.binaryOf)
	if err != nil {
		return nil, err
	}
	p := &Project{sandbox: s, copy: c}
	return p, p.adopt(ctx)
}

// binaryOf is where the Go program in a folder is linked to. Projects of one program share the file.
func (s *Sandbox) binaryOf(program string) string {
	return s.path(fmt.Sprintf("program-%.6x", sha256.Sum256([]byte(program))))
}

// Dir is the folder to run pulumi in.
func (p *Project) Dir() string { return p.copy.Dir }

// Env is what pulumi needs there, beyond the sandbox's environment.
func (p *Project) Env() []string { return toolchain.HostEnv(p.copy.GoBinary, p.copy.Options) }

// Build makes the program ready to run. It compiles a Go program that has changed. For another language it installs the host,
// and compiles ekskit's plugin if the program uses that. It also builds Karpenter if the program has that.
// It runs outside the sandbox, so that modules can be downloaded.
func (p *Project) Build(ctx context.Context) (err error) {
	s := p.sandbox
	ctx = s.bound(ctx)
	switch {
	case p.copy.GoProgram != "":
		err = s.tools.cache.BuildProgram(ctx, p.copy.GoProgram, p.copy.GoBinary)
	case p.copy.GoBinary != "":
		return nil
	case !s.options.ReleasedPulumi:
		err = p.installPlugins(ctx)
	}
	if err != nil || !s.options.BuildControllers {
		return err
	}
	return s.tools.buildProgramsFor(ctx, p.copy)
}

// CopySettings copies a stack's settings from a file outside the project, for pulumi's --config-file.
func (p *Project) CopySettings(ctx context.Context, file string) (string, error) {
	target := filepath.Join(p.Dir(), "config-files", file)
	if _, err := os.Stat(target); err == nil {
		return target, nil
	}
	if err := p.copy.CopyStack(file, target); err != nil {
		return "", err
	}
	return target, p.adopt(ctx)
}

// adopt acts on what the settings copied since the last call ask for.
func (p *Project) adopt(ctx context.Context) error {
	for _, secret := range p.copy.Secrets {
		p.sandbox.say("left out a secret that cannot be read here (%s); set it with `pulumi config set --secret`", secret)
	}
	for _, profile := range p.copy.Profiles {
		if !p.sandbox.hasProfile(profile) {
			if err := p.sandbox.AddProfile(ctx, profile, ""); err != nil {
				return err
			}
		}
	}
	p.copy.Secrets, p.copy.Profiles = nil, nil
	return nil
}
