package ekscluster

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/ekscluster/internal/live"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/output"
)

func (g *nodeGroup) resolveUserData(f *check.Faults, field string) {
	g.Kubelet = node.Kubelet(f, field+".Kubelet", g.Kubelet)
	node.Evictions(g.change, field+".Kubelet", g.OS, g.Kubelet)
	if g.NodeConfig = node.Config(f, field+".NodeConfig", g.NodeConfig, g.OS); g.NodeConfig != nil {
		config := g.NodeConfig
		g.change.Later(func() error {
			if err := node.Heeded(AL2023, check.Peek(f.Context().Context(), config)); err != nil {
				return f.Errorf(field+".NodeConfig", "%w", err)
			}
			return nil
		})
	}
	g.UserData = f.OptionalString(field+".UserData", g.UserData, func(text string) (string, error) {
		_, err := node.Boot{Kubelet: g.Kubelet}.UserData(g.OS, text)
		return text, err
	})
}

// userData is in base64. It is nil if EKS's own user data says all that there is to say.
func (b *builder) userData(name string, g nodeGroup) (pulumi.StringPtrInput, error) {
	boot, own := node.Boot{Kubelet: g.Kubelet}, g.UserData
	if own == nil {
		if text, _ := boot.UserData(g.OS, ""); text == "" && g.Image == nil && g.NodeConfig == nil {
			return nil, nil
		}
		own = pulumi.String("")
	}
	inputs := pulumi.StringMap{"own": own}
	if g.NodeConfig != nil {
		inputs["config"] = g.NodeConfig
	}
	if g.Image != nil {
		var taints []string
		for _, t := range g.Taints {
			taints = append(taints, taintText(t))
		}
		order, err := b.inFirstOrder(name+"-taints", taints)
		if err != nil {
			return nil, err
		}
		inputs["taints"] = order.ToStringArrayOutput().ApplyT(func(texts []string) string { return strings.Join(texts, " ") }).(pulumi.StringOutput)
		network := b.cluster.KubernetesNetworkConfig
		inputs["name"], inputs["endpoint"], inputs["ca"] = b.cluster.Name, b.cluster.Endpoint, b.cluster.CertificateAuthority.Data().Elem()
		inputs["ipv4"], inputs["ipv6"] = network.ServiceIpv4Cidr().Elem(), network.ServiceIpv6Cidr().Elem()
		// EKS raises the limit for its own images. A custom one would count single addresses.
		if boot.MaxPods == 0 && b.usesPrefixes() {
			if inputs["pods"], err = b.podLimit(name, g); err != nil {
				return nil, err
			}
		}
	}
	return inputs.ToStringMapOutput().ApplyT(func(known map[string]string) (string, error) {
		boot.NodeConfig = known["config"]
		if pods, err := strconv.Atoi(known["pods"]); err == nil {
			boot.MaxPods = pods
		}
		if g.Image != nil {
			place := func(t Taint) int { return slices.Index(strings.Fields(known["taints"]), taintText(t)) }
			taints := slices.SortedFunc(slices.Values(g.Taints), func(a, b Taint) int { return place(a) - place(b) })
			boot.Join = &node.Join{
				Cluster: known["name"], Endpoint: known["endpoint"], CertificateAuthority: known["ca"],
				ServiceCIDR: cmp.Or(known["ipv6"], known["ipv4"]), Labels: g.Labels, Taints: taints,
			}
		}
		text, err := boot.UserData(g.OS, known["own"])
		if err != nil {
			return "", b.faults.Errorf(check.Key("NodeGroups", g.key)+".UserData", "%w", err)
		}
		return base64.StdEncoding.EncodeToString([]byte(text)), nil
	}).(pulumi.StringOutput), nil
}

// podLimit is that of the group's smallest type. The first release gave g4ad 110, which a running group keeps, or its nodes would roll.
func (b *builder) podLimit(name string, g nodeGroup) (pulumi.StringInput, error) {
	pods, former := 110, 110
	for _, instanceType := range g.InstanceTypes {
		if pods = min(pods, node.PodsWithPrefixes(instanceType)); !strings.HasPrefix(instanceType, "g4ad.") {
			former = min(former, node.PodsWithPrefixes(instanceType))
		}
	}
	if pods == former {
		return pulumi.String(strconv.Itoa(pods)), nil
	}
	members := func(types []string) string { return strings.Join(slices.Sorted(slices.Values(types)), " ") }
	return output.First(b.ctx, name+"-pods", output.Gate(func() (pulumi.StringOutput, error) {
		c, err := b.change()
		var running []live.Group
		if c.Cluster != nil && err == nil {
			running, err = b.reader.Groups(c.Cluster.Name, naming.Prefix(g.key))
		}
		if slices.ContainsFunc(running, func(r live.Group) bool {
			return r.AMIType == customAMI && members(r.InstanceTypes) == members(g.InstanceTypes)
		}) {
			return pulumi.Sprintf("%d", former), err
		}
		return pulumi.Sprintf("%d", pods), err
	}), b.parent(), pulumi.ReplacementTrigger(pulumi.String(members(g.InstanceTypes))), pulumi.Protect(false))
}

func taintText(t Taint) string { return t.Key + "=" + t.Value + ":" + string(t.Effect) }
