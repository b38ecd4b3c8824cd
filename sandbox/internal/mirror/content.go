package mirror

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing/fstest"

	"example.com/ekskit/sandbox/internal/programs"
)

const ownCharts, ownFiles = ownHost + "/charts", ownHost + "/files/"

// release is one version of a program whose source holds its chart.
type release struct {
	*programs.Program
	version string
}

func releases() []release {
	var found []release
	for _, p := range programs.All() {
		for _, version := range p.Versions {
			if p.Chart != nil {
				found = append(found, release{p, version})
			}
		}
	}
	return found
}

// published maps each release whose files are served to their address.
func published() map[release]string {
	addresses := map[release]string{}
	for _, r := range releases() {
		if r.Chart.Files != "" {
			addresses[r] = r.Chart.Files
		}
	}
	for _, p := range programs.All() {
		for _, d := range p.Dependencies {
			addresses[release{d.Of(p), d.Version}] = d.Files
		}
	}
	return addresses
}

func (p *Proxy) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		p.answer(w, r, p.fromRepository)
	})
	mux.HandleFunc("/v2/", func(w http.ResponseWriter, r *http.Request) {
		p.answer(w, r, func(r *http.Request) ([]byte, error) { return p.fromRegistry(w.Header(), r) })
	})
	for release, files := range published() {
		for _, root := range []string{files, files + "/refs/tags", ownFiles + files} {
			mux.HandleFunc(root+"/v"+release.version+"/{file...}", func(w http.ResponseWriter, r *http.Request) {
				p.answer(w, r, func(r *http.Request) ([]byte, error) {
					source, err := p.source(r.Context(), release)
					if err != nil {
						return nil, err
					}
					return fs.ReadFile(source, r.PathValue("file"))
				})
			})
		}
	}
	return mux
}

func (p *Proxy) answer(w http.ResponseWriter, r *http.Request, content func(*http.Request) ([]byte, error)) {
	body, err := []byte(nil), fs.ErrInvalid
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		body, err = content(r)
	}
	url := "https://" + r.Host + r.URL.Path
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid):
		p.refuse(w, url, http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		p.served.add(url)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	}
}

// fromRepository answers as a Helm repository does.
func (p *Proxy) fromRepository(r *http.Request) ([]byte, error) {
	repository, file := splitLast(r.Host + r.URL.Path)
	charts, err := p.chartsAt(r.Context(), repository)
	if err != nil {
		return nil, err
	}
	if file == "index.yaml" && len(charts) > 0 {
		return index(charts)
	}
	if i := slices.IndexFunc(charts, func(c *chart) bool { return c.file() == file }); i >= 0 {
		return p.download(charts[i]), nil
	}
	return nil, fs.ErrNotExist
}

func (p *Proxy) chartsAt(ctx context.Context, repository string) ([]*chart, error) {
	var charts []*chart
	for _, c := range p.charts {
		if c.repository == repository || repository == ownCharts {
			here := *c
			here.repository = repository
			charts = append(charts, &here)
		}
	}
	for _, r := range releases() {
		if repository != r.Chart.Repository && repository != ownCharts {
			continue
		}
		source, err := p.source(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, folder := range r.Chart.Folders {
			c, err := r.pack(source, folder)
			if err != nil {
				return nil, err
			}
			c.repository = repository
			charts = append(charts, c)
		}
	}
	return charts, nil
}

func (r release) pack(source fs.FS, folder string) (*chart, error) {
	files, err := fs.Sub(source, folder)
	if err != nil {
		return nil, err
	}
	if r.Chart.Says == "" {
		return packed(files)
	}
	stamped := fstest.MapFS{}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if name == "Chart.yaml" || name == "values.yaml" {
			content = bytes.ReplaceAll(content, []byte(r.Chart.Says), []byte(r.version))
		}
		stamped[name] = &fstest.MapFile{Data: content}
		return err
	})
	if err != nil {
		return nil, err
	}
	return packed(stamped)
}

func (p *Proxy) download(c *chart) []byte {
	if c.standIn {
		p.standIns.add(c.name + " " + c.version)
	}
	return c.archive
}

func (p *Proxy) source(ctx context.Context, r release) (fs.FS, error) {
	if dir, ok := p.sources.Load(r); ok {
		return os.DirFS(dir.(string)), nil
	}
	dir, err := p.config.Source(ctx, r.Program, r.version)
	if err != nil {
		return nil, err
	}
	p.sources.Store(r, dir)
	return os.DirFS(dir), nil
}
