package check

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/output"
)

// Deployed gathers the settings that must not be lost by leaving something out. Go cannot tell an omitted
// number from zero, so only the last deployment tells whether an omission changes anything.
type Deployed struct {
	stated  map[string]string
	omitted []omission
	kept    []string
}

type omission struct{ field, problem string }

// State notes a setting for the next deployment.
func (d *Deployed) State(field, value string) {
	if d.stated == nil {
		d.stated = map[string]string{}
	}
	d.stated[recordKey(field)] = value
}

// Omit refuses the update if the last one stated the field. Problem is a format that takes the deployed value.
func (d *Deployed) Omit(field, problem string) {
	d.omitted = append(d.omitted, omission{field, problem})
	d.Keep(field)
}

// Keep leaves what an earlier deployment stated for the field, and refuses nothing.
func (d *Deployed) Keep(field string) {
	d.kept = append(d.kept, `input["`+recordKey(field)+`"]`)
}

// Number states a number unless it is the one that zero stands for, and omits zero. Otherwise says what zero
// would do, and how to ask for that.
func (d *Deployed) Number(field string, given, usual int, otherwise string) {
	if given == 0 {
		d.Omit(field, "is 0 or omitted but was %s in the last update, so "+otherwise)
	} else if given != usual {
		d.State(field, strconv.Itoa(given))
	}
}

// Limit is [Deployed.Number] for a limit that zero leaves out. It returns zero for [components.NoLimit].
func (d *Deployed) Limit(f *Faults, field string, given int) int {
	if given < components.NoLimit {
		f.Add(field, "is %d; use 1 or more, or components.NoLimit", given)
	}
	d.Number(field, given, components.NoLimit, "there would be no limit; put it back, or set it to components.NoLimit, which is -1")
	if given == components.NoLimit {
		return 0
	}
	return given
}

// Entries refuses the two edits by which a map of groups or pools loses entries that it does not name: its first
// explicit ones, which replace the default, and its coming out empty.
func (d *Deployed) Entries(field string, keys []string) {
	others := slices.DeleteFunc(slices.Sorted(slices.Values(keys)), func(key string) bool { return key == DefaultKey })
	if len(keys) == 0 {
		d.State(Key(field, DefaultKey), DefaultKey)
		d.Omit(field, "is empty but had %s in the last update, which would be deleted with their nodes; "+
			`put them back, or if only the default is meant, give "default": {}`)
		return
	}
	if len(others) > 0 {
		d.State(field, fmt.Sprintf("%q", others))
	}
	if len(others) == len(keys) {
		d.Omit(Key(field, DefaultKey), "is left out, so the first entries would delete %[1]q, which the empty map gave, with its nodes; "+
			"add %[1]q: {} to keep it, and if it is to go, remove it in a later update")
	}
}

// DefaultKey is the entry that an empty map of groups or pools stands for.
const DefaultKey = "default"

// Record keeps the settings in the state. A resource that has the option is not touched by a refused update.
func (d *Deployed) Record(f *Faults, parent pulumi.Resource, opts ...pulumi.ResourceOption) (pulumi.ResourceOption, error) {
	record, refusals, err := d.record(f, parent, opts...)
	if err != nil {
		return nil, err
	}
	// The dependency keeps the record through a destroy that stops at a protected resource.
	return pulumi.Composite(output.Hold(refusals), pulumi.DependsOn([]pulumi.Resource{record})), nil
}

// Before is [Deployed.Record] for whatever is made from a value.
func (d *Deployed) Before(f *Faults, parent pulumi.Resource, value pulumi.StringInput) (pulumi.StringOutput, error) {
	record, refusals, err := d.record(f, parent)
	if err != nil {
		return pulumi.StringOutput{}, err
	}
	checked := output.Gate(func() (pulumi.StringOutput, error) { return value.ToStringOutput(), refusals() })
	return output.After(f.ctx, checked, []pulumi.Resource{record}), nil
}

func (d *Deployed) record(f *Faults, parent pulumi.Resource, opts ...pulumi.ResourceOption) (pulumi.Resource, func() error, error) {
	record, err := output.NewRecord(f.ctx, f.name+"-deployed", pulumi.ToStringMap(d.stated),
		pulumi.Parent(parent), pulumi.IgnoreChanges(d.kept), pulumi.Protect(false), pulumi.Composite(opts...))
	if err != nil {
		return nil, nil, err
	}
	return record, func() error {
		deployed, refusals := output.Await[map[string]any](f.ctx.Context(), record.Input)
		for _, o := range d.omitted {
			if value, stated := deployed.Value[recordKey(o.field)].(string); stated {
				refusals = errors.Join(refusals, f.Errorf(o.field, o.problem, value))
			}
		}
		return refusals
	}, nil
}

// recordKey needs no escapes in a property's path. It is stored, so it must never change.
func recordKey(field string) string {
	return strings.NewReplacer(`"`, "'", `\`, "/").Replace(field)
}
