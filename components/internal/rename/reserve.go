package rename

import (
	"cmp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/output"
)

// A Thing is what there can be only one of. Pulumi creates before it deletes, so under a new URN it would exist already.
type Thing struct {
	// Name reads as "release kube-system/karpenter". It is stored, so it must never change.
	Name string
	// In is the parent of its note, which a rename of the holder must not move: mostly the cluster's provider. It may be nil.
	In pulumi.Resource
	// ID, if given, tells things of one Name apart.
	ID pulumi.StringInput
	// Otherwise, if given, is the remedy for a holder that is truly another component.
	Otherwise string
}

// A Reservation is an option that holds its resource back until Err has passed.
type Reservation struct {
	pulumi.ResourceOption
	// Err waits for the notes, so it is for a gate.
	Err func() error
}

// Reserve notes who holds a thing, and refuses the update if the last one gave it to another component,
// which is what a rename without an alias comes to.
func Reserve(f *check.Faults, holder pulumi.Resource, thing Thing) Reservation {
	name, opts := "ekskit", []pulumi.ResourceOption{pulumi.Parent(thing.In)}
	if thing.In != nil {
		// With this prefix, the note follows a rename of its parent.
		name = thing.In.PulumiResourceName()
	}
	name += "-reserved-" + strings.NewReplacer(" ", "-", ":", "-").Replace(thing.Name)
	ledger.OfProgram(f).Share(noteKey{urnOf(thing.In), name}, "the name of its "+thing.Name)
	for {
		if _, taken := check.OfProgram(f, &notes{}).LoadOrStore(noteKey{urnOf(thing.In), name}, nil); !taken {
			break
		}
		name += "+"
	}
	if thing.ID != nil {
		opts = append(opts, pulumi.ReplacementTrigger(thing.ID))
	}
	own := origin(f, holder)
	deployed := note(f, name, own, opts...)
	refusal := func() error {
		both, err := output.Await[[]string](f.Context().Context(), pulumi.StringArray{own, deployed})
		if both.Known && both.Value[0] != both.Value[1] {
			err = f.Errorf("the "+thing.Name, "belongs to the component that was first deployed as %q; if %q is that one renamed or moved, give it an alias of its last name, "+
				"such as pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String(%[1]q)}}), and if this run had no preview, first run one update with that name back; otherwise %[3]s",
				nameIn(both.Value[1]), holder.PulumiResourceName(), cmp.Or(thing.Otherwise, "remove the old one in one update, and add the new one in the next"))
		}
		return err
	}
	return Reservation{Err: refusal, ResourceOption: output.Hold(refusal)}
}
