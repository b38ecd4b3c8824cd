package chart

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/ekskit/components/internal/check"
)

var (
	versionPattern = regexp.MustCompile(`^v?(0|[1-9]\d*)\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)
	imagePattern   = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(:\d+)?(/[a-z0-9][a-z0-9._-]*)*$`)
)

// MaxReleaseName is Helm's limit.
const MaxReleaseName = 53

// Source names one version of a chart.
type Source struct {
	// Repository is an address that [Repository] accepts. It is empty for a [Local] chart.
	Repository, Name, Version string
	// Path and Digest are those of a [Local] chart.
	Path, Digest string
}

// Chosen is a pinned source with the arguments ChartRepository and Version applied, either of which may be empty.
func (s Source) Chosen(f *check.Faults, repository, version string) Source {
	s.Repository = check.Value(f, "ChartRepository", cmp.Or(strings.TrimSpace(repository), s.Repository), Repository)
	// A registry knows only the spelling that the project tags its charts with.
	prefix := strings.TrimSuffix(s.Version, strings.TrimPrefix(s.Version, "v"))
	s.Version = prefix + strings.TrimPrefix(check.Value(f, "Version", cmp.Or(strings.TrimSpace(version), s.Version), Version), "v")
	return s
}

// Before reports whether the chart is older than a minor release.
func (s Source) Before(major, minor int) bool {
	own := make([]int, 2)
	_, err := fmt.Sscanf(strings.TrimPrefix(s.Version, "v"), "%d.%d", &own[0], &own[1])
	return err == nil && slices.Compare(own, []int{major, minor}) < 0
}

// Folder is the repository without the chart's own name, with which an OCI address may be given.
func (s Source) Folder() string {
	if !strings.HasPrefix(s.Repository, "oci://") {
		return s.Repository
	}
	return strings.TrimSuffix(s.Repository, "/"+s.Name)
}

// Repository accepts the address of a Helm repository, or of the folder of an OCI registry that holds a chart.
func Repository(text string) (string, error) {
	return address(text, "https://charts.example.com or oci://registry.example.com/charts", "https", "http", "oci")
}

// Version accepts one version of a chart. Helm reads anything shorter as a range.
func Version(text string) (string, error) {
	text = strings.TrimSpace(text)
	if !versionPattern.MatchString(text) {
		return "", fmt.Errorf(`is %q, which does not name one version; give all three numbers, such as "1.2.3"`, text)
	}
	return text, nil
}

// ReleaseName accepts a name that Helm takes for a release.
func ReleaseName(text string) (string, error) {
	name, err := check.DNSLabel(text)
	if err != nil || len(name) > MaxReleaseName {
		return "", fmt.Errorf(`is %q; use 1 to %d lower-case letters, digits and inner "-"`, text, MaxReleaseName)
	}
	return name, nil
}

// Image accepts the address of an image without its tag, or of a folder of images.
func Image(text string) (string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	if !imagePattern.MatchString(text) || strings.Contains(text, "/") && strings.Contains(path.Base(text), ":") {
		return "", fmt.Errorf("is %q; give an address such as registry.example.com/mirror/name, without a scheme, tag or digest", text)
	}
	return text, nil
}

// address accepts a URL that names can be appended to. Its errors never repeat a password or a token.
func address(text, example string, schemes ...string) (string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	if strings.ContainsAny(text, "@?#") {
		return "", errors.New("holds credentials, a query or a fragment; give the bare address")
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || !slices.Contains(schemes, parsed.Scheme) {
		return "", fmt.Errorf("is %q; give an address such as %s", text, example)
	}
	return parsed.Scheme + text[len(parsed.Scheme):], nil
}
