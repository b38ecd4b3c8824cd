// Package remote tells the components that the plugin is calling them for a program in another language. Such calls
// arrive in no fixed order, so one counts as earlier than another only if the program says so.
package remote

import (
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Call is one component of such a program. It is nil in a Go program. The plugin runs one constructor at a time.
type Call struct {
	spell   func(string) string
	earlier map[*Call]bool
	// unordered has the reasons why it must be ordered with each of some other calls.
	unordered map[*Call][]string
}

// New starts a call. Spell rewrites a message with the names that the program's language has.
func New(spell func(string) string) *Call {
	return &Call{spell: spell, earlier: map[*Call]bool{}, unordered: map[*Call][]string{}}
}

type key struct{}

// In returns the context for the call's constructor.
func (c *Call) In(ctx *pulumi.Context) *pulumi.Context { return ctx.WithValue(key{}, c) }

// Of returns the call that a context belongs to. The context may be nil.
func Of(ctx *pulumi.Context) *Call {
	if ctx == nil || ctx.Context() == nil {
		return nil
	}
	call, _ := ctx.Value(key{}).(*Call)
	return call
}

// After notes that the program puts this call after another, and so after all that are before that one.
func (c *Call) After(other *Call) {
	c.earlier[other] = true
	maps.Copy(c.earlier, other.earlier)
}

// Follows reports whether a call that has arrived earlier is sure to do so in every run.
func (c *Call) Follows(other *Call) bool { return c == nil || c == other || c.earlier[other] }

// Unordered notes that the result would depend on whether the other call arrives first. The reason ends with the remedy.
func (c *Call) Unordered(other *Call, reason string) {
	c.unordered[other] = append(c.unordered[other], reason)
}

// Err gives one reason for each unordered call, the same whichever of the two has arrived first.
func (c *Call) Err() error {
	var reasons []string
	for _, all := range c.unordered {
		reasons = append(reasons, slices.Min(all))
	}
	slices.Sort(reasons)
	var faults error
	for _, reason := range reasons {
		faults = errors.Join(faults, errors.New(reason))
	}
	return faults
}

// Spell rewrites an error, which may be nil, for the program's language.
func (c *Call) Spell(err error) error {
	if c == nil || err == nil {
		return err
	}
	return errors.New(c.spell(err.Error()))
}
