// Package programs describes each program that the library installs in a cluster. The toolchain builds it, the
// kubelet starts it and the mirror serves its charts, all from its one descriptor.
package programs

import (
	"path"
	"strings"

	"example.com/ekskit/sandbox/internal/patch"
)

// Program is one that runs for real in the sandbox.
type Program struct {
	Title string
	// Image is the end of its image's name, which any registry may precede.
	Image string
	// Module is its Go module, and Versions are those that have a recipe, newest first.
	Module   string
	Versions []string
	Recipe   func(version string) Recipe
	Start    Start
	// Component is the token of the only component that installs it, if it is built only for the stacks that have that.
	Component string
	// Chart is set if the module holds the real chart. Otherwise StandIns take its charts' place.
	Chart    *SourceChart
	StandIns []StandIn
	// Dependencies are modules of its newest version's recipe whose files the library downloads.
	Dependencies []Dependency
}

// Recipe says how one version is built. All of it keys the cache, so a change builds the program again.
type Recipe struct {
	// Name is that of its go.mod and go.sum, which are NAME.mod and NAME.sum in toolchain/recipes.
	Name string
	// Package is the one to build. Without it, the main.go in the module's MainFolder is built with the files in the recipes' folder Additions.
	Package, MainFolder, Additions string
	// Define is a string variable for the linker to set, as importpath.name=value.
	Define string
	// Flags are further arguments for go build.
	Flags   []string
	Patches []patch.Patch
}

// Start says how the program runs outside a cluster.
type Start struct {
	Listeners []Listener
	// NamespaceFlag tells the program what it would otherwise read from a fixed path.
	NamespaceFlag string
	// ProviderFlag selects the cloud. Only AWS exists here.
	ProviderFlag string
	// NoKubeconfigFlag gives it the variable KUBECONFIG in place of --kubeconfig.
	NoKubeconfigFlag bool
}

// Listener is a flag that says where a program listens.
type Listener struct {
	Flag string
	// Variable, if there is one, is what the program reads without the flag.
	Variable    string
	DefaultPort int
	// PortOnly flags take no host. The recipe has to keep such a listener on loopback.
	PortOnly bool
}

// SourceChart describes the real charts in a program's module. Addresses have no scheme.
type SourceChart struct {
	Repository string
	Folders    []string
	// Says is the older version that the charts' files have, if they get the program's own only when they are published.
	Says string
	// Files, if the library downloads any, is the address below which the module's files are published, by tag.
	Files string
}

// Dependency is a module that a recipe requires at Version. Files is as in [SourceChart].
type Dependency struct{ Module, Version, Files string }

// Of describes the dependency as a program that has p's recipe, so that its source is found as any program's is.
func (d Dependency) Of(p *Program) *Program {
	return &Program{Title: d.Module, Module: d.Module, Versions: []string{d.Version}, Recipe: func(string) Recipe { return p.Recipe(p.Versions[0]) }}
}

var all []*Program

func register(p Program) *Program {
	all = append(all, &p)
	return &p
}

// All lists the programs that run for real.
func All() []*Program { return all }

// For returns the program of an image, or nil, and the version in the image's tag.
func For(image string) (p *Program, version string) {
	reference, _, _ := strings.Cut(image, "@")
	folder, last := path.Split(reference)
	name, tag, _ := strings.Cut(last, ":")
	for _, p := range all {
		if strings.HasSuffix("/"+folder+name, "/"+p.Image) {
			return p, strings.TrimPrefix(tag, "v")
		}
	}
	return nil, ""
}

// Newest names the image of the newest version.
func (p *Program) Newest() string { return p.Image + ":" + p.Versions[0] }
