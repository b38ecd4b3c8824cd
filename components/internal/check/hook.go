package check

import (
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/internal/remote"
)

// hookNames are those of the whole program, where resources under different parents may share a name.
type hookNames struct{ taken sync.Map }

// The monitor behind pulumi.WithMocks accepts a hook, and never runs it.
func (f *Faults) canHook() bool { return f.ctx != nil && !f.ctx.RunningWithMocks() }

// Hook registers a hook, and returns it as a binding lists it. Under mocks it returns nil.
func (f *Faults) Hook(name string, run pulumi.ResourceHookFunction, inPreview bool) ([]*pulumi.ResourceHook, error) {
	if !f.canHook() {
		return nil, nil
	}
	if _, taken := OfProgram(f, &hookNames{}).taken.LoadOrStore(name, true); taken {
		return f.Hook(name+"+", run, inPreview)
	}
	spelt := func(step *pulumi.ResourceHookArgs) error { return remote.Of(f.ctx).Spell(run(step)) }
	hook, err := f.ctx.RegisterResourceHook(name, spelt, &pulumi.ResourceHookOptions{OnDryRun: inPreview})
	return []*pulumi.ResourceHook{hook}, err
}
