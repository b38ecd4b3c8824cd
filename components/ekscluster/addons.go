package ekscluster

import (
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/policy"
)

// Addon tunes one of the managed add-ons that the cluster installs itself.
type Addon struct {
	// Version pins a build, such as "v1.19.2-eksbuild.1"; "newest" follows every new one. Omitted, it is
	// EKS's default at the time the cluster reached its Kubernetes version, and moves only when that does.
	Version string
	// Configuration holds values of the add-on's schema, as `aws eks describe-addon-configuration` prints
	// it. They may be Outputs. A number or a boolean becomes a text where the schema wants one, as in the CNI's "env". Omitted, you set none.
	Configuration map[string]any
	// TakeOver lets the add-on overwrite a copy that runs already, as on a cluster that you Adopt. That copy loses whatever
	// Configuration does not state. Omitted, an adoption is refused unless the cluster has this managed add-on.
	TakeOver bool
}

const cniAddon, proxyAddon, dnsAddon = "vpc-cni", "kube-proxy", "coredns"

func (given Addon) resolve(f *check.Faults, field string) Addon {
	given.Version = check.Value(f, field+".Version", given.Version, eks.AddonVersion)
	if f.FreeForm(field+".Configuration", given.Configuration) {
		given.Configuration = asInSchema(given.Configuration)
	}
	return given
}

func (p *plan) resolveAddons(f *check.Faults) {
	p.VpcCNI = p.VpcCNI.resolve(f, "VpcCNI")
	p.KubeProxy = p.KubeProxy.resolve(f, "KubeProxy")
	p.CoreDNS = p.CoreDNS.resolve(f, "CoreDNS")
	p.VpcCNIMechanism = check.Value(f, "VpcCNIMechanism", p.VpcCNIMechanism, check.Mechanism)
	if p.PodIdentityAgent != nil || p.VpcCNIMechanism == components.PodIdentity {
		agent := check.OrZero(p.PodIdentityAgent).resolve(f, "PodIdentityAgent")
		p.PodIdentityAgent = &agent
	}
}

// coreAddon is an add-on that the cluster's kind of compute can have.
type coreAddon struct {
	Addon
	name, field string
	installed   bool
}

func (p *plan) coreAddons() (addons []coreAddon) {
	if p.hasNodeAddons() {
		addons = []coreAddon{
			{p.VpcCNI, cniAddon, "VpcCNI", true}, {p.KubeProxy, proxyAddon, "KubeProxy", true},
			{check.OrZero(p.PodIdentityAgent), eks.PodIdentityAgent, "PodIdentityAgent", p.PodIdentityAgent != nil},
		}
	}
	if p.hasCoreDNS() {
		addons = append(addons, coreAddon{p.CoreDNS, dnsAddon, "CoreDNS", true})
	}
	return addons
}

// podIdentityAgent runs on the host's network, so it can start before the CNI.
func (b *builder) podIdentityAgent() error {
	if b.PodIdentityAgent == nil {
		return nil
	}
	agent, works, err := b.addon(*b.PodIdentityAgent, eks.AddonSpec{Name: eks.PodIdentityAgent, Overwrites: pulumi.Bool(b.PodIdentityAgent.TakeOver)})
	b.agent = []pulumi.Resource{agent}
	b.require(works)
	return err
}

// networkingAddons come before the nodes, which are not ready without them.
func (b *builder) networkingAddons() ([]pulumi.Resource, error) {
	// With a role of its own, the CNI's rights over network interfaces stay off the nodes' role.
	account := eks.AddonAccounts{Namespace: "kube-system", Names: []string{"aws-node"}, Mechanism: b.VpcCNIMechanism}
	spec := b.cniRights()
	spec.Fence(b.faults, b.info, policy.CNIPolicy)
	b.grantAgentLogs(&spec)
	spec.Trust = account.Trust(b.cluster.Arn, b.info.OIDCProviderARN)
	role, err := b.role("-cni-role", spec)
	if err != nil {
		return nil, err
	}
	stays, err := b.podNetworkStays()
	if err != nil {
		return nil, err
	}
	cni, cniWorks, err := b.addon(b.VpcCNI, eks.AddonSpec{
		Name: cniAddon, RoleARN: role.ARN, Accounts: account, Tags: b.cniTags(), After: slices.Concat(role.Ready, b.agent),
	}, stays)
	if err != nil {
		return nil, err
	}
	proxy, proxyWorks, err := b.addon(b.KubeProxy, eks.AddonSpec{Name: proxyAddon})
	b.require(cniWorks, proxyWorks)
	return []pulumi.Resource{cni, proxy}, err
}

func (b *builder) addon(given Addon, spec eks.AddonSpec, opts ...pulumi.ResourceOption) (pulumi.Resource, eks.Check, error) {
	spec.Version, spec.Configuration = given.Version, given.Configuration
	if spec.Tags == nil {
		spec.Tags = b.Tags
	}
	// The argument and not the cluster's output, so that a first preview shows the builds.
	spec.Cluster, spec.KubernetesVersion = b.info, pulumi.String(b.Version)
	var works eks.Check
	addon, err := check.Guarded(b.checkAddon(spec.Name, given), b.name+"-"+spec.Name, func(sound pulumi.ResourceOption) (addon pulumi.Resource, err error) {
		addon, works, err = eks.InstallAddon(b.ctx, b.name+"-"+spec.Name, b.faults, spec, b.component, b.importAddon(spec.Name), b.required.Holds(), sound, pulumi.Composite(opts...))
		return addon, err
	})
	return addon, works, err
}

// declareAddons lets other components refuse a second copy, and find the agent.
func (b *builder) declareAddons() error {
	book := ledger.Of(b.faults, b.info)
	for _, a := range b.coreAddons() {
		if a.installed {
			book.As(fmt.Sprintf("%s (its field %s)", b.faults.Component(), a.field)).Claim(ledger.Addon(a.name))
		}
	}
	// Auto Mode's nodes have the agent built in.
	state := cluster.AgentPresent
	if b.agent == nil && b.hasNodeAddons() {
		state = cluster.AgentAbsent
	}
	cluster.DeclareAgent(b.faults, b.info, state)
	book.Provide(nil, ledger.Agent)
	return book.Ready(b.component, b.agent...)
}
