package ekscluster

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/ledger"
)

// resolveCompute decides what runs the pods, and refuses the settings of what the cluster then lacks.
func (p *plan) resolveCompute(f *check.Faults) {
	p.auto = resolveAutoMode(f, p.AutoMode)
	p.profiles = resolveFargateProfiles(f, p.FargateProfiles)
	p.compute = components.Compute{
		AutoMode:     p.auto != nil,
		NoNodeGroups: len(p.NodeGroups) == 0 && (p.auto != nil || len(p.profiles) > 0),
	}
	for _, profile := range p.profiles {
		p.compute.Fargate = append(p.compute.Fargate, profile.Selectors...)
	}

	if p.compute.NoNodeGroups && len(p.NodePolicies) > 0 {
		f.Add("NodePolicies", "is for node groups, and the cluster has none; use AutoMode.NodePolicies or a Fargate profile's ManagedPolicies")
	}
	if p.compute.NoNodeGroups && p.NodeRoleARN != nil {
		f.Add("NodeRoleARN", "is for node groups, and the cluster has none; use AutoMode.NodeRoleARN, or remove it")
	}
	builtIn := func(field string, value any) {
		if !reflect.ValueOf(value).IsZero() {
			f.Add(field, "is for an add-on that Auto Mode's nodes do without; remove it, or add a node group")
		}
	}
	if !p.hasNodeAddons() {
		builtIn("VpcCNI", p.VpcCNI)
		builtIn("VpcCNIMechanism", p.VpcCNIMechanism)
		builtIn("PodNetwork", p.PodNetwork.PrefixDelegation)
		builtIn("KubeProxy", p.KubeProxy)
		builtIn("PodIdentityAgent", p.PodIdentityAgent)
	}
	if !p.hasCoreDNS() {
		builtIn("CoreDNS", p.CoreDNS)
	}
}

// hasNodeAddons is true with Fargate alone too, so that nodes can join later, as Karpenter's do.
func (p *plan) hasNodeAddons() bool {
	return !p.compute.AutoMode || !p.compute.NoNodeGroups
}

// hasCoreDNS is false only if every pod is on Auto Mode's nodes, each of which answers its own pods.
func (p *plan) hasCoreDNS() bool {
	return p.hasNodeAddons() || len(p.profiles) > 0
}

var coreDNSLabels = map[string]string{"k8s-app": "kube-dns", "eks.amazonaws.com/component": "coredns"}

// placeCoreDNS spares the user twenty minutes of waiting for an add-on that can never be healthy.
func (p *plan) placeCoreDNS(f *check.Faults) {
	const computeType = "computeType"
	stated, isText := p.CoreDNS.Configuration[computeType].(string)
	keptOff := isText && !strings.EqualFold(stated, "Fargate")
	switch selected := p.compute.OnFargate("kube-system", coreDNSLabels); {
	case selected && !keptOff:
		// Unless it is told, the add-on may mark its pods as being for EC2, and Fargate then leaves them alone.
		configuration := map[string]any{computeType: "Fargate"}
		maps.Copy(configuration, p.CoreDNS.Configuration)
		p.CoreDNS.Configuration = configuration
	case p.compute.AutoMode:
	case p.compute.NoNodeGroups && selected:
		f.Add(check.Key("CoreDNS.Configuration", computeType), "is %q, but the cluster has no nodes; remove it", stated)
	case p.compute.NoNodeGroups:
		f.Add("FargateProfiles", `does not select CoreDNS, and NodeGroups is empty, so it could not run; add the selector `+
			`{Namespace: "kube-system"}, which may have the label k8s-app=kube-dns, or a node group such as {"default": {}}`)
	default:
		checkCoreDNSHasNodes(f, p.groups, p.CoreDNS)
	}
}

// runPods registers what pods run on, with its add-ons, and lists as Ready what must exist before they can.
func (b *builder) runPods() (err error) {
	repels := func(t Taint) bool { return t.Effect != PreferNoSchedule }
	open := func(g nodeGroup) bool { return !g.Parked && !slices.ContainsFunc(g.Taints, repels) }
	if !slices.ContainsFunc(b.groups, open) && (b.auto == nil || !slices.Contains(b.auto.pools, string(GeneralPurposePool))) {
		ledger.Record(ledger.Of(b.faults, b.info), ledger.AllTainted{}, true)
	}
	var networking []pulumi.Resource
	if b.hasNodeAddons() {
		if networking, err = b.networkingAddons(); err != nil {
			return err
		}
	}
	ready := slices.Concat(b.network.Ready, networking)
	if !b.compute.NoNodeGroups {
		if ready, err = b.nodeGroups(ready); err != nil {
			return err
		}
	}
	profiles, err := b.fargateProfiles()
	ready = slices.Concat(ready, profiles)
	if b.info.Ready = append(b.info.Ready, ready...); err != nil || !b.hasCoreDNS() {
		return err
	}
	coreDNS, works, err := b.addon(b.CoreDNS, eks.AddonSpec{Name: dnsAddon, After: ready})
	b.info.Ready = append(b.info.Ready, coreDNS)
	b.require(works)
	return err
}

// warnAboutPartition does not refuse, because AWS brings features to these partitions without notice.
func (b *builder) warnAboutPartition(partition string) string {
	warn := func(wanted bool, where, what string) {
		if wanted && partition == where {
			b.warn("AWS has documented %s as unavailable in the partition %s; check that your region has it before `pulumi up`", what, where)
		}
	}
	warn(len(b.profiles) > 0, "aws-us-gov", "Fargate on EKS")
	warn(b.auto != nil, "aws-cn", "Auto Mode")
	warn(b.IPFamily == components.IPv6, "aws-cn", "IPv6 on EKS")
	return partition
}

func checkCoreDNSHasNodes(f *check.Faults, groups []nodeGroup, coreDNS Addon) {
	// Tolerations of the user's own may be Outputs, so checkCoreDNS judges them.
	_, ownTolerations := coreDNS.Configuration["tolerations"]
	repels := func(t Taint) bool {
		return t.Effect != PreferNoSchedule && (t.Key != "CriticalAddonsOnly") && !ownTolerations
	}
	if !slices.ContainsFunc(groups, func(g nodeGroup) bool { return g.Size > 0 && !slices.ContainsFunc(g.Taints, repels) }) {
		f.Add("NodeGroups", "has no node that CoreDNS can run on; let one group start with a node or more and no taint but CriticalAddonsOnly, "+
			`or put "tolerations" in CoreDNS.Configuration`)
	}
}
