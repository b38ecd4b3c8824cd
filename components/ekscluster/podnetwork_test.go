package ekscluster_test

import (
	"fmt"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/podsecuritygroup"
)

// podSite is a cluster on a dual-stack network with the set "pods".
type podSite struct {
	preview, publicNodes, withPolicy bool
	network                          *network.Args
}

func (s podSite) try(change edit) (*ekskittest.Stack, error) {
	answer := func(invoke ekskittest.Invoke) (map[string]any, error) {
		switch invoke.Token {
		case "aws:ec2/getSubnets:getSubnets":
			return map[string]any{}, nil
		case "aws:ec2/getInstanceType:getInstanceType":
			return map[string]any{"maximumNetworkInterfaces": 3, "maximumIpv4AddressesPerInterface": 10}, nil
		}
		return nil, nil
	}
	return ekskittest.Try(ekskittest.Options{Preview: s.preview, Invoke: answer}, func(ctx *pulumi.Context) error {
		if s.network == nil {
			s.network = &network.Args{
				Zones: []string{"eu-west-1a", "eu-west-1b"}, IPv6: true, PublicNodes: s.publicNodes,
				SubnetSets: map[string]network.SubnetSet{"pods": {SecondaryCIDRs: []string{"10.1.0.0/16"}}},
			}
		}
		vpc, err := network.New(ctx, "prod", s.network)
		if err != nil {
			return err
		}
		args := &ekscluster.Args{Network: vpc, Version: "1.35", Admins: []string{deployer}}
		change(args)
		cluster, err := ekscluster.New(ctx, "prod", args)
		if err != nil || !s.withPolicy {
			return err
		}
		_, err = podsecuritygroup.New(ctx, "db", &podsecuritygroup.Args{Cluster: cluster, Namespace: pulumi.String("shop"), AllPods: true, SecurityGroupIDs: list("sg-db")})
		return err
	})
}

func inPodSubnets(a *ekscluster.Args)  { a.PodNetwork.SubnetSet = "pods" }
func withPodGroups(a *ekscluster.Args) { a.PodNetwork.SecurityGroups = true }

func TestPodSubnetsAreInForceBeforeTheFirstNode(t *testing.T) {
	stack, err := podSite{}.try(inPodSubnets)
	require.NoError(t, err)
	assert.Empty(t, stack.Warnings)
	cni, nodes := stack.Get(t, "Addon", "prod-vpc-cni"), stack.Get(t, "NodeGroup", "prod-nodes-default")
	assert.JSONEq(t, fmt.Sprintf(`{"enableNetworkPolicy":"true",
		"env":{"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG":"true","ENI_CONFIG_LABEL_DEF":"topology.kubernetes.io/zone"},
		"eniConfig":{"create":true,"region":"eu-west-1","subnets":{"eu-west-1a":{"id":%q},"eu-west-1b":{"id":%q}}}}`,
		stack.Get(t, "Subnet", "prod-pods-eu-west-1a").ID, stack.Get(t, "Subnet", "prod-pods-eu-west-1b").ID), cni.Text("configurationValues"))
	assert.True(t, stack.DependsOn(nodes, cni))
	assert.True(t, stack.DependsOn(nodes, stack.Get(t, "RouteTableAssociation", "prod-pods-eu-west-1b")))
	assert.Equal(t, "pods", stack.Get(t, "LaunchTemplate", "prod-nodes-default").Text(`tagSpecifications[0].tags["ekskit:pod-subnets"]`), "so that a change rolls the nodes")
}

func TestPodGroupsBringTheirSettingsAndTheClustersRight(t *testing.T) {
	for configuration, want := range map[string]string{
		``: `"env":{"ENABLE_POD_ENI":"true","POD_SECURITY_GROUP_ENFORCING_MODE":"standard"}`,
		`"POD_SECURITY_GROUP_ENFORCING_MODE":"strict"`: `"env":{"ENABLE_POD_ENI":"true","POD_SECURITY_GROUP_ENFORCING_MODE":"strict"},"init":{"env":{"DISABLE_TCP_EARLY_DEMUX":"true"}}`,
	} {
		stack, err := podSite{withPolicy: true}.try(all(withPodGroups, cniEnv(configuration)))
		require.NoError(t, err)
		assert.JSONEq(t, `{"enableNetworkPolicy":"true",`+want+`}`, stack.Get(t, "Addon", "prod-vpc-cni").Text("configurationValues"))
		assert.Contains(t, fmt.Sprint(stack.OfType("RolePolicyAttachment")), "policy/AmazonEKSVPCResourceController")
	}
}

