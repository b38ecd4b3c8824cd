package karpenter_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/karpenter"
)

const (
	theirRole  = "arn:aws:iam::123456789012:role/nodes/theirs"
	nodeConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {config: {imageGCHighThresholdPercent: 70}}}\n"
)

func TestAClassTakesWhatANodeGroupDoes(t *testing.T) {
	const key = "arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	stack := deploy(t, karpenter.Args{NodeClasses: classes{
		"default": {
			Metadata: karpenter.Metadata{HopLimit: 2, AllowV1: true}, DetailedMonitoring: true, UserData: text("#!/bin/bash\necho 'note: ready'\n"), NodeConfig: text(nodeConfig),
			Disks: map[string]karpenter.Disk{"/dev/xvdf": {SnapshotID: text("snap-1"), IOPS: 4000, ThroughputMiBps: 500, KMSKeyARN: text(key)}},
		},
		"cached": {ImageAlias: "bottlerocket@v1.61.0", DiskGiB: 300, Disks: map[string]karpenter.Disk{"/dev/xvdb": {SnapshotID: text("snap-2")}}},
	}})
	class, cached := stack.Get(t, "EC2NodeClass", "k-class-default"), stack.Get(t, "EC2NodeClass", "k-class-cached")
	assert.Equal(t, []any{"optional", 2.0, true},
		[]any{class.Input("spec.metadataOptions.httpTokens"), class.Input("spec.metadataOptions.httpPutResponseHopLimit"), class.Input("spec.detailedMonitoring")})
	assert.Equal(t, tree{"deviceName": "/dev/xvdf", "ebs": tree{
		"volumeType": "gp3", "encrypted": true, "deleteOnTermination": true, "snapshotID": "snap-1", "iops": 4000.0, "throughput": 500.0, "kmsKeyID": key,
	}}, class.Input("spec.blockDeviceMappings[1]"))
	assert.Equal(t, []string{"4Gi", "300Gi", "snap-2"},
		[]string{cached.Text("spec.blockDeviceMappings[0].ebs.volumeSize"), cached.Text("spec.blockDeviceMappings[1].ebs.volumeSize"), cached.Text("spec.blockDeviceMappings[1].ebs.snapshotID")})
	assert.Contains(t, stack.Get(t, "RolePolicy", "k-classes-policy").Text("policy"), key)
	archive := class.Text("spec.userData")
	assert.True(t, strings.HasPrefix(archive, "MIME-Version:"), archive)
	assert.Contains(t, archive, "application/node.eks.aws\n\n"+nodeConfig)
	assert.Contains(t, archive, "\n\n#!/bin/bash\necho 'note: ready'\n")

	for refusal, bad := range map[string]karpenter.NodeClass{
		"Karpenter would pass that on undecoded":    {NodeConfig: text(nodeConfig), UserData: text("#!/bin/bash\necho né\n")},
		"NodeConfig has a NodeConfig with a misspe": {NodeConfig: text(strings.Replace(nodeConfig, "kubelet", "kublet", 1))},
		"NodeConfig is for AL2023":                  {NodeConfig: text(nodeConfig), ImageAlias: "bottlerocket@v1.61.0"},
		"Policies is for a role of the class's own": {Policies: pulumi.StringMap{"a": text("A")}},
		"RoleARN is set beside OwnRole":             {OwnRole: true, RoleARN: text(theirRole)},
		"HasAccessEntry is about RoleARN":           {HasAccessEntry: true},
	} {
		_, err := ekskittest.Try(ekskittest.Options{}, program(karpenter.Args{NodeClasses: classes{"default": bad}}))
		assert.ErrorContains(t, err, refusal)
	}
}

