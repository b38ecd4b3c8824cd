package schema

import (
	"fmt"
	"go/types"
	"maps"
	"path"
	"reflect"
	"slices"

	"example.com/ekskit/components"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/provider/internal/catalog"
)

// openEnums take other texts than their constants.
var openEnums = []reflect.Type{reflect.TypeFor[components.Endpoint](), reflect.TypeFor[policies.Operator]()}

// excuses say why a public name is not served. The keys are patterns for "package.Name" and "package.Type.Member".
var excuses = map[string]string{
	"*.*.Options":  "an OnCluster, or a dependsOn, gives the order and the provider",
	"*.*.Provider": "an OnCluster gives the provider",
	"*.*.Ready":    "the component itself is passed where Go passes these resources",

	"argocd.ArgoCd.Controller": "the ArgoCd itself is passed as the controller",
	"argocd.ArgoCd.DNS":        "the ArgoCd itself is passed as the DNS",

	"components.*Info.*":                  "components pass these facts to each other within the plugin",
	"components.ManagedZone.*":            "it is a part of DNSInfo",
	"components.ShutdownWait.*":           "it is a part of HandoverInfo",
	"components.StackPart.*":              "ClusterExport reads it within the plugin",
	"components.WebhookCertificate.*":     "it is a part of HandoverInfo",
	"components.Compute.*Fargate*":        "these methods serve components that are written in Go",
	"components.Connectivity.Unreachable": "it serves components that are written in Go",
	"components.Fault.*":                  "other languages get the text of an error",
	"components.Tolerations.ElementType":  "it is Go's plumbing for Inputs",
	"*.*.*Info":                           "it implements a contract",
	"*.*.StackPart":                       "it implements a contract",
	"*.*.URN":                             "every resource has its URN",

	"policies.Allow":       "a statement is written as an object",
	"policies.Deny":        "a statement is written as an object",
	"policies.Statement.*": "a statement is written as an object",

	"*.Args.Validate":        "it checks stack configuration for a Go program; the component makes the same checks",
	"*.KnownAnnotations":     "an error names the annotation that was probably meant",
	"albcontroller.Versions": "an error lists them",
	"ekskittest.*":           "its mocks run within a Go test",
	"rollout.*":              "it edits the Go SDK's arguments of a Deployment; the guide on rollouts has its settings",
	"stackconfig.*":          "it fills Go structs",
}

func (g *generator) serve(importPath, name string) types.Object {
	declared := g.lookUp(importPath, name)
	g.served[declared] = true
	return declared
}

func (g *generator) serveType(t reflect.Type) types.Object { return g.serve(t.PkgPath(), t.Name()) }

func (g *generator) serveFunction(way catalog.Way) types.Object {
	return g.serve(catalog.NameOf(way.Function()))
}

// unserved reports each public function, field and method that is neither served nor excused, and each needless excuse.
func (g *generator) unserved() (faults []error) {
	unused := maps.Clone(excuses)
	judge := func(name string, declared types.Object) {
		if !declared.Exported() || g.served[declared] {
			return
		}
		excused := false
		for pattern := range excuses {
			if matches, _ := path.Match(pattern, name); matches {
				excused = true
				delete(unused, pattern)
			}
		}
		if !excused {
			faults = append(faults, fmt.Errorf("%s is not served to other languages; add it to provider/internal/catalog, or give the reason in provider/internal/schema/coverage.go", name))
		}
	}
	for _, pkg := range g.public() {
		for _, name := range pkg.Scope().Names() {
			switch declared := pkg.Scope().Lookup(name).(type) {
			case *types.Func, *types.Var:
				judge(pkg.Name()+"."+name, declared)
			case *types.TypeName:
				for _, member := range members(declared) {
					judge(pkg.Name()+"."+name+"."+member.Name(), member)
				}
			}
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(unused)) {
		faults = append(faults, fmt.Errorf("the excuse for %s is not needed; remove it", pattern))
	}
	return faults
}

func members(declared *types.TypeName) (all []types.Object) {
	named, isNamed := declared.Type().(*types.Named)
	if !isNamed || !declared.Exported() {
		return nil
	}
	for method := range named.Methods() {
		all = append(all, method)
	}
	if object, isStruct := named.Underlying().(*types.Struct); isStruct {
		for field := range object.Fields() {
			if !field.Embedded() {
				all = append(all, field)
			}
		}
	}
	return all
}
