package sandbox

import (
	"context"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/project"
)

// SwitchProgram makes the stack run the project in another folder, such as a later version or one in another language.
// The project's name must be the same. The stack keeps its state and configuration.
func (st *Stack) SwitchProgram(ctx context.Context, dir string) error {
	source, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	p := st.project
	switched, err := project.New(source, p.Dir(), p.sandbox.binaryOf)
	if err != nil {
		return err
	}
	p.copy = switched
	st.env = append(st.env, p.Env()...)
	return p.Build(ctx)
}
