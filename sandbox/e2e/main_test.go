// Package e2e deploys the library's programs in the sandbox and checks what exists afterwards.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

var (
	all    = flag.Bool("all", false, "also run the scenarios that CI has no time for")
	charts = flag.String("charts", "", "a `folder` of real charts, to use instead of the imitations")
	soak   = flag.Int("soak", 0, "how many times TestSoak deploys and destroys a stack with a team")
)

const (
	domain = "example.com"
	// teamRole is made by tests, not by the programs that give it access.
	teamRole = "team"
	// patience bounds a wait for a controller. Waits end as soon as their condition holds.
	patience = 4 * time.Minute
)

// world is one test's own sandbox, with a hosted zone for domain.
type world struct {
	*sandbox.Sandbox
	t      *testing.T
	zoneID string
}

// newWorld builds the given versions of the load balancer controller, or else the default one.
func newWorld(t *testing.T, controllerVersions ...string) *world {
	t.Helper()
	return newWorldWith(t, sandbox.Options{BuildControllers: true, ControllerVersions: controllerVersions, Charts: *charts})
}

func newWorldWith(t *testing.T, options sandbox.Options) *world {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the sandbox's tools; run `make e2e`")
	}
	t.Parallel()
	box, err := sandbox.Start(t.Context(), options)
	require.NoError(t, err)
	w := &world{Sandbox: box, t: t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("set %s=1 to keep the logs in %s", sandbox.KeepVariable, box.Dir())
		}
		assert.Empty(t, box.Refused(), "something tried to leave the sandbox")
		if *charts != "" && options.Charts == *charts {
			assert.Empty(t, box.StandIns(), "%s lacks these charts", *charts)
		}
		assert.NoError(t, box.Close())
	})
	w.zoneID, err = box.CreateZone(t.Context(), domain)
	require.NoError(t, err)
	return w
}

func onlyWithAll(t *testing.T) {
	t.Helper()
	if !*all {
		t.Skip("not one of the core scenarios; run `make e2e-all`")
	}
}

// stack is a program's stack, whose commands fail the test unless they succeed.
type stack struct {
	*sandbox.Stack
	w *world
}

func (w *world) newStack(dir string, config map[string]string) stack {
	w.t.Helper()
	st, err := w.NewStack(w.t.Context(), sandbox.StackOptions{Dir: dir, Config: config})
	require.NoError(w.t, err)
	return stack{st, w}
}

// config holds the keys that the root program and the examples share, and the given pairs.
func (w *world) config(pairs ...string) map[string]string {
	config := map[string]string{
		"aws:region": w.Region(), "zones[0]": w.Region() + "a", "zones[1]": w.Region() + "b", "admins[0]": w.DeployerARN(),
		"disposable": "true",
	}
	for pair := range slices.Chunk(pairs, 2) {
		config[pair[0]] = pair[1]
	}
	return config
}

func (w *world) rootStack() stack {
	w.t.Helper()
	return w.newStack("../..", w.config("kubernetesVersion", "1.35", "domain", domain))
}

func (s stack) must(what string, run func() (*sandbox.Result, error)) *sandbox.Result {
	s.w.t.Helper()
	started := time.Now()
	result, err := run()
	require.NoError(s.w.t, err, what)
	s.w.t.Logf("%s of %s: %s", what, s.Name(), time.Since(started).Round(time.Second))
	return result
}

func (s stack) preview(args ...string) *sandbox.Result {
	s.w.t.Helper()
	return s.must("preview", func() (*sandbox.Result, error) { return s.Preview(s.w.t.Context(), args...) })
}

func (s stack) up() *sandbox.Result {
	s.w.t.Helper()
	return s.must("up", func() (*sandbox.Result, error) { return s.Up(s.w.t.Context()) })
}

func (s stack) destroy() *sandbox.Result {
	s.w.t.Helper()
	return s.must("destroy", func() (*sandbox.Result, error) { return s.Destroy(s.w.t.Context()) })
}

func (s stack) set(key, value string) {
	s.w.t.Helper()
	require.NoError(s.w.t, s.SetConfig(s.w.t.Context(), map[string]string{key: value}))
}