func TestAPodNetworkThatCannotWorkIsRefusedAtTheFirstPreview(t *testing.T) {
	in := func(pick func(*network.Network) pulumi.StringArrayOutput) edit {
		return func(a *ekscluster.Args) {
			group(ekscluster.NodeGroup{SubnetIDs: pick(a.Network.(*network.Network))})(a)
		}
	}
	inSet := in(func(n *network.Network) pulumi.StringArrayOutput { return n.SubnetSets["pods"].IDs })
	inPublic := in(func(n *network.Network) pulumi.StringArrayOutput { return n.PublicSubnetIDs })
	ipv6 := func(a *ekscluster.Args) { a.IPFamily = components.IPv6 }
	auto := func(a *ekscluster.Args) { a.AutoMode = &ekscluster.AutoMode{} }
	image := func(maxPods int) edit {
		return group(ekscluster.NodeGroup{Image: pulumi.String("ami-0123456789abcdef0"), Kubelet: ekscluster.Kubelet{MaxPods: maxPods}})
	}
	services := func(cidr string) edit { return func(a *ekscluster.Args) { a.ServiceCIDR = cidr } }
	types := func(names ...string) edit {
		return all(withPodGroups, group(ekscluster.NodeGroup{InstanceTypes: names}))
	}
	onlyInA := &network.Args{
		Existing:   &network.Existing{VpcID: pulumi.String("vpc-1"), PrivateSubnetIDs: list("subnet-a", "subnet-b")},
		SubnetSets: map[string]network.SubnetSet{"pods": {IDs: pulumi.StringMap{"eu-west-1a": pulumi.String("subnet-a")}}},
	}
	for want, c := range map[string]struct {
		site         podSite
		wrong, sound edit
	}{
		`no such set, but has "pods"`:                 {wrong: func(a *ekscluster.Args) { a.PodNetwork.SubnetSet = "pod" }, sound: inPodSubnets},
		"NoSubnetSet is set together":                 {wrong: all(inPodSubnets, func(a *ekscluster.Args) { a.PodNetwork.NoSubnetSet = true })},
		"NoSecurityGroups is set together":            {wrong: all(withPodGroups, func(a *ekscluster.Args) { a.PodNetwork.NoSecurityGroups = true })},
		"pods of an IPv6 cluster":                     {wrong: all(inPodSubnets, ipv6), sound: all(withPodGroups, ipv6)},
		"to a NodeClass as PodSubnetIDs":              {wrong: all(inPodSubnets, auto), sound: all(inPodSubnets, auto, group(ekscluster.NodeGroup{}))},
		"SecurityGroups is a setting of the VPC CNI":  {wrong: all(withPodGroups, auto)},
		"is set by PodNetwork.SubnetSet":              {wrong: all(inPodSubnets, cniEnv(`"ENI_CONFIG_LABEL_DEF":"x"`)), sound: all(inPodSubnets, cniEnv(`"WARM_IP_TARGET":2`))},
		"set it to 20":                                {wrong: all(inPodSubnets, image(0)), sound: all(inPodSubnets, image(20))},
		"set it to 11":                                {wrong: all(inPodSubnets, withPodGroups, image(0)), sound: all(inPodSubnets, image(0), func(a *ekscluster.Args) { a.PodNetwork.PrefixDelegation = true })},
		"overlaps the VPC's secondary range 10.1.0.0": {wrong: services("10.1.0.0/20"), sound: services("10.2.0.0/20")},
		"which has no IPv6 range":                     {wrong: all(inSet, ipv6), sound: inSet},
		"or set PublicNodes":                          {wrong: inPublic},
		"no subnet in eu-west-1b":                     {podSite{network: onlyInA}, all(inPodSubnets, group(ekscluster.NodeGroup{SubnetIDs: list("subnet-a")})), defaults},
		"set its PodNetwork.SecurityGroups":           {podSite{withPolicy: true}, defaults, cniEnv(`"ENABLE_POD_ENI":true`)},
		"has no node group whose type":                {podSite{withPolicy: true}, types("t3.large", "m4.large"), types("t3.large", "m5.large")},
	} {
		c.site.preview = true
		_, err := c.site.try(c.wrong)
		assert.ErrorContains(t, err, want)
		if c.sound != nil {
			_, err = c.site.try(c.sound)
			assert.NoError(t, err, want)
		}
	}
	for _, preview := range []bool{true, false} {
		_, err := podSite{preview: preview, publicNodes: true}.try(inPublic)
		assert.NoError(t, err)
	}
}
