package conformance

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/ekskittest"
)

// holdsData says that deleting a resource loses what no `up` brings back.
func holdsData(r ekskittest.Resource) bool {
	switch r.Type {
	case controlPlaneType:
		// The others stand for a cluster that a specimen is given.
		return strings.Contains(r.URN, "ekskit:index:")
	case "aws:s3/bucketV2:BucketV2":
		// The other bucket holds a copy of an argument.
		return strings.HasSuffix(r.Name, "-logs")
	case "aws:kms/key:Key", "aws:efs/fileSystem:FileSystem", "aws:cloudwatch/logGroup:LogGroup", "kubernetes:core/v1:Namespace":
		return true
	}
	return strings.HasSuffix(r.Type, ":Application") && strings.HasSuffix(r.Name, "-root") && len(r.Texts("metadata.finalizers")) > 0
}

// successor is what a deployed resource has become, if the update still has it.
func successor(old ekskittest.Resource, after *ekskittest.Stack) (ekskittest.Resource, bool) {
	i := slices.IndexFunc(after.Resources, func(r ekskittest.Resource) bool { return r.Was == old.URN })
	if i < 0 {
		return ekskittest.Resource{}, false
	}
	return after.Resources[i], true
}

// lost lists the data that the engine would delete. It refuses to delete what the state protects,
// and to replace what both the state and the program do.
func lost(before, after *ekskittest.Stack) (losses []string) {
	fixed := func(r ekskittest.Resource) []string {
		return createOnly("", r.Inputs, strings.Fields(inPlace["*"]+" "+inPlace[r.Type]))
	}
	for _, old := range before.Resources {
		if !holdsData(old) || old.RetainOnDelete {
			continue
		}
		switch now, kept := successor(old, after); {
		case !kept && !old.Protect:
			losses = append(losses, "deletes "+old.URN)
		case kept && !slices.Equal(fixed(old), fixed(now)) && (!old.Protect || !now.Protect):
			losses = append(losses, "replaces "+old.URN)
		}
	}
	return losses
}

func over(deployed *ekskittest.Stack) ekskittest.Options {
	o := options()
	o.Previous = deployed
	return o
}

// edited is the specimen's program, with one place of its arguments set if a flip is given.
func (s specimen) edited(flips ...mistake) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		w := &world{ctx: ctx}
		parameters := s.parameters(w, plainName)
		commit(parameters, flips)
		return s.call(w, parameters)
	}
}

func TestRemovingAComponentLosesNoData(t *testing.T) {
	holders := map[string]bool{}
	for _, s := range constructors {
		before := ekskittest.Run(t, options(), s.edited())
		after := ekskittest.Run(t, over(before), func(ctx *pulumi.Context) error {
			s.parameters(&world{ctx: ctx}, plainName)
			return nil
		})
		assert.Empty(t, lost(before, after), s.String())
		for _, r := range before.Resources {
			if holdsData(r) {
				holders[r.Type] = true
			}
		}
	}
	assert.Len(t, holders, 7, "each kind of data has a specimen")
}

// plausibleTexts hold a good value for most fields.
var plausibleTexts = []string{
	"other", "/other/", "172.22.0.0/16", "ipv6", "private", "standard", "restricted", "audit", "2", iamARN + "role/other", iamARN + "policy/other",
	"arn:aws:kms:eu-west-1:123456789012:key/" + string(keyID), "arn:aws:s3:::other", string(group),
}

// plausible lists values of a type other than its zero, the likeliest first.
func plausible(t reflect.Type) (values []reflect.Value) {
	add := func(candidates ...any) {
		for _, candidate := range candidates {
			if value := reflect.ValueOf(candidate); value.CanConvert(t) {
				values = append(values, value.Convert(t))
			}
		}
	}
	switch t.Kind() {
	case reflect.Bool:
		add(true)
	case reflect.Int:
		add(7, 400)
	case reflect.Int64:
		add(7 * time.Minute)
	case reflect.String, reflect.Interface:
		for _, text := range plausibleTexts {
			add(pulumi.String(text), texts(text))
		}
	case reflect.Struct:
		values = append(values, reflect.Zero(t))
	case reflect.Pointer:
		values = append(values, reflect.New(t.Elem()))
	case reflect.Slice:
		for _, entry := range plausible(t.Elem()) {
			values = append(values, reflect.Append(reflect.Zero(t), entry))
		}
	case reflect.Map:
		for _, entry := range plausible(t.Elem()) {
			values = append(values, reflect.MakeMap(t))
			values[len(values)-1].SetMapIndex(reflect.ValueOf("other").Convert(t.Key()), entry)
		}
	}
	return values
}

// flips lists, for each field of the specimen's arguments, the values that would leave it out or set it.
func (s specimen) flips(t *testing.T) (byField [][]mistake) {
	ekskittest.Run(t, options(), func(ctx *pulumi.Context) error {
		walk("", s.parameters(&world{ctx: ctx}, plainName), func(place string, value reflect.Value) bool {
			// The two switches say that data may go. What a contract returns is no argument.
			if !strings.Contains(place, ").") || strings.Contains(place, "Info()") || strings.HasPrefix(place, "the key of") ||
				strings.HasSuffix(place, ".Disposable") || strings.HasSuffix(place, ".AllowReplacement") {
				return false
			}
			var here []mistake
			if !value.IsZero() {
				here = append(here, mistake{place, zero(value.Type())})
			} else if value.Kind() != reflect.Struct {
				for _, other := range plausible(value.Type()) {
					here = append(here, mistake{place, odd{fmt.Sprint(other), func() reflect.Value { return other }}})
				}
			}
			byField = append(byField, here)
			return false
		})
		return nil
	})
	return byField
}

func TestFlippingAFieldLosesNoData(t *testing.T) {
	for _, s := range constructors {
		t.Run(s.String(), func(t *testing.T) {
			expectKept := func(before *ekskittest.Stack, edit string, program pulumi.RunFunc) {
				if !slices.ContainsFunc(before.Resources, holdsData) {
					return
				}
				if after, err := ekskittest.Try(over(before), program); err == nil {
					assert.Empty(t, lost(before, after), edit)
				}
			}
			usual := ekskittest.Run(t, options(), s.edited())
			for _, candidates := range s.flips(t) {
				if !slices.ContainsFunc(usual.Resources, holdsData) {
					// All that is left to find is a field that adds data, so the search for a good value is cut short.
					candidates = candidates[:min(len(candidates), 1)]
				}
				for _, flip := range candidates {
					if flipped, err := ekskittest.Try(options(), s.edited(flip)); err == nil {
						expectKept(usual, flip.String(), s.edited(flip))
						expectKept(flipped, "undoing "+flip.String(), s.edited())
						break
					}
				}
			}
		})
	}
}
