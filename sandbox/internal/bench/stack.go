package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"example.com/ekskit/sandbox"
)

const (
	previewRounds = 15
	domain        = "example.com"
)

// measureStack deploys the ready-made program. It previews the stack in turn with that, and with one that replays its state.
func measureStack(ctx context.Context) (figures []figure, err error) {
	box, err := sandbox.Start(ctx, sandbox.Options{BuildControllers: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	progress.Print("deploying the ready-made program")
	stack, _, err := deployRoot(ctx, box)
	if err != nil {
		return nil, err
	}
	state, err := stack.Export(ctx)
	if err != nil {
		return nil, err
	}
	figures = append(figures, longestPath(state))
	content, err := json.Marshal(state)
	file := filepath.Join(box.Dir(), "replayed-state.json")
	if err := errors.Join(err, os.WriteFile(file, content, 0o600), stack.SetConfig(ctx, map[string]string{"replay:state": file})); err != nil {
		return figures, err
	}

	var previews, waits [2][]float64
	for round := range previewRounds {
		for i, program := range []string{repository, "internal/bench/replay"} {
			if err := stack.SwitchProgram(ctx, program); err != nil {
				return figures, err
			}
			if previews[i], err = timePreview(ctx, stack, previews[i]); err != nil {
				return figures, err
			}
			link, err := timeLink(ctx, program)
			if err != nil {
				return figures, err
			}
			waits[i] = append(waits[i], link+previews[i][round])
		}
	}
	progress.Printf("previews of %d resources took %.1f s, and with no library %.1f s", len(state), previews[0], previews[1])
	return append(figures,
		figure{"preview: ready-made program against its resources with no library", "s", median(previews[0]), median(previews[1]), 1.15},
		figure{"a warm pull request: the same, with Pulumi's build and link", "s", median(waits[0]), median(waits[1]), 0},
	), nil
}

// timeLink is how long Pulumi waits for go when every package of a program is in the build cache.
func timeLink(ctx context.Context, program string) (float64, error) {
	build, started := exec.CommandContext(ctx, "go", pulumiBuild()...), time.Now()
	build.Dir, build.Env, build.Stderr = program, usersEnv(), os.Stderr
	err := build.Run()
	return time.Since(started).Seconds(), err
}

func deployRoot(ctx context.Context, box *sandbox.Sandbox) (*sandbox.Stack, *sandbox.Result, error) {
	config, err := servedConfig(ctx, box, domain)
	if err != nil {
		return nil, nil, err
	}
	config["kubernetesVersion"] = "1.35"
	return deploy(ctx, box, repository, config)
}

// servedConfig creates a zone, and returns the keys with which a program serves a host in it.
func servedConfig(ctx context.Context, box *sandbox.Sandbox, zone string) (map[string]string, error) {
	_, err := box.CreateZone(ctx, zone)
	region := box.Region()
	return map[string]string{"aws:region": region, "zones[0]": region + "a", "zones[1]": region + "b", "admins[0]": box.DeployerARN(), "domain": zone}, err
}

func deploy(ctx context.Context, box *sandbox.Sandbox, dir string, config map[string]string) (*sandbox.Stack, *sandbox.Result, error) {
	stack, err := box.NewStack(ctx, sandbox.StackOptions{Dir: dir, Config: config})
	if err != nil {
		return nil, nil, err
	}
	up, err := stack.Up(ctx)
	return stack, up, err
}

func timePreview(ctx context.Context, stack *sandbox.Stack, seconds []float64) ([]float64, error) {
	started := time.Now()
	preview, err := stack.Preview(ctx)
	if err == nil && len(preview.Changes()) > 0 {
		err = fmt.Errorf("the preview of a deployed stack shows %s", preview.Changes())
	}
	return append(seconds, time.Since(started).Seconds()), err
}
