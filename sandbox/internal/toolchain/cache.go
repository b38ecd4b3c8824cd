// Package toolchain installs the sandbox's pinned tools, once, into a cache folder.
package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// CacheVariable names the environment variable that moves the cache.
const CacheVariable = "EKSKIT_SANDBOX_CACHE"

const (
	completeMarker = ".complete"
	heartbeat      = time.Minute
)

// Cache is a folder of installed tools that several processes may share.
type Cache struct {
	dir      string
	progress io.Writer
}

// Open returns the user's cache. Each installation is announced on progress.
func Open(progress io.Writer) (*Cache, error) {
	dir := os.Getenv(CacheVariable)
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the sandbox's tools (%w); set %s", err, CacheVariable)
		}
		dir = filepath.Join(base, "ekskit-sandbox")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the folder for the sandbox's tools (%w); set %s to another", err, CacheVariable)
	}
	return &Cache{dir: dir, progress: progress}, nil
}

// Dir is the cache's folder.
func (c *Cache) Dir() string { return c.dir }

// tool is one entry of the cache.
type tool struct {
	name, title string
	// recipe is everything that the result depends on.
	recipe []string
	// install fills dir, which does not exist yet, and writes its output to log.
	install func(ctx context.Context, dir, log string) error
}

func (c *Cache) path(name string, recipe []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s %q", runtime.GOOS, runtime.GOARCH, recipe))
	return filepath.Join(c.dir, name+"-"+hex.EncodeToString(sum[:6]))
}

// ensure returns the tool's folder. A conda environment cannot be moved, so a tool is installed in place
// and counts as present only once its marker exists.
func (c *Cache) ensure(ctx context.Context, t tool) (string, error) {
	dir := c.path(t.name, t.recipe)
	complete := func() bool {
		_, err := os.Stat(filepath.Join(dir, completeMarker))
		return err == nil
	}
	if complete() {
		return dir, nil
	}
	unlock, err := c.lock(ctx, dir, t.title)
	if err != nil {
		return "", err
	}
	defer unlock()
	if complete() {
		return dir, nil
	}
	log := dir + ".log"
	if err := errors.Join(os.RemoveAll(dir), os.RemoveAll(log)); err != nil {
		return "", err
	}
	c.say("installing %s", t.title)
	started, done := time.Now(), make(chan error)
	go func() { done <- t.install(ctx, dir, log) }()
	for {
		select {
		case <-time.After(heartbeat):
			c.say("still installing %s (%s)", t.title, time.Since(started).Round(time.Second))
		case err := <-done:
			if err != nil {
				return "", fmt.Errorf("install %s: %w", t.title, err)
			}
			return dir, errors.Join(os.RemoveAll(log), os.WriteFile(filepath.Join(dir, completeMarker), nil, 0o644))
		}
	}
}

func (c *Cache) lock(ctx context.Context, dir, title string) (unlock func(), err error) {
	file, err := os.OpenFile(dir+".lock", os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = file.Close() }
	for attempt := 0; ; attempt++ {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			unlock()
			return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
		}
		if attempt == 0 {
			c.say("waiting for another build of %s", title)
		}
		select {
		case <-ctx.Done():
			unlock()
			return nil, context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (c *Cache) say(format string, args ...any) {
	_, _ = fmt.Fprintf(c.progress, "sandbox: "+format+"\n", args...)
}
