package ekscluster_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/network"
)

type keyed = map[string]ekscluster.NodeGroup

const (
	givenRole = "arn:aws:iam::123456789012:role/platform/given"
	raid      = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  instance:\n    localStorage:\n      strategy: RAID0\n"
)

func withKeyed(groups keyed) edit {
	return func(args *ekscluster.Args) { args.NodeGroups = groups }
}

// inEKS describes a run's groups as EKS would, each under its key and "-1".
func inEKS(stack *ekskittest.Stack) map[string]map[string]any {
	groups := map[string]map[string]any{}
	for _, r := range stack.OfType("NodeGroup") {
		described := maps.Clone(r.Inputs)
		described["status"], described["scalingConfigs"] = "ACTIVE", []any{r.Input("scalingConfig")}
		described["launchTemplates"] = []any{map[string]any{"id": r.Text("launchTemplate.id"), "version": r.Text("launchTemplate.version"), "name": r.Name + "-1"}}
		groups[r.Text("nodeGroupNamePrefix")+"1"] = described
	}
	return groups
}

func updating(deployed *ekskittest.Stack, change edit) (*ekskittest.Stack, error) {
	return ekskittest.Try(withGroups(deployed, inEKS(deployed)), program(change))
}

func TestAGroupsMachines(t *testing.T) {
	options := ekskittest.Options{Invoke: answering("getSnapshot", map[string]any{"volumeSize": 100}, nil)}
	web := ekscluster.NodeGroup{
		Tags: pulumi.StringMap{"team": pulumi.String("web")}, Metadata: ekscluster.Metadata{HopLimit: 2, AllowV1: true}, DetailedMonitoring: true,
		UserData: pulumi.String("#!/bin/bash\nmount /dev/xvdc /data"), NodeConfig: pulumi.String("\ufeff" + strings.ReplaceAll(raid, "\n", "\r\n")),
		Disks: map[string]ekscluster.Disk{"/dev/xvda": {IOPS: 6000, ThroughputMiBps: 500}, "/dev/xvdc": {SnapshotID: pulumi.String("snap-1")}},
	}
	cached := ekscluster.NodeGroup{OS: ekscluster.Bottlerocket, DiskGiB: 100, Disks: map[string]ekscluster.Disk{"/dev/xvdb": {SnapshotID: pulumi.String("snap-1")}}}
	stack := ekskittest.Run(t, options, program(func(args *ekscluster.Args) {
		args.NodeGroups, args.Tags = keyed{"web": web, "cached": cached}, pulumi.StringMap{"team": pulumi.String("platform"), "env": pulumi.String("prod")}
	}))
	assert.Empty(t, stack.Warnings)
	template := stack.Get(t, "LaunchTemplate", "prod-nodes-web")
	for i, kind := range []string{"instance", "volume", "network-interface"} {
		tags := map[string]any{"Name": "prod-nodes-web", "team": "web", "env": "prod"}
		assert.Equal(t, map[string]any{"resourceType": kind, "tags": tags}, template.Input(fmt.Sprintf("tagSpecifications[%d]", i)))
	}
	assert.Equal(t, map[string]any{"team": "web", "env": "prod"}, stack.Get(t, "NodeGroup", "prod-nodes-web").Input("tags"))
	assert.Equal(t, map[string]any{"httpEndpoint": "enabled", "httpTokens": "optional", "httpPutResponseHopLimit": 2.0}, template.Input("metadataOptions"))
	assert.Equal(t, true, template.Input("monitoring.enabled"))
	assert.Subset(t, template.Input("blockDeviceMappings[0].ebs"), map[string]any{"volumeSize": 50.0, "iops": 6000.0, "throughput": 500.0})
	assert.Equal(t, map[string]any{
		"volumeType": "gp3", "snapshotId": "snap-1", "volumeSize": 100.0, "iops": 3000.0, "throughput": 125.0, "encrypted": "true", "deleteOnTermination": "true",
	}, template.Input("blockDeviceMappings[1].ebs"))
	userData, err := base64.StdEncoding.DecodeString(template.Text("userData"))
	require.NoError(t, err)
	assert.Contains(t, string(userData), "Content-Type: application/node.eks.aws\n\n"+raid)
	assert.Contains(t, string(userData), "\n\n#!/bin/bash\nmount /dev/xvdc /data\n")

	other := stack.Get(t, "LaunchTemplate", "prod-nodes-cached")
	assert.Subset(t, other.Input("blockDeviceMappings[1].ebs"), map[string]any{"volumeSize": 100.0, "snapshotId": "snap-1"})
	assert.Len(t, other.Input("tagSpecifications"), 2, "a group without Tags is launched as before")
	assert.Nil(t, other.Input("monitoring"))

	cached.DiskGiB = 99
	_, err = ekskittest.Try(options, program(group(cached)))
	assert.ErrorContains(t, err, "is snap-1, which has 100 GiB, but the disk has 99")
	_, err = ekskittest.Try(ekskittest.Options{Invoke: answering("getSnapshot", nil, errors.New("InvalidSnapshot.NotFound"))}, program(group(cached)))
	assert.ErrorContains(t, err, "is snap-1, which was not found")
	denied := ekskittest.Run(t, ekskittest.Options{Invoke: answering("getSnapshot", nil, errors.New("UnauthorizedOperation"))}, program(group(cached)))
	assert.Contains(t, strings.Join(denied.Warnings, ""), "ec2:DescribeSnapshots")
}

