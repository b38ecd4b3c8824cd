package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"example.com/ekskit/sandbox/internal/proc"
)

// BuildProgram compiles the user's program in dir as Pulumi does, with the user's own Go settings.
func (c *Cache) BuildProgram(ctx context.Context, dir, binary string) error {
	goPath, err := FindGo()
	if err != nil {
		return err
	}
	// Two builds at once would each compile the packages that they share.
	unlock, err := c.lock(ctx, filepath.Join(c.dir, "program"), "a program")
	if err != nil {
		return err
	}
	defer unlock()
	log := binary + ".log"
	defer func() { _ = os.Remove(log) }()
	slow := time.AfterFunc(10*time.Second, func() { c.say("compiling %s", dir) })
	defer slow.Stop()
	return proc.Run(ctx, proc.Spec{
		Name: "go build in " + dir, Path: goPath, Args: []string{"build", trimmed, stripped, "-o", binary}, Dir: dir, Env: nativeEnv(), LogFile: log,
	})
}
