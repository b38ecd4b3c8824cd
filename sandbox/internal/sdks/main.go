// Command sdks is `make sdks`: it writes a schema's TypeScript and Python SDKs, and a package for npm, to a folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/ekskit/sandbox/internal/toolchain"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: sdks SCHEMA FOLDER")
	}
	if err := write(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func write(ctx context.Context, schema, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	cache, err := toolchain.Open(os.Stderr)
	if err != nil {
		return err
	}
	sources, err := cache.SDKs(ctx, schema)
	if err != nil {
		return err
	}
	for _, language := range []string{"nodejs", "python"} {
		target := filepath.Join(dir, language)
		if err := errors.Join(os.RemoveAll(target), os.CopyFS(target, os.DirFS(filepath.Join(sources, language)))); err != nil {
			return err
		}
		fmt.Println("wrote", target)
	}
	packed, err := cache.PackedSDK(ctx, schema)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(packed)
	if err != nil {
		return err
	}
	target := filepath.Join(dir, filepath.Base(packed))
	if err := os.WriteFile(target, content, 0o644); err != nil {
		return err
	}
	fmt.Println("wrote", target)
	return nil
}