func TestFaultsOfAGroupsOwnSettings(t *testing.T) {
	disks := func(device string, disk ekscluster.Disk) ekscluster.NodeGroup {
		return ekscluster.NodeGroup{OS: ekscluster.Bottlerocket, Disks: map[string]ekscluster.Disk{device: disk}}
	}
	own := &ekscluster.LaunchTemplate{ID: pulumi.String("lt-1"), Version: pulumi.Int(1)}
	for want, g := range map[string]ekscluster.NodeGroup{
		"nodes may not be newer than the control plane":   {Version: "1.36"},
		"the group is new, and EKS creates one only with": {Version: "1.34"},
		"which decides its version":                       {Version: "1.35", Image: pulumi.String("ami-1")},
		`has no such key, only ["web"]`:                   {After: []string{"wep"}},
		`the groups ["web"] would wait for ever`:          {After: []string{"web"}},
		"HopLimit is 65":                                  {Metadata: ekscluster.Metadata{HopLimit: 65}},
		"is no device for a data disk":                    disks("data", ekscluster.Disk{GiB: 1}),
		"is the same device as /dev/xvdb":                 disks("/dev/sdb", ekscluster.Disk{GiB: 1}),
		"size the disk of images and pods with DiskGiB":   disks("/dev/xvdb", ekscluster.Disk{GiB: 80}),
		"is for the root disk":                            disks("/dev/xvda", ekscluster.Disk{SnapshotID: pulumi.String("snap-1")}),
		"GiB is 0":                                        disks("/dev/xvdc", ekscluster.Disk{}),
		"IOPS is 6000; use 3000 to 5000":                  disks("/dev/xvdc", ekscluster.Disk{GiB: 10, IOPS: 6000}),
		"ThroughputMiBps is 800; use 125 to 750":          disks("/dev/xvdc", ekscluster.Disk{GiB: 10, ThroughputMiBps: 800}),
		"A script goes in UserData":                       {NodeConfig: pulumi.String("#!/bin/bash")},
		"NodeConfig is not UTF-8":                         {NodeConfig: pulumi.String("\xff\xfea\x00")},
		"NodeConfig is for AL2023":                        {NodeConfig: pulumi.String(raid), OS: ekscluster.Bottlerocket},
		"NodeConfig has a NodeConfig with a misspelt key": {NodeConfig: pulumi.String(strings.Replace(raid, "strategy", "stratgy", 1))},
		"Policies needs a role that is made for this":     {Policies: pulumi.StringMap{"a": pulumi.String("ReadOnlyAccess")}},
		"the group has a role already":                    {OwnRole: true, RoleARN: pulumi.String(givenRole)},
		"only one of the account 123456789012":            {RoleARN: pulumi.String("arn:aws:iam::999999999999:role/nodes")},
		"m6i.large has no NVIDIA GPU":                     {GPU: true},
		"the group's size is fixed":                       {ScaleFromZero: &ekscluster.ScaleFromZero{}},
		"Taints[0] has no Value":                          {ScaleFromZero: &ekscluster.ScaleFromZero{}, MaxSize: 1, Taints: []ekscluster.Taint{{Key: "a"}}},
		"DiskGiB is a setting of the launch template":     {LaunchTemplate: own, DiskGiB: 80},
		"LaunchTemplate.Version is missing":               {LaunchTemplate: &ekscluster.LaunchTemplate{ID: own.ID}},
		"an adopted group keeps what it has":              {Adopt: true, DetailedMonitoring: true},
		"only an adopted group has a name":                {Name: "old"},
		"has no cluster":                                  {Adopt: true},
	} {
		stack, err := ekskittest.Try(ekskittest.Options{}, program(group(g)))
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType("NodeGroup"), want)
	}
}

