// Command gensdk SCHEMA FOLDER writes the TypeScript and Python SDKs of a schema with Pulumi's generators.
// `pulumi package gen-sdk` would need a host for each language that is newer than the sandbox's.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

const tool = "ekskit's `make sdks`"

func main() {
	log.SetFlags(0)
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func generate(file, dir string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var spec schema.PackageSpec
	if err := json.Unmarshal(content, &spec); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	// The schema refers to no other package, so nothing needs a loader.
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	if err := errors.Join(append(diagnostics.Errs(), err)...); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	nodeFiles, err := nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
	if err != nil {
		return err
	}
	pythonFiles, err := python.GeneratePackage(tool, pkg, nil, nil)
	if err != nil {
		return err
	}
	return errors.Join(write(filepath.Join(dir, "nodejs"), nodeFiles), write(filepath.Join(dir, "python"), pythonFiles))
}

func write(dir string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
