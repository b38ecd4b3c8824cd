// Package guard keeps Pulumi from removing a controller while other owners' objects still need it.
//
// A plain `pulumi destroy` does not run the program, so a guard is a resource of Pulumi's command provider whose only
// script runs when it is deleted. It comes after the controller and before all that the controller serves in this stack.
// The script runs where Pulumi does, so it needs no node and no image.
package guard

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
)

// pluginVersion is the command provider's. With no create, update or triggers, it runs nothing until a deletion.
const pluginVersion = "1.2.1"

// command is short because the provider quotes it in an error. To Windows's shell, all of it is one echo.
const command = `echo Looking for what would be left in AWS; eval "$GUARD_SCRIPT" # cmd.exe cannot, and checks nothing`

//go:embed guard.sh
var script string

// home is what a cluster's guards share.
type home struct {
	// provider is registered for the first guard, and is their parent. The Kubernetes provider would pass on its
	// DeletedWith, which skips the script, and under a component a guard could wait for itself.
	provider   pulumi.ProviderResourceState
	registered sync.Once
	err        error
	// component is the provider's parent. controlPlane is nil unless this stack can delete the cluster.
	component, controlPlane pulumi.Resource
}

// commands takes the guard's own context: in the plugin, the cluster's has ended by then.
func (h *home) commands(ctx *pulumi.Context) (pulumi.ProviderResource, error) {
	h.registered.Do(func() {
		h.err = ctx.RegisterResource("pulumi:providers:command", h.component.PulumiResourceName()+"-guard", nil, &h.provider,
			pulumi.Parent(h.component), pulumi.Version(pluginVersion), pulumi.Protect(false))
	})
	return &h.provider, h.err
}

type homeKey struct{}

// Settle records the component under which a cluster's guards live, unless it has one. ControlPlane may be nil.
func Settle(f *check.Faults, info components.ClusterInfo, component, controlPlane pulumi.Resource) {
	settle(f, info, component, controlPlane)
}

func settle(f *check.Faults, info components.ClusterInfo, component, controlPlane pulumi.Resource) *home {
	standing, _ := ledger.Record(ledger.Of(f, info), homeKey{}, &home{component: component, controlPlane: controlPlane})
	return standing.Value
}

// Guard is a registered guard. Whatever its controller serves must depend on Resource.
type Guard struct {
	Resource pulumi.Resource

	served *Served
	home   *home
	// marker is the name of the ConfigMap that [Guard.AllowRemoval] makes.
	marker pulumi.StringOutput
}

// New registers the guard of a controller whose resources are after. Its URN holds no name of the controller's
// component, so it stays through a rename, a handover and a replaced release. An Instance's follows its aliases.
func New(f *check.Faults, info components.ClusterInfo, served *Served, after []pulumi.Resource) (*Guard, error) {
	// A Cluster of the user's own making has not been settled.
	g := &Guard{served: served, home: settle(f, info, info.Provider, nil), marker: pulumi.Sprintf("ekskit-guard-%s", served.marker)}
	if served.Instance != nil {
		return g, g.register(f, info, served.Instance, "guard", after)
	}
	provider, err := g.home.commands(f.Context())
	if err != nil {
		return nil, err
	}
	return g, g.register(f, info, provider, served.key, after)
}

// Installed registers a second guard for a controller that was handed over, above whatever installs it.
func (g *Guard) Installed(f *check.Faults, info components.ClusterInfo, after []pulumi.Resource) (*Guard, error) {
	second := &Guard{served: g.served, home: g.home, marker: pulumi.Sprintf("%s-installer", g.marker)}
	return second, second.register(f, info, g.Resource, "installer", after)
}

func (g *Guard) register(f *check.Faults, info components.ClusterInfo, parent pulumi.Resource, suffix string, after []pulumi.Resource) error {
	provider, err := g.home.commands(f.Context())
	if err != nil {
		return err
	}
	s := g.served
	environment := pulumi.ToStringMap(map[string]string{
		// Git may have given the file Windows's line ends.
		"GUARD_SCRIPT": strings.ReplaceAll(s.lists+script, "\r", ""),
		"GUARD_TITLE":  s.title, "GUARD_LIST": s.list, "GUARD_KINDS": strings.Join(s.kinds, ","), "GUARD_CRDS": strings.Join(s.crds, " "),
		"GUARD_SECONDS": strconv.Itoa(int(s.wait.Seconds())), "GUARD_ON_NODES": strconv.FormatBool(!s.offNodes),
		"GUARD_KUBECONFIG": "", "GUARD_MARKER": "",
	})
	maps.Copy(environment, s.settings)
	if !check.IsUnset(info.Kubeconfig) {
		environment["GUARD_KUBECONFIG"] = info.Kubeconfig
	}
	if g.mayRemove(info) {
		environment["GUARD_MARKER"] = g.marker
	}
	var resource pulumi.CustomResourceState
	g.Resource = &resource
	// Ready holds the nodes, and the access with which the script signs in.
	return f.Context().RegisterResource("command:local:Command", parent.PulumiResourceName()+"-"+suffix,
		pulumi.Map{"delete": pulumi.String(command), "environment": environment}, &resource,
		pulumi.Parent(parent), pulumi.Provider(provider), pulumi.Version(pluginVersion), pulumi.DependsOn(slices.Concat(after, info.Ready)), pulumi.Protect(false))
}

func (g *Guard) mayRemove(info components.ClusterInfo) bool {
	return info.Disposable && g.home.controlPlane != nil
}

// AllowRemoval lets the script delete what it finds, if the cluster is disposable and goes in the same run. The script
// learns that from a marker in the cluster, which Pulumi takes away before the guard unless it is deleting the cluster.
func (g *Guard) AllowRemoval(f *check.Faults, info components.ClusterInfo) error {
	if !g.mayRemove(info) {
		return nil
	}
	// A destroy that stops leaves the marker out of the state. A patch under a fixed manager takes it back.
	return kube.Register(f.Context(), "kubernetes:core/v1:ConfigMapPatch", g.Resource.PulumiResourceName()+"-marker", pulumi.Map{
		"apiVersion": pulumi.String("v1"),
		"kind":       pulumi.String("ConfigMap"),
		"metadata": pulumi.Map{
			"namespace": pulumi.String("kube-system"), "name": g.marker,
			"annotations": pulumi.StringMap{"pulumi.com/patchFieldManager": pulumi.String("ekskit-guard")},
		},
		"data": pulumi.StringMap{"disposable": pulumi.String("true")},
	}, &pulumi.CustomResourceState{}, pulumi.Parent(g.Resource), pulumi.Provider(info.Provider), pulumi.DeletedWith(g.home.controlPlane))
}
