// Package patch changes a copy of a Go module that the sandbox builds a tool from.
package patch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Patch is every change to one module. Files are named by their path in it.
type Patch struct {
	Module string
	Edits  []Edit
	// Replaced gives files a new content.
	Replaced map[string]string
	Removed  []string
}

// Edit puts To in the place of a passage, which is From, or reaches from there to the end of the next Through.
type Edit struct {
	File, From, Through, To string
	// Times is how often the passage occurs, if not once.
	Times int
}

// In returns the edits with their File set.
func In(file string, edits ...Edit) []Edit {
	for i := range edits {
		edits[i].File = file
	}
	return edits
}

// Apply changes the copy in dir. It refuses a version of the module that the patch was not written for.
func (p Patch) Apply(dir string) error {
	for _, e := range p.Edits {
		if err := e.apply(filepath.Join(dir, e.File)); err != nil {
			return fmt.Errorf("%s of %s: %w; adapt the recipe to this version", e.File, p.Module, err)
		}
	}
	for file, content := range p.Replaced {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644); err != nil {
			return err
		}
	}
	for _, file := range p.Removed {
		if err := os.Remove(filepath.Join(dir, file)); err != nil {
			return err
		}
	}
	return nil
}

func (e Edit) apply(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	parts := strings.Split(string(content), e.From)
	if found, want := len(parts)-1, max(e.Times, 1); found != want {
		return fmt.Errorf("%q occurs %d times, not %d", e.From, found, want)
	}
	for i := 1; i < len(parts); i++ {
		var ends bool
		if _, parts[i], ends = strings.Cut(parts[i], e.Through); !ends {
			return fmt.Errorf("no %q follows %q", e.Through, e.From)
		}
	}
	return os.WriteFile(path, []byte(strings.Join(parts, e.To)), 0o644)
}