func TestRolesAndOutputs(t *testing.T) {
	policy := func(name string) pulumi.StringMap { return pulumi.StringMap{"a": pulumi.String(name)} }
	options := ekskittest.Options{Outputs: func(r ekskittest.Resource) map[string]any {
		if r.Type != "aws:eks/nodeGroup:NodeGroup" {
			return nil
		}
		return map[string]any{"nodeGroupName": r.Name, "resources": []any{map[string]any{"autoscalingGroups": []any{map[string]any{"name": "eks-" + r.Name}}}}}
	}}
	stack := ekskittest.Run(t, options, func(ctx *pulumi.Context) error {
		vpc, err := network.New(ctx, "prod", &network.Args{Zones: []string{"eu-west-1a", "eu-west-1b"}})
		if err != nil {
			return err
		}
		c, err := ekscluster.New(ctx, "prod", &ekscluster.Args{
			Network: vpc, Name: "prod", Version: "1.35", Admins: []string{deployer}, Encryption: &ekscluster.Encryption{}, AutoMode: &ekscluster.AutoMode{},
			ClusterPolicies: policy("ForCluster"), NodePolicies: policy("ForNodes"),
			NodeGroups: keyed{"shared": {}, "own": {OwnRole: true, Policies: policy("ForOne")}, "given": {RoleARN: pulumi.String(givenRole)}},
		})
		if err != nil {
			return err
		}
		own := c.NodeGroups["own"]
		for key, value := range (pulumi.Map{
			"clusterRole": c.ClusterRoleName, "key": c.KeyARN, "logs": c.LogGroupName, "shared": c.NodeRoleName, "given": c.NodeGroups["given"].RoleName,
			"own": own.RoleName, "name": own.Name, "scaling": own.AutoScalingGroupName, "template": own.LaunchTemplateID,
		}) {
			ctx.Export(key, value)
		}
		return nil
	})
	roleID := func(name string) string { return stack.Get(t, "Role", name).ID }
	assert.Equal(t, map[string]any{
		"clusterRole": roleID("prod-cluster-role"), "key": stack.Get(t, "Key", "prod-secrets").Outputs["arn"], "logs": "/aws/eks/prod/cluster",
		"shared": roleID("prod-node-role"), "given": "given", "own": roleID("prod-nodes-own-role"),
		"name": "prod-nodes-own", "scaling": "eks-prod-nodes-own", "template": stack.Get(t, "LaunchTemplate", "prod-nodes-own").ID,
	}, stack.Exports)

	attached := map[string][]string{}
	for _, r := range stack.OfType("RolePolicyAttachment") {
		attached[r.Text("role")] = append(attached[r.Text("role")], strings.TrimPrefix(r.Text("policyArn"), "arn:aws:iam::aws:policy/"))
	}
	assert.Subset(t, attached[roleID("prod-cluster-role")], []string{"AmazonEKSClusterPolicy", "AmazonEKSComputePolicy", "ForCluster"})
	assert.ElementsMatch(t, append(attached[roleID("prod-node-role")], "ForOne"), attached[roleID("prod-nodes-own-role")])
	assert.Contains(t, attached[roleID("prod-node-role")], "ForNodes")
	assert.True(t, stack.DependsOn(stack.Get(t, "NodeGroup", "prod-nodes-own"), stack.Get(t, "RolePolicyAttachment", "prod-nodes-own-role-managed-ForOne")))
	assert.Equal(t, givenRole, stack.Get(t, "NodeGroup", "prod-nodes-given").Text("nodeRoleArn"))
}

