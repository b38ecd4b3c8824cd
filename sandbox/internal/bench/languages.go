package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox"
)

// idleProgram loads what the example loads, and registers nothing.
const idleProgram = `import * as ekskit from "@ekskit/pulumi";
import * as k8s from "@pulumi/kubernetes";

void [ekskit.Network, k8s.apps.v1.Deployment, k8s.core.v1.Service, k8s.policy.v1.PodDisruptionBudget];
`

// measureLanguages deploys one program in Go and in TypeScript. Node's start-up is what a TypeScript program
// that registers nothing takes longer than a Go program that registers nothing.
func measureLanguages(ctx context.Context) (figures []figure, err error) {
	box, err := sandbox.Start(ctx, sandbox.Options{BuildControllers: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	example, err := box.CopyProject(ctx, repository+"/examples/typescript")
	if err != nil {
		return nil, err
	}
	idle, err := box.CopyProject(ctx, repository+"/examples/typescript")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(idle, "index.ts"), []byte(idleProgram), 0o644); err != nil {
		return nil, err
	}

	progress.Print("deploying the HTTPS app in Go and in TypeScript")
	var stacks [4]*sandbox.Stack
	for i, program := range []struct{ dir, zone string }{{repository + "/examples/https-app", "example.org"}, {example, domain}, {"internal/bench/idle", ""}, {idle, ""}} {
		var config map[string]string
		if program.zone != "" {
			if config, err = servedConfig(ctx, box, program.zone); err != nil {
				return nil, err
			}
		}
		if stacks[i], _, err = deploy(ctx, box, program.dir, config); err != nil {
			return nil, err
		}
	}
	var seconds [4][]float64
	for range previewRounds {
		for i, stack := range stacks {
			if seconds[i], err = timePreview(ctx, stack, seconds[i]); err != nil {
				return nil, err
			}
		}
	}
	inGo, inTypeScript, startUp := median(seconds[0]), median(seconds[1]), median(seconds[3])-median(seconds[2])
	progress.Printf("previews took %.1f s in Go and %.1f s in TypeScript; Node's start-up is %.2f s", seconds[0], seconds[1], startUp)
	return []figure{{"preview: TypeScript less Node's start-up against Go", "s", inTypeScript - startUp, inGo, 1.5}}, nil
}
