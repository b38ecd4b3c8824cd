package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/ekskit/sandbox"
)

const (
	previewRounds = 7
	domain        = "example.com"
)

// measureStack deploys the ready-made program, and beside it a VPC and a ConfigMap on its cluster.
func measureStack(ctx context.Context) (figures []figure, err error) {
	box, err := sandbox.Start(ctx, sandbox.Options{BuildControllers: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	progress.Print("deploying the ready-made program and the baseline")
	root, up, err := deployRoot(ctx, box)
	if err != nil {
		return nil, err
	}
	baseline, _, err := deploy(ctx, box, "internal/bench/baseline", map[string]string{
		"aws:region": box.Region(), "kubeconfig": fmt.Sprint(up.Outputs["kubeconfig"]),
	})
	if err != nil {
		return nil, err
	}

	state, err := root.Export(ctx)
	if err != nil {
		return nil, err
	}
	figures = append(figures, longestPath(state))

	var ours, yardstick []float64
	for range previewRounds {
		if ours, err = timePreview(ctx, root, ours); err != nil {
			return figures, err
		}
		if yardstick, err = timePreview(ctx, baseline, yardstick); err != nil {
			return figures, err
		}
	}
	progress.Printf("previews took %.1f s, and the baseline's %.1f s", ours, yardstick)
	return append(figures, figure{"preview: ready-made program against a VPC and a ConfigMap", "s", median(ours), median(yardstick), 1.3}), nil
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
