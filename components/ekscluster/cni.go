package ekscluster

import (
	"maps"
	"reflect"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/node"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/role"
)

// PodNetwork holds the VPC CNI's most often changed settings. Others go in VpcCNI.Configuration.
type PodNetwork struct {
	// SubnetSet is the key of one of the network's SubnetSets, from which the pods of node groups and Karpenter get their addresses.
	// They keep their node's security groups. Setting or changing it rolls the nodes. Omitted, pods use their node's subnet;
	// that is refused once a set has been deployed, unless NoSubnetSet says that it is meant.
	SubnetSet string
	// NoSubnetSet returns the pods to their nodes' subnets, and rolls the nodes. Omitted, a deployed SubnetSet must stay.
	NoSubnetSet bool
	// SecurityGroups lets podsecuritygroup.New give pods groups of their own, and NoSecurityGroups turns that off again. With both
	// omitted, pods have their node's groups; that is refused once SecurityGroups has been deployed.
	SecurityGroups, NoSecurityGroups bool
	// PrefixDelegation gives nodes addresses in free /28 blocks, so that even a small one holds about 110 pods. Running
	// nodes keep their limit. Types older than Nitro, such as t2, are refused. Omitted, it is on only in an IPv6 cluster.
	PrefixDelegation bool
	// NetworkPolicy enforces NetworkPolicy objects, except on Fargate, and NoNetworkPolicy ignores them. With both omitted they
	// are enforced, but a cluster that is being adopted, or that a release without this default made, must state one first.
	NetworkPolicy, NoNetworkPolicy bool
}

const prefixVariable = "ENABLE_PREFIX_DELEGATION"

func (p *plan) usesPrefixes() bool {
	return p.PodNetwork.PrefixDelegation || p.IPFamily == components.IPv6
}

// resolvePodNetwork writes the typed fields into the add-on's configuration, whose schema wants them as texts.
func (p *plan) resolvePodNetwork(f *check.Faults) {
	for _, g := range p.groups {
		for _, instanceType := range g.InstanceTypes {
			t, _ := node.ParseType(instanceType)
			if field := check.Key("NodeGroups", g.key) + ".InstanceTypes"; p.usesPrefixes() {
				node.TakesPrefixes(f, field, t)
			} else if p.cniHas(prefixSwitch) {
				node.TakesPrefixes(g.change.Faults, field, t)
			}
		}
	}
	p.resolveNetworkPolicy(f)
	if p.checkPodNetwork(f); !p.hasNodeAddons() {
		return
	}
	values := cniValues{faults: f, values: map[string]any{}}
	maps.Copy(values.values, p.VpcCNI.Configuration)
	if p.PodNetwork.NetworkPolicy {
		values.set("NetworkPolicy", networkPolicyKey, "true")
	}
	if p.PodNetwork.PrefixDelegation {
		values.set("PrefixDelegation", prefixSwitch, "true")
	}
	p.configurePodSubnets(values)
	p.configurePodGroups(values)
	p.VpcCNI.Configuration = values.values
}

// cniValues is the CNI's configuration, of which it owns only the top map.
type cniValues struct {
	faults *check.Faults
	values map[string]any
}

// set writes at a dotted path for a typed field, and copies the user's maps on the way.
func (c cniValues) set(typed, path string, value any) {
	keys, field, in := strings.Split(path, "."), "VpcCNI.Configuration", c.values
	for _, key := range keys[:len(keys)-1] {
		field = check.Key(field, key)
		inner := map[string]any{}
		if given := reflect.ValueOf(in[key]); given.Kind() == reflect.Map {
			for name, entry := range given.Seq2() {
				inner[name.String()] = entry.Interface()
			}
		} else if given.IsValid() {
			c.faults.Add(field, "is a %s, to which %s cannot be added; give a map, whose values may be Outputs", given.Type(), typed)
		}
		in[key] = inner
		in = inner
	}
	last := keys[len(keys)-1]
	if _, given := in[last]; given {
		c.faults.Add(check.Key(field, last), "is set by PodNetwork.%s; keep one of the two", typed)
	}
	in[last] = value
}

// grantPodENI lets the control plane attach the interfaces that pods with security groups get.
func (b *builder) grantPodENI(spec *role.Spec) {
	if b.cniHas(podENI) {
		spec.Managed = spec.Managed.Add(b.faults, "VpcCNI", pulumi.StringMap{"pod-eni": pulumi.String("AmazonEKSVPCResourceController")})
	}
}

// grantAgentLogs lets the agent of NetworkPolicies, which runs as the CNI, write to the control plane's log group.
func (b *builder) grantAgentLogs(spec *role.Spec) {
	if !b.cniHas(agentLogs) {
		return
	}
	group := pulumi.Sprintf("arn:%s:logs:%s:%s:log-group:/aws/eks/%s/cluster", b.info.Partition, b.info.Region, b.info.AccountID, b.info.Name)
	spec.Inline["policy-logs"] = group.ApplyT(func(arn string) string {
		return policy.Allow(
			policy.Statement{Action: []string{"logs:DescribeLogGroups"}, Resource: []string{"*"}},
			policy.Statement{Action: []string{"logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"}, Resource: []string{arn, arn + ":*"}},
		)
	}).(pulumi.StringOutput)
}

// cniRights are for the CNI's role. AWS has a managed policy for IPv4 only.
func (b *builder) cniRights() role.Spec {
	if b.IPFamily != components.IPv6 {
		return role.Spec{Managed: role.AWSManaged("AmazonEKS_CNI_Policy")}
	}
	return role.Spec{Inline: pulumi.StringMap{"ipv6": b.info.Partition.ApplyT(func(partition string) string {
		return policy.Allow(policy.Statement{
			Action: []string{
				"ec2:DescribeInstanceTypes", "ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces",
				"ec2:DescribeSecurityGroups", "ec2:DescribeSubnets", "ec2:DescribeTags",
			},
			Resource: []string{"*"},
		}, policy.Statement{
			Action:   []string{"ec2:AssignIpv6Addresses", "ec2:CreateTags"},
			Resource: []string{"arn:" + partition + ":ec2:*:*:network-interface/*"},
		})
	}).(pulumi.StringOutput)}}
}
