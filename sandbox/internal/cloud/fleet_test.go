package cloud_test

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/plane"
)

const (
	nodeadmUserData = `MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="//"

--//
Content-Type: text/x-shellscript

#!/bin/sh
--//
Content-Type: application/node.eks.aws

kind: NodeConfig
spec:
  cluster: {name: demo, apiServerEndpoint: %q}
  kubelet:
    flags: ['--node-labels="team=shop,empty="']
    config: {maxPods: 20, registerWithTaints: [{key: batch, value: "yes", effect: NoSchedule}]}
--//--
`
	bottlerocketUserData = `[settings.kubernetes]
cluster-name = "demo"
api-server = %q
max-pods = 20
node-labels = {team = "shop"}
node-taints = {batch = ["yes:NoSchedule"]}
`
)

// nodeProfile makes the instance profile "node", and returns its role.
func (w *world) nodeProfile() *string {
	name, role := aws.String("node"), w.serviceRole("ec2")
	must(w.iam.CreateInstanceProfile(w.ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: name}))
	must(w.iam.AddRoleToInstanceProfile(w.ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: name, RoleName: aws.String("ec2")}))
	return role
}

func tagged(owner string, kinds ...types.ResourceType) (specifications []types.TagSpecification) {
	for _, kind := range kinds {
		specifications = append(specifications, types.TagSpecification{ResourceType: kind, Tags: []types.Tag{{Key: aws.String("owner"), Value: &owner}}})
	}
	return specifications
}

func templateInput(name, owner, userData string, groups ...string) *ec2.CreateLaunchTemplateInput {
	return &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, TagSpecifications: tagged(owner, "launch-template"),
		LaunchTemplateData: &types.RequestLaunchTemplateData{
			ImageId: aws.String("ami-1"), SecurityGroupIds: groups, UserData: aws.String(base64.StdEncoding.EncodeToString([]byte(userData))),
			IamInstanceProfile: &types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: aws.String("node")},
			TagSpecifications:  []types.LaunchTemplateTagSpecificationRequest{{ResourceType: "network-interface", Tags: tagged(owner, "")[0].Tags}},
		},
	}
}

func fleetInput(template, owner, subnet string) *ec2.CreateFleetInput {
	return &ec2.CreateFleetInput{
		Type: "instant", TagSpecifications: tagged(owner, "fleet", "instance", "volume"),
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{TotalTargetCapacity: aws.Int32(1), DefaultTargetCapacityType: "on-demand"},
		LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &template, Version: aws.String("$Latest")},
			Overrides:                   []types.FleetLaunchTemplateOverridesRequest{{InstanceType: "m5.xlarge", SubnetId: &subnet}, {InstanceType: "m5.large", SubnetId: &subnet}},
		}},
	}
}

func TestAFleetsInstanceJoinsAsItsUserDataSays(t *testing.T) {
	w := newWorld(t, "eu-west-1")
	cluster, role := w.cluster(), w.nodeProfile()
	group, templates := *cluster.ResourcesVpcConfig.ClusterSecurityGroupId, 0
	launch := func(userData, endpoint string) []string {
		templates++
		name := fmt.Sprint("nodes-", templates)
		must(w.ec2.CreateLaunchTemplate(w.ctx, templateInput(name, "test", fmt.Sprintf(userData, endpoint), group)))
		return must(w.ec2.CreateFleet(w.ctx, fleetInput(name, "test", cluster.ResourcesVpcConfig.SubnetIds[0]))).Instances[0].InstanceIds
	}
	launch(nodeadmUserData, *cluster.Endpoint)
	assert.Empty(t, w.plane.joined, "its role has no access entry")
	assert.Equal(t, []string{group}, w.inventory().Instances[0].SecurityGroupIDs)

	must(w.eks.CreateAccessEntry(w.ctx, &eks.CreateAccessEntryInput{ClusterName: clusterName, PrincipalArn: role, Type: aws.String("EC2_LINUX")}))
	launch(nodeadmUserData, "https://elsewhere.invalid")
	assert.Empty(t, w.plane.joined, "it has another endpoint")

	for _, userData := range []string{nodeadmUserData, bottlerocketUserData} {
		ids := launch(userData, *cluster.Endpoint)
		require.Len(t, w.plane.joined, 1)
		node := w.plane.joined[0]
		assert.Equal(t, plane.Capacity{CPUs: 2, MemoryMiB: 8192, Pods: 20}, node.Capacity)
		assert.Equal(t, []plane.Taint{{Key: "batch", Value: "yes", Effect: "NoSchedule"}}, node.Taints)
		assert.Subset(t, node.Labels, map[string]string{"team": "shop", "node.kubernetes.io/instance-type": "m5.large"})
		assert.NotContains(t, node.Labels, "eks.amazonaws.com/nodegroup")
		must(w.ec2.TerminateInstances(w.ctx, &ec2.TerminateInstancesInput{InstanceIds: ids}))
		assert.Empty(t, w.plane.joined)
	}
}

