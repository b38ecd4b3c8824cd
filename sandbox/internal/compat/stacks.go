package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"sigs.k8s.io/yaml"

	"example.com/ekskit/sandbox"
)

const (
	domain     = "example.com"
	shownSteps = 5
)

// A deployment is a stack that BASE deploys and the working tree previews. One with a URL is upgraded too.
type deployment struct {
	name string
	program
	// projectBefore and projectAfter are the content of Pulumi.yaml.
	projectBefore, projectAfter []byte
	config                      map[string]string
}

func checkStacks(ctx context.Context, c *comparison) (found []finding, err error) {
	box, err := sandbox.Start(ctx, sandbox.Options{BuildControllers: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	// BASE may not wait for its access entries.
	box.SetEKSDelays(sandbox.EKSDelays{})
	if _, err := box.CreateZone(ctx, domain); err != nil {
		return nil, err
	}
	var platform []finding
	var platformErr error
	var rehearsing sync.WaitGroup
	rehearsing.Go(func() { platform, platformErr = c.rehearseEverything(ctx, box) })
	root, rootErr := c.rehearseRoot(ctx, box)
	rehearsing.Wait()
	return append(root, platform...), errors.Join(rootErr, platformErr)
}

// The root program is part of a release, so each tree brings its own, and only its configuration can need an upgrade step.
func (c *comparison) rehearseRoot(ctx context.Context, box *sandbox.Sandbox) (found []finding, err error) {
	d := deployment{name: "root", config: map[string]string{"kubernetesVersion": "1.35"}}
	d.projectBefore, d.projectAfter, err = both(c, func(tree string) ([]byte, error) { return os.ReadFile(filepath.Join(tree, "Pulumi.yaml")) })
	if err != nil {
		return nil, err
	}
	d.before, d.after, err = both(c, func(tree string) (string, error) { return c.build(ctx, tree, ".") })
	if err != nil {
		return nil, err
	}
	d.upgraded = func() (string, error) { return d.after, nil }
	return c.rehearse(ctx, box, d)
}

func (c *comparison) rehearseEverything(ctx context.Context, box *sandbox.Sandbox) ([]finding, error) {
	p, err := c.buildProgram(ctx, "everything")
	if err != nil {
		return nil, err
	}
	project := []byte("name: everything")
	platform, err := c.rehearse(ctx, box, deployment{"platform", p, project, project, nil})
	if err != nil {
		return nil, err
	}
	app, err := c.rehearse(ctx, box, deployment{"app", p, project, project, map[string]string{"platform": "organization/everything/platform"}})
	return append(platform, app...), err
}

// projectFor makes a binary's folder a project that runs it.
func projectFor(binary string, settings []byte) (string, error) {
	var fields map[string]any
	if err := yaml.Unmarshal(settings, &fields); err != nil {
		return "", err
	}
	fields["runtime"] = map[string]any{"name": "go", "options": map[string]string{"binary": binary}}
	content, err := yaml.Marshal(fields)
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(binary)
	return dir, os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), content, 0o600)
}

func (c *comparison) rehearse(ctx context.Context, box *sandbox.Sandbox, d deployment) ([]finding, error) {
	c.note("deploying %s with BASE", d.name)
	started := time.Now()
	config := map[string]string{"aws:region": box.Region(), "zones": box.Region() + "a," + box.Region() + "b", "admins": box.DeployerARN(), "domain": domain}
	maps.Copy(config, d.config)
	dir, err := projectFor(d.before, d.projectBefore)
	if err != nil {
		return nil, err
	}
	stack, err := box.NewStack(ctx, sandbox.StackOptions{Dir: dir, Name: d.name, Config: config})
	if err != nil {
		return nil, err
	}
	up, err := stack.Up(ctx)
	if err != nil {
		return nil, fmt.Errorf("BASE could not deploy %s: %w", d.name, err)
	}
	c.note("%s has %d resources after %s", d.name, len(up.Changes()), time.Since(started).Round(time.Second))
	return c.upgrade(tie{"stacks", d.name}, d.program, func(binary string, configSteps [][]string) ([]finding, error) {
		dir, err := projectFor(binary, d.projectAfter)
		if err != nil {
			return nil, err
		}
		if err := stack.SwitchProgram(ctx, dir); err != nil {
			return nil, err
		}
		for _, step := range configSteps {
			if _, err := stack.Pulumi(ctx, step...); err != nil {
				return nil, err
			}
		}
		preview, err := stack.Preview(ctx)
		if err != nil {
			return nil, err
		}
		steps := preview.Changes()
		c.note("steps in the preview of %s: %d, starting with %q", d.name, len(steps), steps[:min(len(steps), shownSteps)])
		if found := harm(d.name, up, preview); found != nil || up.Outputs["url"] == nil {
			return found, nil
		}
		return c.upgradeServing(ctx, box, stack, up)
	})
}

// harm lists the replacements and deletions of a preview, and the stack outputs that it drops.
func harm(stack string, up, preview *sandbox.Result) (found []finding) {
	for _, step := range preview.Changes() {
		// A replacement has three steps, of which "replace" stands for the others.
		switch step.Op {
		case apitype.OpDelete:
			found = append(found, finding{text: fmt.Sprintf("%s: would delete %s %s", stack, step.Type, step.Name)})
		case apitype.OpReplace:
			found = append(found, finding{text: fmt.Sprintf("%s: would replace %s %s (%s)", stack, step.Type, step.Name, strings.Join(step.ReplaceKeys, ", "))})
		}
	}
	for _, step := range preview.OfType("pulumi:pulumi:Stack") {
		for key, value := range up.Outputs {
			if _, kept := step.Outputs[key]; kept {
				continue
			}
			lost := finding{name: "output " + key, text: stack + ": would lose the output " + key}
			if object, _ := value.(map[string]any); object["ekskitFormat"] != nil {
				lost.name = ""
			}
			found = append(found, lost)
		}
	}
	slices.SortFunc(found, func(a, b finding) int { return strings.Compare(a.text, b.text) })
	return found
}
