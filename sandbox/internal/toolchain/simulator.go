package toolchain

import (
	"context"
	"path/filepath"
)

// Simulator installs an IAM simulator, which only one test needs. It returns the node command, and
// the folder in which that finds the package. The package is under the AGPL, so it only ever runs
// as a test's process.
func (c *Cache) Simulator(ctx context.Context) (node, dir string, err error) {
	simulator, err := c.npmPackages(ctx, "simulator", "the IAM simulator from npm")
	return filepath.Join(simulator.bin, "node"), simulator.dir, err
}
