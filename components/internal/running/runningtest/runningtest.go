// Package runningtest stands in for what another tool has made, in the tests of Adopt.
package runningtest

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/deployer"
	"example.com/ekskit/components/internal/running"
)

// Denied is an answer that fails.
const Denied = "denied"

// World maps paths of the API server, without their queries, and commands such as "eks list-clusters", to JSON.
type World map[string]string

// Around runs a program in the world.
func (w World) Around(program pulumi.RunFunc) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error { return program(running.Within(ctx, w)) }
}

// Kubernetes answers for a path.
func (w World) Kubernetes(_ context.Context, into any, path string) error {
	path, _, _ = strings.Cut(path, "?")
	return w.answer(into, path)
}

// AWS answers for a command.
func (w World) AWS(_ context.Context, into any, command ...string) error {
	return w.answer(into, strings.Join(command[:2], " "))
}

func (w World) answer(into any, question string) error {
	switch w[question] {
	case "":
		return deployer.ErrNotFound
	case Denied:
		return errors.New("access denied")
	}
	return json.Unmarshal([]byte(w[question]), into)
}