func (s stack) expectEmptyPreview(args ...string) {
	s.w.t.Helper()
	result := s.preview(args...)
	assert.Empty(s.w.t, describe(result.Changes()), "preview %s:\n%s", args, result.Log)
}

func describe(steps []sandbox.Step) []string {
	var lines []string
	for _, step := range steps {
		lines = append(lines, step.String())
	}
	slices.Sort(lines)
	return lines
}

func (w *world) inventory() *sandbox.Inventory {
	w.t.Helper()
	inventory, err := w.Inventory(w.t.Context())
	require.NoError(w.t, err)
	return inventory
}

func (w *world) eventually(check func(*assert.CollectT)) {
	w.t.Helper()
	require.EventuallyWithT(w.t, check, patience, time.Second)
}

func isValidationRecord(r cloud.Record) bool {
	return r.Type == "CNAME" && strings.Contains(strings.Join(r.Values, ""), ".acm-validations.")
}

// records lists a region's records, but for the certificates' own, as "name type target".
func (w *world) records(t require.TestingT, region string) []string {
	inventory, err := w.InventoryIn(w.t.Context(), region)
	require.NoError(t, err)
	var lines []string
	for _, r := range slices.DeleteFunc(inventory.Records, isValidationRecord) {
		lines = append(lines, fmt.Sprint(r.Name, " ", r.Type, " ", r.AliasTarget, strings.Join(r.Values, ",")))
	}
	return lines
}

// inGovCloud is true where ExternalDNS writes CNAMEs, so that a zone's apex cannot be served.
func inGovCloud(region string) bool {
	return strings.HasPrefix(region, "us-gov-")
}

// expectRecords waits until host points at the load balancer, and returns its ownership record.
func (w *world) expectRecords(region, host string, balancer cloud.LoadBalancer) (ownership string) {
	w.t.Helper()
	recordType := "A"
	if inGovCloud(region) {
		recordType = "CNAME"
	}
	ownershipName := "_external-dns-" + strings.ToLower(recordType) + "." + strings.Replace(host, "*", "_wildcard", 1)
	w.eventually(func(t *assert.CollectT) {
		records := w.records(t, region)
		assert.Contains(t, records, host+" "+recordType+" "+balancer.DNSName)
		ownership = only(t, where(records, func(r string) bool { return strings.HasPrefix(r, ownershipName+" TXT ") }))
	})
	return ownership
}

// expectNothingLeft allows only what the test made, and certificate validation records.
func (w *world) expectNothingLeft() {
	w.t.Helper()
	for _, region := range w.Regions() {
		left, err := w.InventoryIn(w.t.Context(), region)
		require.NoError(w.t, err)
		left.Zones = slices.DeleteFunc(left.Zones, func(z cloud.Zone) bool { return z.ID == w.zoneID })
		left.Roles = slices.DeleteFunc(left.Roles, func(r cloud.Role) bool { return r.Name == teamRole })
		left.Buckets = slices.DeleteFunc(left.Buckets, func(b cloud.Bucket) bool { return b.Name == stateBucket })
		left.Records = slices.DeleteFunc(left.Records, isValidationRecord)
		assert.Empty(w.t, left.Lines(), region)
	}
}

func (w *world) admin(cluster string) *kubernetes.Clientset {
	w.t.Helper()
	config, err := w.AdminConfig(cluster, w.Region())
	require.NoError(w.t, err)
	return kubernetes.NewForConfigOrDie(config)
}

// podLogs joins what every pod whose name starts with prefix has logged.
func (w *world) podLogs(t require.TestingT, cluster, prefix string) string {
	var logs strings.Builder
	for _, log := range w.PodLogs(cluster, w.Region()) {
		if strings.HasPrefix(log.Pod, prefix) {
			content, err := os.ReadFile(log.Path)
			require.NoError(t, err)
			logs.Write(content)
		}
	}
	return logs.String()
}

// only returns the one item of a list.
func only[T any](t require.TestingT, items []T) T {
	require.Len(t, items, 1)
	return items[0]
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
