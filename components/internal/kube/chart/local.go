package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Local reads a chart's folder or archive. The result is the same in every checkout: its path is
// relative to the program, and its digest covers only the names and contents of the chart's files.
func Local(location string) (Source, error) {
	location = strings.TrimPrefix(strings.TrimSpace(location), "file://")
	if filepath.Base(location) == "Chart.yaml" {
		location = filepath.Dir(location)
	}
	source, err := readLocal(location)
	if err != nil {
		return Source{}, fmt.Errorf("is %q, which is not a chart (%w); give a folder with a Chart.yaml, or a .tgz, relative to the program's folder", location, err)
	}
	return source, nil
}

func readLocal(location string) (Source, error) {
	files, err := filesOf(location)
	if err != nil {
		return Source{}, err
	}
	var metadata struct{ Name, Version string }
	if err := yaml.Unmarshal(files["Chart.yaml"], &metadata); err != nil {
		return Source{}, err
	}
	if metadata.Name == "" || metadata.Version == "" {
		return Source{}, errors.New("it has no Chart.yaml with a name and a version")
	}
	if location, err = relative(location); err != nil {
		return Source{}, err
	}
	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(withLF(files[name])))
	}
	return Source{Name: metadata.Name, Version: metadata.Version, Path: location, Digest: fmt.Sprintf("sha256:%x", digest.Sum(nil))}, nil
}

// withLF evens out the line ending, since Git may check text out with either.
func withLF(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }

// relative starts its result with a dot, or Helm would take a missing path for "repository/chart".
func relative(location string) (string, error) {
	if filepath.IsAbs(location) {
		program, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// The system resolves ".." from the real folder, not from a link to it.
		if program, err = filepath.EvalSymlinks(program); err != nil {
			return "", err
		}
		if location, err = filepath.EvalSymlinks(location); err != nil {
			return "", err
		}
		if location, err = filepath.Rel(program, location); err != nil {
			return "", err
		}
	}
	location = filepath.ToSlash(filepath.Clean(location))
	if location == "." || location == ".." || strings.HasPrefix(location, "../") {
		return location, nil
	}
	return "./" + location, nil
}

func filesOf(location string) (map[string][]byte, error) {
	info, err := os.Stat(location)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return filesInArchive(location)
	}
	if _, err := os.Stat(filepath.Join(location, "Chart.yaml")); err != nil {
		return nil, err
	}
	rules, err := os.ReadFile(filepath.Join(location, ".helmignore"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := map[string][]byte{}
	return files, readFolder(files, location, "", strings.Split(string(rules), "\n"))
}

// readFolder follows links, as Helm does.
func readFolder(files map[string][]byte, root, folder string, rules []string) error {
	entries, err := os.ReadDir(filepath.Join(root, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		// Hidden files are mostly an editor's or Git's, and differ between machines.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		info, err := os.Stat(filepath.Join(root, name))
		switch {
		case err != nil:
		case ignored(rules, name, info.IsDir()):
		case info.IsDir():
			err = readFolder(files, root, name, rules)
		case info.Mode().IsRegular():
			files[name], err = os.ReadFile(filepath.Join(root, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ignored applies the patterns of a .helmignore. A negated one matches nothing here, which at worst
// counts a file that Helm leaves out.
func ignored(rules []string, name string, isFolder bool) bool {
	return slices.ContainsFunc(rules, func(rule string) bool {
		pattern, onlyFolders := strings.CutSuffix(strings.TrimSpace(rule), "/")
		subject := name
		if !strings.Contains(pattern, "/") {
			subject = path.Base(name)
		}
		matches, _ := path.Match(strings.TrimPrefix(pattern, "/"), subject)
		return matches && (isFolder || !onlyFolders)
	})
}

func filesInArchive(location string) (map[string][]byte, error) {
	archive, err := os.ReadFile(location)
	if err != nil {
		return nil, err
	}
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		if _, name, _ := strings.Cut(header.Name, "/"); header.Typeflag == tar.TypeReg {
			if files[name], err = io.ReadAll(entries); err != nil {
				return nil, err
			}
		}
	}
}
