package node_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
)

type tree = map[string]any

// input is what the kinds of compute have in common.
type input struct {
	ipv6, prefixes        bool
	types                 []string
	subnets               func(*network.Network) pulumi.StringArrayInput
	labels                map[string]string
	taints                []components.Taint
	os                    components.OS
	image, userData, root string
	disk                  int
	kubelet               components.Kubelet
}

// A kind gives an input to the cluster, or to Karpenter's pool and class.
type kind func(in input, subnets pulumi.StringArrayInput, cluster *ekscluster.Args) *karpenter.Args

func optional(text string) pulumi.StringInput {
	if text == "" {
		return nil
	}
	return pulumi.String(text)
}

var kinds = map[string]kind{
	"group": func(in input, subnets pulumi.StringArrayInput, cluster *ekscluster.Args) *karpenter.Args {
		cluster.NodeGroups = map[string]ekscluster.NodeGroup{"default": {}, "it": {
			InstanceTypes: in.types, SubnetIDs: subnets, Labels: in.labels, Taints: in.taints, OS: in.os, Image: optional(in.image),
			UserData: optional(in.userData), RootDevice: in.root, DiskGiB: in.disk, Kubelet: in.kubelet, DevicePlugin: ekscluster.OwnPlugin,
		}}
		return nil
	},
	"pool": func(in input, subnets pulumi.StringArrayInput, _ *ekscluster.Args) *karpenter.Args {
		class := karpenter.NodeClass{SubnetIDs: subnets, OS: in.os, UserData: optional(in.userData), RootDevice: in.root, DiskGiB: in.disk, Kubelet: in.kubelet}
		if in.image != "" {
			class.ImageIDs = pulumi.StringArray{pulumi.String(in.image)}
		} else if in.os == components.Bottlerocket {
			class.ImageAlias = "bottlerocket@v1.61.0"
		}
		return &karpenter.Args{
			NodeClasses: map[string]karpenter.NodeClass{"it": class},
			NodePools:   map[string]karpenter.NodePool{"it": {Class: "it", InstanceTypes: in.types, Labels: in.labels, Taints: in.taints, DevicePlugin: karpenter.OwnPlugin}},
		}
	},
	"profile": func(_ input, subnets pulumi.StringArrayInput, cluster *ekscluster.Args) *karpenter.Args {
		cluster.FargateProfiles = map[string]ekscluster.FargateProfile{"it": {Selectors: []components.FargateSelector{{Namespace: "*"}}, SubnetIDs: subnets}}
		return nil
	},
	"auto": func(_ input, subnets pulumi.StringArrayInput, cluster *ekscluster.Args) *karpenter.Args {
		cluster.AutoMode, cluster.ControlPlaneSubnetIDs = &ekscluster.AutoMode{}, subnets
		return nil
	},
}

func program(k kind, in input, then ...func(*pulumi.Context, components.Cluster) error) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		vpc, err := network.New(ctx, "prod", &network.Args{Zones: []string{"eu-west-1a", "eu-west-1b"}, IPv6: in.ipv6})
		if err != nil {
			return err
		}
		args := &ekscluster.Args{Network: vpc, Version: "1.35", Admins: []string{"arn:aws:iam::123456789012:role/deployer"}}
		if args.PodNetwork.PrefixDelegation = in.prefixes; in.ipv6 {
			args.IPFamily = components.IPv6
		}
		var subnets pulumi.StringArrayInput
		if in.subnets != nil {
			subnets = in.subnets(vpc)
		}
		pools := k(in, subnets, args)
		cluster, err := ekscluster.New(ctx, "prod", args)
		if err == nil && pools != nil {
			pools.Cluster = cluster
			_, err = karpenter.New(ctx, "k", pools)
		}
		for _, next := range then {
			if err == nil {
				err = next(ctx, cluster)
			}
		}
		return err
	}
}

var images = map[string]tree{
	"ami-x86":    {"architecture": "x86_64", "name": "amazon-eks-node-al2023-x86_64-standard-1.35-v20261112", "rootDeviceName": "/dev/xvda"},
	"ami-arm":    {"architecture": "arm64"},
	"ami-newer":  {"name": "amazon-eks-node-al2023-x86_64-standard-1.36-v20261112"},
	"ami-al2":    {"name": "amazon-eks-node-1.32-v20250807"},
	"ami-rocket": {"name": "bottlerocket-aws-k8s-1.35-x86_64-v1.61.0"},
	"ami-sda":    {"rootDeviceName": "/dev/sda1"},
	"ami-large":  {"rootDeviceName": "/dev/xvda", "blockDeviceMappings": []any{tree{"deviceName": "/dev/xvda", "ebs": tree{"volume_size": "80"}}}},
}

