package ledger

import (
	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

// OfProgram opens the program's ledger, of what spans clusters and handles: hosts, target groups and clusters' names.
func OfProgram(f *check.Faults) Book {
	return Book{check.OfProgram(f, New().(*ledger)), f, f.Name()}
}

// Shared returns the ledger of all this program's handles on one cluster, which identity names.
func Shared(f *check.Faults, identity any) components.Ledger {
	if arn, isARN := identity.(string); isARN {
		OfProgram(f).Share(arn, "a cluster")
	}
	// It must outlast a refusal of whichever constructor asks first.
	standing, _ := Record(OfProgram(check.New(f.Context(), "ledger", "shared")), identity, components.Ledger(&ledger{entries: map[any]entry{}, lookedUp: true}))
	return standing.Value
}

// LookedUp reports whether the cluster was made elsewhere, and so may run what this program does not know of.
func (b Book) LookedUp() bool { return b.ledger.lookedUp }
