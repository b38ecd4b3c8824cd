package toolchain

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/ekskit/sandbox/internal/programs"
)

func emptyCache(t *testing.T) *Cache {
	t.Helper()
	t.Setenv(CacheVariable, t.TempDir())
	c, err := Open(io.Discard)
	require.NoError(t, err)
	return c
}

func TestToolIsInstalledOncePerRecipe(t *testing.T) {
	c := emptyCache(t)
	var installs atomic.Int32
	ensure := func(recipe string) (string, error) {
		return c.ensure(t.Context(), tool{name: "tool", recipe: []string{recipe}, install: func(_ context.Context, dir, _ string) error {
			installs.Add(1)
			return os.Mkdir(dir, 0o700)
		}})
	}
	var group errgroup.Group
	for range 8 {
		group.Go(func() error { _, err := ensure("v1"); return err })
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 1, installs.Load())

	_, err := ensure("v2")
	require.NoError(t, err)
	require.EqualValues(t, 2, installs.Load())
}

func TestFailedInstallationStartsAfresh(t *testing.T) {
	c := emptyCache(t)
	_, err := c.ensure(t.Context(), tool{name: "tool", title: "a tool", install: func(_ context.Context, dir, _ string) error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, "half"), 0o700), errors.New("disk full"))
	}})
	require.EqualError(t, err, "install a tool: disk full")

	dir, err := c.ensure(t.Context(), tool{name: "tool", install: func(_ context.Context, dir, _ string) error {
		return os.MkdirAll(filepath.Join(dir, "whole"), 0o700)
	}})
	require.NoError(t, err)
	require.DirExists(t, filepath.Join(dir, "whole"))
	require.NoDirExists(t, filepath.Join(dir, "half"))
}

func TestMissingInstallersAreNamed(t *testing.T) {
	c := emptyCache(t)
	for _, name := range []string{"PATH", "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(name, "")
	}
	_, err := c.Servers(t.Context())
	require.ErrorContains(t, err, "none of micromamba, mamba and conda is on PATH")
	_, err = c.Pulumi(t.Context(), Servers{})
	require.ErrorContains(t, err, "go is not on PATH")
}

func TestImagesChooseTheirBuild(t *testing.T) {
	c := emptyCache(t)
	t.Setenv("PATH", "") // each build stops at once, naming itself
	for image, want := range map[string]string{
		"public.ecr.aws/eks/aws-load-balancer-controller:v3.7.1":           "install the load balancer controller 3.7.1: go is not",
		"mirror.test:5000/aws-load-balancer-controller:v3.5.0@sha256:0a1b": "install the load balancer controller 3.5.0: go is not",
		"registry.k8s.io/external-dns/external-dns:v0.24.0":                "install ExternalDNS 0.24.0: go is not",
		"aws-load-balancer-controller:v2.4.0":                              `no version "2.4.0" of the load balancer controller; use 3.7.1 or 3.5.0`,
		"external-dns:latest":                                              `no version "latest" of ExternalDNS; use 0.24.0`,
	} {
		_, _, err := c.Image(t.Context(), image)
		require.ErrorContains(t, err, want, image)
	}
	_, ok, err := c.Image(t.Context(), "external-dns/nginx:1.27")
	require.NoError(t, err)
	require.False(t, ok)
}

func TestEachRecipePinsTheVersionOfItsDescriptor(t *testing.T) {
	for _, p := range programs.All() {
		for _, version := range p.Versions {
			b, err := buildOf(p, version)
			require.NoError(t, err)
			files, err := b.files()
			require.NoError(t, err)
			require.Regexp(t, regexp.QuoteMeta(p.Module+" v"+version)+`\s`, files["go.mod"], b.title)
		}
	}
}

// Otherwise the patches to moto would be type-checked against another version than they run on.
func TestTheLintersHaveTheSandboxsPythonAndMoto(t *testing.T) {
	linters, err := os.ReadFile("../../../.ci/linters.txt")
	require.NoError(t, err)
	pins := regexp.MustCompile(`(?m)^(moto|python)=.*$`).FindAllString(string(linters), -1)
	require.Len(t, pins, 2)
	require.Subset(t, condaPackages, pins)
}
