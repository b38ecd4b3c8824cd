package chart

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

// API reads from a cluster's API server.
type API interface {
	Kubernetes(ctx context.Context, into any, path string) error
}

// Running is a revision of a release, as Helm stores it.
type Running struct {
	Name, Namespace string
	Revision        int `json:"version"`
	Info            struct{ Status string }
	Chart           struct {
		Metadata struct{ Name, Version string }
		// Values are the chart's defaults, without those of its subcharts.
		Values    Values
		Templates []struct {
			Name string
			Data []byte
		}
	}
	// Config are the values that were given.
	Config Values
}

// ReadRunning returns the last revision, or nil.
func ReadRunning(ctx context.Context, api API, namespace, name string) (*Running, error) {
	revisions, err := stored(ctx, api, "/api/v1/namespaces/"+namespace, "name="+name+",status notin (superseded,uninstalled)")
	if len(revisions) == 0 {
		return nil, err
	}
	last := slices.MaxFunc(revisions, func(a, b Running) int { return a.Revision - b.Revision })
	return &last, nil
}

// ReleasesOf lists the deployed releases of a chart in all namespaces.
func ReleasesOf(ctx context.Context, api API, chart string) ([]Running, error) {
	releases, err := stored(ctx, api, "/api/v1", "status=deployed")
	return slices.DeleteFunc(releases, func(r Running) bool { return r.Chart.Metadata.Name != chart }), err
}

func stored(ctx context.Context, api API, scope, selector string) ([]Running, error) {
	var secrets struct {
		Items []struct {
			Metadata struct{ Name string }
			Data     struct{ Release []byte }
		}
	}
	if err := api.Kubernetes(ctx, &secrets, scope+"/secrets?labelSelector="+url.QueryEscape("owner=helm,"+selector)); err != nil {
		return nil, err
	}
	revisions := make([]Running, len(secrets.Items))
	for i, secret := range secrets.Items {
		plain, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data.Release)))
		if err == nil {
			err = json.NewDecoder(plain).Decode(&revisions[i])
		}
		if err != nil {
			return nil, fmt.Errorf("the Secret %s holds no release: %w", secret.Metadata.Name, err)
		}
	}
	return revisions, nil
}

// At returns the value that is in force at a path, or nil.
func (r *Running) At(path ...string) any {
	return valueAt(overlay(r.Chart.Values, r.Config), path)
}

// Edited lists the files in which a [Local] chart differs from the running one, since its version need not tell.
func (r *Running) Edited(local Source) ([]string, error) {
	files, err := filesOf(local.Path)
	if err != nil {
		return nil, err
	}
	theirs, edited := map[string][]byte{}, map[string]bool{}
	for _, template := range r.Chart.Templates {
		theirs[template.Name] = template.Data
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(files)), slices.Collect(maps.Keys(theirs))) {
		if strings.HasPrefix(name, "templates/") && !strings.HasPrefix(path.Base(name), ".") && !bytes.Equal(withLF(files[name]), withLF(theirs[name])) {
			edited[name] = true
		}
	}
	documents, err := decodeAsHelm(files["values.yaml"])
	if len(documents) > 0 {
		// Helm may have stored the subcharts' defaults with the chart's own, so only a changed or added one counts.
		defaults, _ := documents[0].(Values)
		if slices.ContainsFunc(compare(nil, r.Chart.Values, Settle(context.Background(), defaults).values, nil), func(d Difference) bool { return d.Wanted != nil }) {
			edited["values.yaml"] = true
		}
	}
	return slices.Sorted(maps.Keys(edited)), err
}
