package chart

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// pinned returns a file's contents if they have its checksum. What it downloads it keeps in the user's cache folder, under
// that checksum. The cache only saves time, so a copy that is damaged, or that cannot be kept, is no fault.
func (d folder) pinned(ctx context.Context, file CRDFile) ([]byte, error) {
	cache, err := os.UserCacheDir()
	cached, kept := d.remote && err == nil, filepath.Join(cache, "ekskit", "crds", file.SHA256)
	if cached {
		if content, err := os.ReadFile(kept); err == nil && checksum(content) == file.SHA256 {
			return content, nil
		}
	}
	content, err := d.read(ctx, file.Name)
	if err != nil {
		return nil, err
	}
	if sum := checksum(content); sum != file.SHA256 {
		return nil, fmt.Errorf("has the SHA-256 %s instead of %s", sum, file.SHA256)
	}
	if cached {
		_ = writeWhole(kept, content)
	}
	return content, nil
}

func checksum(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// writeWhole renames a finished file into place, so that a program running beside this one never reads half of it.
func writeWhole(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