// region answers as one whose zones a and b have these types.
func region(offered map[string]string) func(ekskittest.Invoke) (tree, error) {
	return func(call ekskittest.Invoke) (tree, error) {
		switch call.Token {
		case "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings":
			var types, zones []any
			for name, letters := range offered {
				for _, letter := range letters {
					types, zones = append(types, name), append(zones, "eu-west-1"+string(letter))
				}
			}
			return tree{"instanceTypes": types, "locations": zones}, nil
		case "aws:ec2/getInstanceType:getInstanceType":
			return tree{"maximumNetworkInterfaces": 3, "maximumIpv4AddressesPerInterface": 10}, nil
		case "aws:ec2/getAmi:getAmi":
			return images[ekskittest.Resource{Inputs: call.Args}.Text("filters[0].values[0]")], nil
		}
		return nil, nil
	}
}

var usual = region(map[string]string{"m6i.large": "ab", "m7g.large": "ab", "m5.large": "ab", "m4.large": "ab", "g6.xlarge": "a"})

func zone(name string) func(*network.Network) pulumi.StringArrayInput {
	return func(n *network.Network) pulumi.StringArrayInput { return pulumi.StringArray{n.PrivateSubnets[name]} }
}

func nodeConfig(spec string) input {
	return input{userData: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: " + spec + "\n"}
}

func TestEveryKindOfComputeRefusesABadInputAndPassesItsNeighbour(t *testing.T) {
	const machines, all, rocket = "group pool", "group pool profile auto", components.Bottlerocket
	types := func(names ...string) []string { return names }
	label := func(key string) input { return input{labels: map[string]string{key: "x"}} }
	evicting := func(signals map[string]string) input {
		return input{os: rocket, kubelet: components.Kubelet{EvictionHard: signals}}
	}
	private := input{subnets: func(n *network.Network) pulumi.StringArrayInput { return n.PrivateSubnetIDs }}
	for name, c := range map[string]struct {
		kinds, refusal string
		bad, sound     input
	}{
		"Xen under IPv6":     {machines, "m4.large, which cannot hold", input{ipv6: true, types: types("m4.large")}, input{ipv6: true, types: types("m5.large")}},
		"Xen under prefixes": {machines, "m4.large, which cannot hold", input{prefixes: true, types: types("m5.large", "m4.large")}, input{types: types("m5.large", "m4.large")}},
		"no type":            {machines, "give a Linux instance type", input{types: types("large")}, input{types: types(" M5.large")}},
		"not in the region":  {machines, "offer", input{types: types("m7i.large")}, input{types: types("m7g.large")}},
		"not in the zone": {
			machines, "offer", input{types: types("g6.xlarge"), subnets: zone("eu-west-1b")}, input{types: types("g6.xlarge"), subnets: zone("eu-west-1a")},
		},
		"public subnets": {all, "a public subnet", input{subnets: func(n *network.Network) pulumi.StringArrayInput { return n.PublicSubnetIDs }}, private},
		"one public subnet": {all, "a public subnet", input{subnets: func(n *network.Network) pulumi.StringArrayInput {
			return pulumi.StringArray{n.PrivateSubnets["eu-west-1a"], n.PublicSubnetIDs.Index(pulumi.Int(1))}
		}}, private},
		"no subnet": {all, "give an ID such as subnet-", input{subnets: func(*network.Network) pulumi.StringArrayInput {
			return pulumi.ToStringArray([]string{"vpc-1", "vpc-2"})
		}}, private},

		"a role label":      {machines, "node-role.kubernetes.io/web", label("node-role.kubernetes.io/web"), label("example.com/web")},
		"a pool's label":    {machines, "karpenter.sh/nodepool", label("karpenter.sh/nodepool"), label("nodepool")},
		"a group's label":   {machines, "eks.amazonaws.com/nodegroup", label("eks.amazonaws.com/nodegroup"), label("nodegroup")},
		"the type's label":  {machines, "instance-type", label("node.kubernetes.io/instance-type"), label("node.kubernetes.io/lifecycle")},
		"a malformed label": {machines, `has the key "a b"`, label("a b"), label("a-b")},
		"a taint twice": {
			machines, "repeats the key", input{taints: []components.Taint{{Key: "a"}, {Key: "a"}}},
			input{taints: []components.Taint{{Key: "a"}, {Key: "a", Effect: components.NoExecute}}},
		},

		"a small disk":           {machines, "DiskGiB is 19", input{disk: 19}, input{disk: 20}},
		"a disk below the image": {machines, "whose disk has 80 GiB", input{image: "ami-large"}, input{image: "ami-large", disk: 80}},
		"another root":           {machines, "spare disk", input{image: "ami-sda"}, input{image: "ami-sda", root: "/dev/sda1"}},
		"another architecture":   {machines, "arm64", input{image: "ami-arm"}, input{image: "ami-arm", types: types("m7g.large")}},
		"a newer image":          {machines, "newer than the control plane", input{image: "ami-newer"}, input{image: "ami-x86"}},
		"Amazon Linux 2":         {machines, "joins by bootstrap.sh", input{image: "ami-al2"}, input{image: "ami-x86"}},
		"another OS":             {machines, "but OS is AL2023", input{image: "ami-rocket"}, input{image: "ami-rocket", os: rocket}},

		"one threshold": {
			machines, `lacks "nodefs.available"`, evicting(map[string]string{"memory.available": "5%"}),
			evicting(map[string]string{"memory.available": "5%", "nodefs.available": "0%"}),
		},
		"TOML on AL2023":           {machines, "TOML needs OS", input{userData: "[settings]\nmotd = 'a'"}, input{os: rocket, userData: "[settings]\nmotd = 'a'"}},
		"a script on Bottlerocket": {machines, "is not valid TOML", input{os: rocket, userData: "#!/bin/sh\necho a"}, input{userData: "#!/bin/sh\necho a"}},
		"bootstrap.sh":             {machines, "which AL2023 does not have", input{userData: "#!/bin/sh\n/etc/eks/bootstrap.sh a"}, input{userData: "#!/bin/sh\ntrue"}},
		"a misplaced setting":      {machines, "move it under spec.kubelet.config", nodeConfig("{kubelet: {maxPods: 20}}"), nodeConfig("{kubelet: {config: {maxPods: 20}}}")},
		"a misspelt setting":       {machines, "write spec.kubelet", nodeConfig("{kublet: {}}"), nodeConfig("{somethingNewer: {}}")},
		"an unknown strategy": {
			machines, "use RAID0", nodeConfig("{instance: {localStorage: {strategy: raid0}}}"), nodeConfig("{instance: {localStorage: {strategy: RAID0}}}"),
		},
		"names by ID": {machines, "access entry", nodeConfig("{featureGates: {InstanceIdNodeName: true}}"), nodeConfig("{featureGates: {FastImagePull: true}}")},
		"a role in a flag": {
			machines, "label that it may not set", nodeConfig("{kubelet: {flags: ['--node-labels=a=b,node-role.kubernetes.io/web=']}}"),
			nodeConfig("{kubelet: {flags: ['--node-labels=a=b']}}"),
		},
		"a role in TOML": {
			machines, "label that it may not set", input{os: rocket, userData: "[settings.kubernetes.node-labels]\n'node-role.kubernetes.io/web' = 'a'"},
			input{os: rocket, userData: "[settings.kubernetes.node-labels]\nweb = 'a'"},
		},
		// A node group wraps these in MIME itself.
		"a bare cloud-config": {"pool", "take it for a NodeConfig", input{userData: "#cloud-config\nruncmd: [date]"}, input{userData: "#!/bin/sh\ndate"}},
		"a late first line":   {"pool", "starts with a blank", input{userData: "\n#!/bin/sh\ndate"}, input{userData: "#!/bin/sh\ndate\n"}},
	} {
		for k := range strings.FieldsSeq(c.kinds) {
			for _, preview := range []bool{true, false} {
				t.Run(fmt.Sprint(name, "/", k, "/preview=", preview), func(t *testing.T) {
					options := ekskittest.Options{Preview: preview, Invoke: usual}
					_, err := ekskittest.Try(options, program(kinds[k], c.bad))
					assert.ErrorContains(t, err, c.refusal)
					assert.Empty(t, ekskittest.Run(t, options, program(kinds[k], c.sound)).Warnings)
				})
			}
		}
	}
}

func TestTheDefaultTypeIsRefusedWhereItIsNotOffered(t *testing.T) {
	_, err := ekskittest.Try(ekskittest.Options{Preview: true, Invoke: region(map[string]string{"m7i.large": "ab"})}, program(kinds["group"], input{}))
	assert.ErrorContains(t, err, `InstanceTypes is omitted, and so has m6i.large, which eu-west-1 does not offer, but has "m7i.large"`)
}

func TestAnExistingPublicSubnetMustAssignAddresses(t *testing.T) {
	for _, assigns := range []bool{true, false} {
		options := ekskittest.Options{Invoke: func(call ekskittest.Invoke) (tree, error) {
			if call.Token != "aws:ec2/getSubnet:getSubnet" || call.Args["id"] != "subnet-open" {
				return nil, nil
			}
			return tree{"mapPublicIpOnLaunch": assigns}, nil
		}}
		for _, k := range []string{"group", "pool"} {
			open := pulumi.ToStringArray([]string{"subnet-open"})
			_, err := ekskittest.Try(options, program(kinds[k], input{subnets: func(n *network.Network) pulumi.StringArrayInput {
				n.PublicSubnetIDs = open.ToStringArrayOutput()
				return open
			}}))
			assert.Equal(t, !assigns, strings.Contains(fmt.Sprint(err), "has subnet-open, a public subnet that assigns no"), "%s: %v", k, err)
			assert.Equal(t, assigns, err == nil, "%s: %v", k, err)
		}
	}
}

func TestADeniedLookUpIsMadeOnceAndSaidOnce(t *testing.T) {
	calls := 0
	stack := ekskittest.Run(t, ekskittest.Options{Invoke: func(call ekskittest.Invoke) (tree, error) {
		if strings.HasSuffix(call.Token, ":getInstanceTypeOfferings") {
			calls++
			return nil, errors.New("UnauthorizedOperation")
		}
		return nil, nil
	}}, program(func(in input, subnets pulumi.StringArrayInput, cluster *ekscluster.Args) *karpenter.Args {
		kinds["group"](in, subnets, cluster)
		return kinds["pool"](in, subnets, cluster)
	}, input{types: []string{"m7i.large"}}))
	assert.Equal(t, 1, calls)
	require.Len(t, stack.Warnings, 1)
	assert.Contains(t, stack.Warnings[0], "allow the caller ec2:DescribeInstanceTypeOfferings")
}

func TestMorePodsThanAddressesIsWarnedOf(t *testing.T) {
	for _, k := range []string{"group", "pool"} {
		warnings := func(maxPods int, prefixes bool) []string {
			in := input{types: []string{"m6i.large"}, prefixes: prefixes, kubelet: components.Kubelet{MaxPods: maxPods}}
			return ekskittest.Run(t, ekskittest.Options{Invoke: usual}, program(kinds[k], in)).Warnings
		}
		assert.Contains(t, strings.Join(warnings(30, false), "\n"), "MaxPods is 30, but one m6i.large has addresses for 29 pods", k)
		assert.Empty(t, warnings(29, false), k)
		assert.Empty(t, warnings(110, true), k)
	}
}

func TestClusterAutoscalerNeedsAGroupToScale(t *testing.T) {
	try := func(group ekscluster.NodeGroup, values pulumi.Map) error {
		_, err := ekskittest.Try(ekskittest.Options{Preview: true}, program(func(_ input, _ pulumi.StringArrayInput, cluster *ekscluster.Args) *karpenter.Args {
			cluster.NodeGroups = map[string]ekscluster.NodeGroup{"default": {}, "it": group}
			return nil
		}, input{}, func(ctx *pulumi.Context, cluster components.Cluster) error {
			_, err := helmaddon.NewClusterAutoscaler(ctx, "scaler", &helmaddon.ClusterAutoscalerArgs{Cluster: cluster, Values: values})
			return err
		}))
		return err
	}
	assert.ErrorContains(t, try(ekscluster.NodeGroup{Size: 5}, nil), "there is nothing to scale")
	assert.ErrorContains(t, try(ekscluster.NodeGroup{MinSize: 5, MaxSize: 5}, nil), "there is nothing to scale")
	assert.NoError(t, try(ekscluster.NodeGroup{MaxSize: 5}, nil))
	assert.NoError(t, try(ekscluster.NodeGroup{MaxSize: 5, Parked: true}, nil))
	assert.NoError(t, try(ekscluster.NodeGroup{}, pulumi.Map{"autoscalingGroups": pulumi.Array{pulumi.Map{"name": pulumi.String("own")}}}))
}
