package mirror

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

	"sigs.k8s.io/yaml"

	"example.com/ekskit/sandbox/internal/programs"
)

// chart is one version of a packed chart.
type chart struct {
	// repository is an address without its scheme.
	repository, name, version string
	metadata                  map[string]any
	archive                   []byte
	standIn                   bool
}

func (c *chart) file() string { return c.name + "-" + c.version + ".tgz" }

func hostOf(address string) string {
	host, _, _ := strings.Cut(address, "/")
	return host
}

// catalog returns the charts in folder, which may be "", and a stand-in for each pinned chart that it lacks.
func catalog(folder string) ([]*chart, error) {
	var charts []*chart
	if folder != "" {
		var err error
		if charts, err = chartsIn(folder); err != nil {
			return nil, fmt.Errorf("the charts in %s: %w", folder, err)
		}
	}
	for _, s := range programs.StandIns() {
		if slices.ContainsFunc(charts, func(c *chart) bool { return c.repository == s.Repository && c.name == s.Name }) {
			continue
		}
		c, err := standInChart(s)
		if err != nil {
			return nil, err
		}
		charts = append(charts, c)
	}
	return charts, nil
}

// chartsIn reads packed and unpacked charts. One at the top takes its stand-in's place; any other
// is served at the address that its folders spell.
func chartsIn(folder string) ([]*chart, error) {
	var charts []*chart
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		c, err := readChart(filepath.Join(folder, name))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if c == nil {
			return nil
		}
		if c.repository = path.Dir(name); c.repository == "." {
			standIns := programs.StandIns()
			i := slices.IndexFunc(standIns, func(s programs.StandIn) bool { return s.Name == c.name })
			if i < 0 {
				return fmt.Errorf("%s is not a chart that has an imitation; move it into folders that spell its repository, such as charts.example.com/stable", name)
			}
			c.repository = standIns[i].Repository
		}
		if slices.ContainsFunc(charts, func(other *chart) bool { return other.repository == c.repository && other.file() == c.file() }) {
			return fmt.Errorf("%s is a second copy of %s %s; remove one", name, c.name, c.version)
		}
		if charts = append(charts, c); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err == nil && len(charts) == 0 {
		err = errors.New("there are none; put .tgz files from `helm pull`, or unpacked charts, there")
	}
	return charts, err
}

// readChart returns nil for what is not a chart.
func readChart(location string) (*chart, error) {
	if _, err := os.Stat(filepath.Join(location, "Chart.yaml")); err == nil {
		return packed(os.DirFS(location))
	}
	if !strings.HasSuffix(location, ".tgz") {
		return nil, nil
	}
	archive, err := os.ReadFile(location)
	if err != nil {
		return nil, err
	}
	c := &chart{archive: archive}
	metadata, err := c.read("Chart.yaml")
	if err != nil {
		return nil, err
	}
	return c, c.describe(metadata)
}

// ChartFile returns one file of the named chart in a folder such as Config.Charts.
func ChartFile(folder, name, file string) ([]byte, error) {
	charts, err := chartsIn(folder)
	if err != nil {
		return nil, fmt.Errorf("the charts in %s: %w", folder, err)
	}
	i := slices.IndexFunc(charts, func(c *chart) bool { return c.name == name })
	if i < 0 {
		return nil, fmt.Errorf("%s lacks the chart %s", folder, name)
	}
	return charts[i].read(file)
}

func (c *chart) read(file string) ([]byte, error) {
	plain, err := gzip.NewReader(bytes.NewReader(c.archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if err != nil {
			return nil, fmt.Errorf("no %s: %w", file, err)
		}
		if _, name, _ := strings.Cut(header.Name, "/"); name == file {
			return io.ReadAll(files)
		}
	}
}

func (c *chart) describe(chartYAML []byte) error {
	if err := yaml.Unmarshal(chartYAML, &c.metadata); err != nil {
		return err
	}
	c.name, _ = c.metadata["name"].(string)
	c.version, _ = c.metadata["version"].(string)
	if c.name == "" || c.version == "" || strings.ContainsAny(c.file(), "/{} ") {
		return errors.New("its Chart.yaml lacks a valid name or version")
	}
	return nil
}

// packed does what `helm package` does, and gives the same bytes each time.
func packed(files fs.FS) (*chart, error) {
	metadata, err := fs.ReadFile(files, "Chart.yaml")
	if err != nil {
		return nil, err
	}
	c := &chart{}
	if err := c.describe(metadata); err != nil {
		return nil, err
	}
	ignoreFile, err := fs.ReadFile(files, ".helmignore")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ignored := func(name string) bool {
		return slices.ContainsFunc(strings.Split(string(ignoreFile), "\n"), func(pattern string) bool {
			whole, _ := path.Match(pattern, name)
			base, _ := path.Match(pattern, path.Base(name))
			return whole || base
		})
	}
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || ignored(name) {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: c.name + "/" + name, Mode: 0o644, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = archive.Write(content)
		return err
	})
	err = errors.Join(err, archive.Close(), compressed.Close())
	c.archive = out.Bytes()
	return c, err
}

// index is the index.yaml of a repository that holds these charts.
func index(charts []*chart) ([]byte, error) {
	entries := map[string][]map[string]any{}
	for _, c := range charts {
		entry := map[string]any{"urls": []string{"https://" + c.repository + "/" + c.file()}, "digest": fmt.Sprintf("%x", sha256.Sum256(c.archive))}
		maps.Copy(entry, c.metadata)
		entries[c.name] = append(entries[c.name], entry)
	}
	return yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
}