func TestExistingRolesCannotSlipInOrOut(t *testing.T) {
	roles := func(cluster, nodes pulumi.StringInput) edit {
		return func(args *ekscluster.Args) { args.ClusterRoleARN, args.NodeRoleARN = cluster, nodes }
	}
	given := roles(pulumi.String(givenRole), pulumi.String(givenRole+"-nodes"))
	deployed := run(t, given)
	assert.Equal(t, givenRole, deployed.Get(t, clusterType, "prod-cluster").Text("roleArn"))
	assert.Equal(t, givenRole+"-nodes", deployed.Get(t, "NodeGroup", "prod-nodes-default").Text("nodeRoleArn"))
	assert.NotRegexp(t, "prod-(cluster|node)-role", strings.Join(deployed.URNs(), " "))
	_, err := updating(deployed, given)
	assert.NoError(t, err)
	_, err = updating(deployed, defaults)
	assert.ErrorContains(t, err, "ClusterRoleARN would not be "+givenRole+", which the cluster has, so the cluster would be replaced")
	assert.NotContains(t, err.Error(), "Roles.Path")

	made := run(t, defaults)
	arnOf := func(name string) pulumi.String {
		return pulumi.String(made.Get(t, "Role", name).Outputs["arn"].(string))
	}
	_, err = updating(made, given)
	assert.ErrorContains(t, err, "so the cluster would be replaced")
	_, err = updating(made, roles(arnOf("prod-cluster-role"), arnOf("prod-node-role")))
	assert.Regexp(t, `ClusterRoleARN is \S+, which was made for the cluster and would be deleted`, err)
	assert.Regexp(t, `NodeRoleARN is \S+, which was made for the cluster and would be deleted`, err)
	_, err = updating(made, roles(nil, pulumi.String(givenRole)))
	assert.NoError(t, err)
}

func TestAPinnedGroupStaysOneVersionBehind(t *testing.T) {
	at := func(version string, db ekscluster.NodeGroup) edit {
		return all(atVersion(version), withKeyed(keyed{"db": db, "web": {}}))
	}
	pinned := ekscluster.NodeGroup{Version: "1.34"}
	upgraded, err := updating(run(t, at("1.34", ekscluster.NodeGroup{})), at("1.35", pinned))
	require.NoError(t, err)
	assert.Equal(t, "1.34", upgraded.Get(t, "NodeGroup", "prod-nodes-db").Text("version"))
	assert.Equal(t, "1.35", upgraded.Get(t, "NodeGroup", "prod-nodes-web").Text("version"))

	for want, change := range map[string]edit{
		`NodeGroups["db"].Version keeps that group on 1.34`:                             at("1.36", pinned),
		`is "1.33" but the group runs 1.34`:                                             at("1.35", ekscluster.NodeGroup{Version: "1.33"}),
		`NodeGroups["db"] would be replaced, but its Version is "1.34"`:                 at("1.35", ekscluster.NodeGroup{Version: "1.34", OwnRole: true}),
		`NodeGroups["db"] would roll its nodes`:                                         at("1.35", ekscluster.NodeGroup{Version: "1.34", ReleaseVersion: "1.34.1-20260120"}),
		"roll back one minor version within 7 days of an upgrade: take the node groups": at("1.34", pinned),
	} {
		_, err := updating(upgraded, change)
		assert.ErrorContains(t, err, want)
	}
	for _, db := range []ekscluster.NodeGroup{{Version: "1.34", Size: 5, Labels: map[string]string{"a": "b"}}, {Version: "1.35", OwnRole: true}, {}} {
		_, err := updating(upgraded, at("1.35", db))
		assert.NoError(t, err)
	}
}

