// Package running is what the components with Adopt share: it reads what another tool has made, and words the differences.
package running

import (
	"context"
	"errors"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/deployer"
)

// World is what a [deployer.Session] reads.
type World interface {
	Kubernetes(ctx context.Context, into any, path string) error
	AWS(ctx context.Context, into any, command ...string) error
}

type worldKey struct{}

// Within gives the components that are made with the result a world of a test's own.
func Within(ctx *pulumi.Context, world World) *pulumi.Context {
	return ctx.WithValue(worldKey{}, world)
}

// sessions holds a program's by their kubeconfigs, since each sign-in starts the CLI.
type sessions struct{ sync.Map }

type shared struct {
	sync.Mutex
	session *deployer.Session
	err     error
}

// Open waits for the cluster. It reports false if there is nothing to read: for a cluster that a preview does not know,
// and under mocks, where the CLI would reach a real account.
func Open(f *check.Faults, cluster components.ClusterInfo) (World, bool) {
	ctx := f.Context()
	if world, given := ctx.Value(worldKey{}).(World); given {
		return world, true
	}
	kubeconfig, region := check.Peek(ctx.Context(), cluster.Kubeconfig), check.Peek(ctx.Context(), cluster.Region)
	if kubeconfig == "" || ctx.RunningWithMocks() {
		return nil, false
	}
	session, err := deployer.New(kubeconfig, region)
	world, _ := check.OfProgram(f, &sessions{}).LoadOrStore(kubeconfig, &shared{session: session, err: err})
	return world.(World), true
}

func (s *shared) Kubernetes(ctx context.Context, into any, path string) error {
	return s.inTurn(func() error { return s.session.Kubernetes(ctx, into, path) })
}

func (s *shared) AWS(ctx context.Context, into any, command ...string) error {
	return s.inTurn(func() error { return s.session.AWS(ctx, into, command...) })
}

func (s *shared) inTurn(read func() error) error {
	if s.err != nil {
		return s.err
	}
	s.Lock()
	defer s.Unlock()
	return read()
}

// Get reads an object or a list, and reports whether it exists. What names it in the fault of a failed read.
func Get(f *check.Faults, world World, into any, what, path string) (bool, error) {
	err := world.Kubernetes(f.Context().Context(), into, path)
	if err == nil || errors.Is(err, deployer.ErrNotFound) {
		return err == nil, nil
	}
	return false, Unreadable(f, what, err)
}

// Unreadable is the fault of a read without which nothing can be adopted safely.
func Unreadable(f *check.Faults, what string, err error) error {
	return f.Errorf("Adopt", "needs %s, which could not be read; try again, or allow the caller to read it: %w", what, err)
}

// Metadata is that of a Kubernetes object.
type Metadata struct {
	Namespace, Name     string
	Generation          int
	Labels, Annotations map[string]string
	ManagedFields       []struct {
		Manager, Subresource string
		FieldsV1             map[string]any
	}
}

// ID is "namespace/name".
func (m Metadata) ID() string { return m.Namespace + "/" + m.Name }

// HelmRelease names the release that made the object, or is empty.
func (m Metadata) HelmRelease() string { return m.Annotations["meta.helm.sh/release-name"] }

// Differences gathers the refusals of one adoption.
type Differences struct {
	faults *check.Faults
	of     string
	found  []error
}

// Compare starts the refusals for a thing of some kind, such as "role".
func Compare(f *check.Faults, kind string) *Differences { return &Differences{faults: f, of: kind} }

// Expect refuses a setting that the adoption would change. The remedy says how to state it.
func (d *Differences) Expect(same bool, field, remedy string, args ...any) {
	if !same {
		d.Refuse(field, "differs from the running "+d.of+", and adopting it must change no setting; "+remedy+", and change it in a later update", args...)
	}
}

// Refuse is for what no argument can state.
func (d *Differences) Refuse(field, format string, args ...any) {
	d.Add(d.faults.Errorf(field, format, args...))
}

// Add takes a fault that is worded already, or nil.
func (d *Differences) Add(fault error) { d.found = append(d.found, fault) }

// Err returns the refusals, one a line, or nil.
func (d *Differences) Err() error { return errors.Join(d.found...) }