func TestTagsAndRolesOfLaunchesAreEnforced(t *testing.T) {
	w := newWorld(t, "eu-west-1")
	pod, role := ec2.NewFromConfig(w.asPod()), w.nodeProfile()
	_, subnets := w.network("a")
	const launches = `{"Effect":"Allow","Action":"ec2:*","Resource":["arn:aws:ec2:*::image/*","arn:aws:ec2:*:*:subnet/*"]},
		{"Effect":"Allow","Action":"ec2:*","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/owner":"pod"}}},
		{"Effect":"Allow","Action":["ec2:Create*","ec2:RunInstances"],"Resource":"*","Condition":{"StringEquals":{"aws:RequestTag/owner":"pod"}}}`
	w.grant("pod", launches)
	assert.Contains(t, refusal(pod.CreateLaunchTemplate(w.ctx, templateInput("other", "other", "-"))), "Unauthorized")
	own := must(pod.CreateLaunchTemplate(w.ctx, templateInput("own", "pod", "-"))).LaunchTemplate
	other := must(w.ec2.CreateLaunchTemplate(w.ctx, templateInput("other", "other", "-"))).LaunchTemplate
	assert.Contains(t, refusal(pod.CreateFleet(w.ctx, fleetInput("own", "pod", subnets[0]))), "iam:PassRole on resource: "+*role)

	w.grant("pod", launches+`,{"Effect":"Allow","Action":"iam:PassRole","Resource":"`+*role+`"}`)
	assert.Contains(t, refusal(pod.CreateFleet(w.ctx, fleetInput("other", "pod", subnets[0]))), *other.LaunchTemplateId)
	assert.Contains(t, refusal(pod.CreateFleet(w.ctx, fleetInput("own", "other", subnets[0]))), "instance/*")
	terminate := func(launched *ec2.CreateFleetOutput) string {
		return refusal(pod.TerminateInstances(w.ctx, &ec2.TerminateInstancesInput{InstanceIds: launched.Instances[0].InstanceIds}))
	}
	assert.Empty(t, terminate(must(pod.CreateFleet(w.ctx, fleetInput("own", "pod", subnets[0])))))
	assert.Contains(t, terminate(must(w.ec2.CreateFleet(w.ctx, fleetInput("own", "other", subnets[0])))), "Unauthorized")
	assert.Contains(t, refusal(pod.DeleteLaunchTemplate(w.ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: other.LaunchTemplateId})), "Unauthorized")
	assert.Empty(t, refusal(pod.DeleteLaunchTemplate(w.ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: own.LaunchTemplateName})))
}

// The poll holds up no other call, or the warning would come after it.
func TestASpotWarningReachesAQueueThatIsBeingPolled(t *testing.T) {
	w := newWorld(t, "eu-west-1")
	type fields = map[string]any
	var queue struct{ QueueURL string }
	require.NoError(t, w.cloud.JSON(w.ctx, w.Scope, "sqs", "CreateQueue", fields{"QueueName": "events"}, &queue))
	require.NoError(t, w.cloud.JSON(w.ctx, w.Scope, "events", "PutRule", fields{"Name": "ec2", "EventPattern": `{"source":["aws.ec2"]}`}, nil))
	require.NoError(t, w.cloud.JSON(w.ctx, w.Scope, "events", "PutTargets", fields{"Rule": "ec2", "Targets": []fields{{"Id": "queue", "Arn": w.ARN("sqs", "events")}}}, nil))
	id := *must(w.ec2.RunInstances(w.ctx, &ec2.RunInstancesInput{ImageId: aws.String("ami-1"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1)})).Instances[0].InstanceId
	require.ErrorContains(t, w.cloud.WarnOfSpotInterruption(w.ctx, w.Scope, "i-0123456789abcdef0"), "does not exist")

	var received struct{ Messages []struct{ Body string } }
	polled := make(chan error, 1)
	go func() {
		polled <- w.cloud.JSON(w.ctx, w.Scope, "sqs", "ReceiveMessage", fields{"QueueUrl": queue.QueueURL, "WaitTimeSeconds": 20}, &received)
	}()
	time.Sleep(time.Second)
	require.NoError(t, w.cloud.WarnOfSpotInterruption(w.ctx, w.Scope, id))
	require.NoError(t, <-polled)
	require.Len(t, received.Messages, 1)
	assert.Contains(t, received.Messages[0].Body, `"instance-id": "`+id+`"`)
}