func TestEveryClassRoleCanBePassedAndCanJoin(t *testing.T) {
	var outputs map[string]karpenter.NodeClassOutputs
	stack := ekskittest.Run(t, ekskittest.Options{}, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		k, err := karpenter.New(ctx, "k", &karpenter.Args{Cluster: cluster, NodePolicies: pulumi.StringMap{"a": text("ForAll")}, NodeClasses: classes{
			"default": {}, "own": {OwnRole: true, Policies: pulumi.StringMap{"a": text("ForOne")}}, "admitted": {RoleARN: text(theirRole + "-too"), HasAccessEntry: true},
		}})
		require.NoError(t, err)
		more, err := karpenter.NewPools(ctx, "more", &karpenter.PoolsArgs{Karpenter: k, NodeClasses: classes{"theirs": {RoleARN: text(theirRole)}}, NodePools: pools{"p": {Class: "theirs"}}})
		require.NoError(t, err)
		outputs = k.NodeClasses
		ctx.Export("role", more.NodeClasses["theirs"].RoleName)
		return nil
	}))
	assert.Len(t, outputs, 3)
	own, theirs := stack.Get(t, "Role", "k-class-own-role"), stack.Get(t, "EC2NodeClass", "more-class-theirs")
	attached := map[any][]string{}
	for _, attachment := range stack.OfType("RolePolicyAttachment") {
		attached[attachment.Input("role")] = append(attached[attachment.Input("role")], filepath.Base(attachment.Text("policyArn")))
	}
	assert.Subset(t, attached[own.Outputs["name"]], []string{"ForAll", "ForOne", "AmazonEKSWorkerNodePolicy"})
	assert.NotContains(t, attached[stack.Get(t, "Role", "k-node-role").Outputs["name"]], "ForOne")
	assert.Equal(t, stack.Get(t, "InstanceProfile", "k-class-own-profile").Outputs["name"], stack.Get(t, "EC2NodeClass", "k-class-own").Text("spec.instanceProfile"))
	assert.Equal(t, "theirs", stack.Get(t, "InstanceProfile", "k-class-theirs-profile").Text("role"))
	assert.Contains(t, stack.Get(t, "RolePolicy", "k-policy").Text("policy"), own.Outputs["arn"])

	passing, entry := stack.Get(t, "RolePolicy", "more-classes-policy"), stack.Get(t, "AccessEntry", "k-class-theirs-access")
	assert.Contains(t, passing.Text("policy"), `"`+theirRole+`"`)
	assert.Equal(t, []string{theirRole, "EC2_LINUX"}, []string{entry.Text("principalArn"), entry.Text("type")})
	assert.True(t, stack.DependsOn(theirs, passing) && stack.DependsOn(theirs, entry))
	assert.Equal(t, []bool{true, false}, []bool{entry.RetainOnDelete, stack.Get(t, "AccessEntry", "k-class-own-access").RetainOnDelete})
	assert.True(t, stack.DependsOn(stack.Get(t, "Stash", "k-class-theirs-first-role"), entry) && stack.DependsOn(stack.Get(t, "Stash", "more-deployed"), entry), "a failed first try can be corrected")
	assert.Len(t, stack.OfType("AccessEntry"), 3, "none for the role that has one")
	expectRefusal(t, program(karpenter.Args{NodeClasses: classes{"a": {RoleARN: text(theirRole)}, "default": {RoleARN: text(theirRole)}}}),
		`NodeClasses["default"].RoleARN is that of NodeClasses["a"] too`)
}

func TestRunningNodesDoNotLoseTheirRole(t *testing.T) {
	type c = karpenter.NodeClass
	then := func(before, after c) (*ekskittest.Stack, error) {
		first := deploy(t, karpenter.Args{NodeClasses: classes{"default": before}})
		return ekskittest.Try(ekskittest.Options{Previous: first}, program(karpenter.Args{NodeClasses: classes{"default": after}}))
	}
	own, theirs := c{OwnRole: true}, c{RoleARN: text(theirRole)}
	for refusal, edit := range map[string][2]c{
		"had a role of its own in the last update":          {own, {}},
		"had an existing role in the last update":           {theirs, {}},
		"is deployed with another role (its own)":           {own, theirs},
		"is deployed with another role (" + theirRole + ")": {theirs, {RoleARN: text(theirRole + "2")}},
	} {
		stack, err := then(edit[0], edit[1])
		assert.ErrorContains(t, err, refusal)
		assert.Empty(t, stack.OfType("EC2NodeClass"), refusal)
		for _, profile := range stack.OfType("InstanceProfile") {
			assert.NotEqual(t, "theirs2", profile.Text("role"))
		}
	}
	for _, edit := range [][2]c{{{}, own}, {{}, theirs}, {theirs, theirs}, {theirs, {RoleARN: text(theirRole), HasAccessEntry: true}}, {own, {OwnRole: true, Policies: pulumi.StringMap{"a": text("A")}}}} {
		_, err := then(edit[0], edit[1])
		assert.NoError(t, err)
	}
}

