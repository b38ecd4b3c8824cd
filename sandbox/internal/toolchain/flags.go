package toolchain

import (
	_ "embed"
	"strings"
)

// unshared lists heavy packages that the library never imports. The Makefile reads it too.
//
//go:embed unshared.txt
var unshared string

// trimmed is how Pulumi builds a program. Go's build cache serves only a build with the same flags, so every build here
// has it: the tools, the tests and a user's first real preview then compile each package once between them.
const trimmed = "-trimpath"

// stripped makes links quicker and programs a third smaller.
const stripped = "-ldflags=-s -w"

// quickFlags compile the unshared packages without inlining or debug data, which saves a third of their time.
func quickFlags() (flags []string) {
	for pattern := range strings.FieldsSeq(unshared) {
		flags = append(flags, quick(pattern))
	}
	return flags
}

func quick(pattern string) string { return "-gcflags=" + pattern + "=-l -dwarf=false" }

// onOlderPulumi is for the tools that do not compile with the library's Pulumi SDK, and so share none of it.
var onOlderPulumi = []string{quick("github.com/pulumi/pulumi...")}
