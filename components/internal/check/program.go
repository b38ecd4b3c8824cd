package check

import (
	"context"
	"reflect"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// programs is the library's only global. It holds what spans all the components of a running program.
var programs sync.Map

type programKey struct {
	// log stands for the program: all copies of its Context share it, and the plugin gives one to all its calls.
	log  pulumi.Log
	kind reflect.Type
}

// OfProgram returns the program's one T, which is fresh the first time and where there is no program.
// It is dropped with the program's context, which the Automation API ends after each run.
func OfProgram[T any](f *Faults, fresh T) T {
	if f.ctx == nil {
		return fresh
	}
	key := programKey{f.ctx.Log, reflect.TypeFor[T]()}
	kept, running := programs.LoadOrStore(key, fresh)
	if !running {
		context.AfterFunc(f.ctx.Context(), func() { programs.Delete(key) })
	}
	return kept.(T)
}