func TestKarpenterAllowsForThePodNetwork(t *testing.T) {
	plain, apart := deploy(t, karpenter.Args{}), deploy(t, karpenter.Args{}, func(c *components.ClusterInfo) { c.PodNetwork.SubnetSet = "pods" })
	assert.Nil(t, plain.Get(t, "Release", "k-release").Input("values.settings.reservedENIs"))
	assert.Equal(t, "1", apart.Get(t, "Release", "k-release").Input("values.settings.reservedENIs"))
	assert.Nil(t, plain.Get(t, "EC2NodeClass", "k-class-default").Input("spec.tags"))
	assert.NotEmpty(t, apart.Get(t, "EC2NodeClass", "k-class-default").Input("spec.tags"), "so that the running nodes are replaced")
}

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestANewerKarpenterRunsOnWhatItsUserBrings(t *testing.T) {
	const policy = `{"Version": "2012-10-17", "Statement": {"Effect": "Allow", "Action": "ec2:OfTheFuture", "Resource": "*"}}`
	crds := saved(t, "kind: CustomResourceDefinition\nmetadata: {name: ec2nodeclasses.karpenter.k8s.aws}\nspec: {group: karpenter.k8s.aws}\n")
	queues := ekskittest.Options{Invoke: func(call ekskittest.Invoke) (tree, error) {
		if call.Token != "aws:sqs/getQueue:getQueue" {
			return nil, nil
		} else if call.Args["name"] != "theirs" {
			return nil, errors.New("reading SQS Queue URL: couldn't find resource")
		}
		return tree{"name": "theirs"}, nil
	}}
	for queue, refusal := range map[string]string{"thiers": "which does not exist", "k-20270101034218000000000001": "the queue that the component has made"} {
		_, err := ekskittest.Try(queues, program(karpenter.Args{InterruptionQueue: text(queue)}))
		assert.ErrorContains(t, err, refusal)
	}
	stack := ekskittest.Run(t, queues, program(karpenter.Args{
		Version: "1.20.0", ControllerPolicy: text(policy), CRDSource: crds, InterruptionQueue: text("theirs"),
		ValuesFiles: []components.ValuesFile{{Path: saved(t, "replicas: 3")}}, NodePools: pools{"p": pool(karpenter.NodePool{}, "of-the-future Exists")},
	}))
	release, granted := stack.Get(t, "Release", "k-release"), stack.Get(t, "RolePolicy", "k-policy").Text("policy")
	for _, part := range []any{"ec2:OfTheFuture", ":123456789012:theirs", stack.Get(t, "Role", "k-node-role").Outputs["arn"]} {
		assert.Contains(t, granted, part)
	}
	assert.NotContains(t, granted, "RunInstances")
	assert.Equal(t, []any{true, 3.0, "theirs"}, []any{release.Input("skipCrds"), release.Input("values.replicas"), release.Input("values.settings.interruptionQueue")})
	assert.True(t, stack.DependsOn(release, stack.Get(t, "CustomResourceDefinitionPatch", "k-crd-ec2nodeclasses.karpenter.k8s.aws")))
	assert.Len(t, stack.OfType("Release"), 1)
	assert.Empty(t, append(stack.OfType("Queue"), stack.OfType("EventRule")...))
	assert.Empty(t, stack.Warnings)

	expectRefusal(t, program(karpenter.Args{
		ControllerPolicy: text(strings.Replace(policy, "*", "arn:${AWS::Partition}:ec2:*", 1)), CRDSource: t.TempDir(), InterruptionQueue: text("arn:aws:sqs:us-west-2:123456789012:q"),
		ValuesFiles: []components.ValuesFile{{Path: saved(t, "settings: {clusterName: other}")}},
	}), "ControllerPolicy has placeholders", "CRDSource is", "InterruptionQueue is", `ValuesFiles[0]["settings"]["clusterName"]`)
}

func TestAdoptingAddsNoPoolAndNoDefault(t *testing.T) {
	expectRefusal(t, program(karpenter.Args{Adopt: true}), "Identity is missing", "NodePools is empty")
	stack := ekskittest.Run(t, ekskittest.Options{}, onCluster(func(ctx *pulumi.Context, cluster components.Cluster) error {
		role, err := irsarole.New(ctx, "running", &irsarole.Args{Cluster: cluster, Namespace: "karpenter", ServiceAccount: "karpenter", SkipServiceAccount: true})
		require.NoError(t, err)
		_, err = karpenter.New(ctx, "k", &karpenter.Args{Cluster: cluster, Adopt: true, ReleaseName: "theirs", Identity: role, SkipPools: true})
		return err
	}))
	release := stack.Get(t, "Release", "k-release")
	assert.Equal(t, []string{"karpenter", "theirs"}, []string{release.Text("namespace"), release.Text("name")})
	assert.Nil(t, release.Input("values.controller.resources"))
	assert.Empty(t, stack.OfType("NodePool"))
}