func TestGroupsWaitForTheirTurn(t *testing.T) {
	chain := withKeyed(keyed{"a": {After: []string{"b"}, MinSize: 1, MaxSize: 3}, "b": {After: []string{"c"}}, "c": {}, "free": {}})
	deployed := run(t, all(atVersion("1.34"), chain))
	nodes := func(key string) ekskittest.Resource { return deployed.Get(t, "NodeGroup", "prod-nodes-"+key) }
	assert.True(t, deployed.DependsOn(nodes("a"), nodes("b")))
	assert.True(t, deployed.DependsOn(nodes("b"), nodes("c")))
	assert.False(t, deployed.DependsOn(nodes("free"), nodes("c")))

	// The state says that c has been upgraded, but in EKS it has not.
	options := withGroups(deployed, inEKS(deployed))
	options.Outputs = func(r ekskittest.Resource) map[string]any {
		if r.Name == "prod-nodes-c" {
			return map[string]any{"nodeGroupName": "c-1"}
		}
		return nil
	}
	stack, err := ekskittest.Try(options, program(chain))
	assert.ErrorContains(t, err, `NodeGroups["c"] is not as the program says`)
	for _, r := range stack.OfType("NodeGroup") {
		assert.Contains(t, []string{"prod-nodes-c", "prod-nodes-free"}, r.Name)
	}
}

func TestAGPUGroupThatScalesFromZero(t *testing.T) {
	stack := run(t, withKeyed(keyed{"web": {}, "gpu": {
		GPU: true, InstanceTypes: []string{"g6.xlarge"}, MaxSize: 4, ScaleFromZero: &ekscluster.ScaleFromZero{Resources: map[string]string{"example.com/dongle": "2"}},
	}}))
	nodes := stack.Get(t, "NodeGroup", "prod-nodes-gpu")
	assert.Equal(t, "AL2023_x86_64_NVIDIA", nodes.Text("amiType"))
	assert.Equal(t, []any{map[string]any{"key": "nvidia.com/gpu", "value": "true", "effect": "NO_SCHEDULE"}}, nodes.Input("taints"))
	assert.Subset(t, nodes.Input("labels"), map[string]any{"nvidia.com/gpu.present": "true", "k8s.amazonaws.com/accelerator": "nvidia"})
	const hint = "k8s.io/cluster-autoscaler/node-template/resources/"
	assert.Equal(t, map[string]any{hint + "ephemeral-storage": "170Gi", hint + "example.com/dongle": "2"}, nodes.Input("tags"))
	assert.EqualValues(t, 200, stack.Get(t, "LaunchTemplate", "prod-nodes-gpu").Input("blockDeviceMappings[0].ebs.volumeSize"))

	plugin := stack.Get(t, "DaemonSet", "prod-device-plugin")
	const term = "spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0]"
	assert.Equal(t, plugin.Text(term+".values[0]"), nodes.Text(fmt.Sprintf("labels[%q]", plugin.Text(term+".key"))))
	assert.NotEmpty(t, plugin.Text(term+".values[0]"))

	rocket := run(t, withKeyed(keyed{"web": {}, "gpu": {GPU: true, InstanceTypes: []string{"g6.xlarge"}, OS: ekscluster.Bottlerocket}}))
	assert.Empty(t, rocket.OfType("DaemonSet"), "Bottlerocket has the plugin")
}

func TestAGroupWithATemplateOfTheUsersKeepsItsLiveSize(t *testing.T) {
	own := func(id string) ekscluster.NodeGroup {
		return ekscluster.NodeGroup{MinSize: 1, MaxSize: 9, LaunchTemplate: &ekscluster.LaunchTemplate{ID: pulumi.String(id), Version: pulumi.Int(3), HasImage: true}}
	}
	deployed := run(t, withKeyed(keyed{"web": own("lt-1"), "web-big": own("lt-1")}))
	nodes := deployed.Get(t, "NodeGroup", "prod-nodes-web")
	assert.Equal(t, map[string]any{"id": "lt-1", "version": "3"}, nodes.Input("launchTemplate"))
	assert.Equal(t, []any{"CUSTOM", nil}, []any{nodes.Input("amiType"), nodes.Input("version")})
	assert.Empty(t, deployed.OfType("LaunchTemplate"))

	running := inEKS(deployed)
	running["web-1"]["scalingConfigs"] = []any{map[string]any{"minSize": 1, "desiredSize": 4, "maxSize": 9}}
	running["web-big-1"]["scalingConfigs"] = []any{map[string]any{"minSize": 1, "desiredSize": 8, "maxSize": 9}}
	replaced := ekskittest.Run(t, withGroups(deployed, running), program(withKeyed(keyed{"web": own("lt-2"), "web-big": own("lt-1")})))
	assert.EqualValues(t, 4, replaced.Get(t, "NodeGroup", "prod-nodes-web").Input("scalingConfig.desiredSize"))
}
