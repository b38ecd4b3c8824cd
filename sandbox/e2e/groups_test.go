package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox"
)

func TestAPinnedGroupOutlastsAnUpgrade(t *testing.T) {
	onlyWithAll(t)
	w, ctx := newWorld(t), t.Context()
	machines, clusters := ec2.NewFromConfig(w.AWSConfig()), eks.NewFromConfig(w.AWSConfig())
	volume := must(machines.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: aws.String(w.Region() + "a"), Size: aws.Int32(10)}))
	snapshot := *must(machines.CreateSnapshot(ctx, &ec2.CreateSnapshotInput{VolumeId: volume.VolumeId})).SnapshotId
	template := *must(machines.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: aws.String("by-hand"), LaunchTemplateData: &ec2types.RequestLaunchTemplateData{InstanceType: "t3.large"},
	})).LaunchTemplate.LaunchTemplateId
	nodeRole, clusterRole := w.createRoleFor("nodes", `{"Service":"ec2.amazonaws.com"}`), w.createRoleFor("plane", `{"Service":"eks.amazonaws.com"}`)
	before := w.inventory().Lines()

	s := w.newStack("programs/groups", w.config("version", "1.35", "snapshot", snapshot, "nodeRole", *nodeRole, "clusterRole", *clusterRole))
	up := s.up()
	assert.Empty(t, up.Messages("warning"))
	w.expectTheWebGroupsSettings(up, snapshot)
	kube := w.admin("main")
	pinned, following := w.runOnTier(kube, "db"), w.runOnTier(kube, "web")

	t.Log("A group is made by hand. Adopting it is refused until the program says what it has.")
	web, _ := w.groupOfMain("web")
	_, err := clusters.CreateNodegroup(ctx, &eks.CreateNodegroupInput{
		ClusterName: aws.String("main"), NodegroupName: aws.String("by-hand"), NodeRole: nodeRole, Subnets: web.Subnets[:1],
		LaunchTemplate: &ekstypes.LaunchTemplateSpecification{Id: &template}, UpdateConfig: &ekstypes.NodegroupUpdateConfig{MaxUnavailable: aws.Int32(2)},
	})
	w.finished(err)
	s.configure("adopt", "by-hand").expectRefusal("set MinSize to 1 and MaxSize to 2", fmt.Sprintf("set it to {ID: pulumi.String(%q), Version: pulumi.Int(1)", template))
	nodesByHand := func() (names []string) {
		for _, node := range must(kube.CoreV1().Nodes().List(ctx, meta.ListOptions{LabelSelector: groupLabel + "=by-hand"})).Items {
			names = append(names, node.Name)
		}
		return names
	}
	adopted := nodesByHand()
	assert.Len(t, adopted, 2)

	t.Log("The control plane goes up. Two groups stay behind, and the others follow in turn.")
	s.configure("template", template, "pin", "1.35", "version", "1.36")
	stop := watchPod(ctx, kube, pinned)
	up = s.up()
	looks, lapses := stop()
	t.Logf("the pinned group's pod was ready, on its node, in %d of %d looks", looks-lapses, looks)
	assert.Zero(t, lapses)
	assert.Greater(t, looks, 20)
	assert.Empty(t, up.Messages("warning"))
	assert.Empty(t, describe(where(up.Changes(), func(s sandbox.Step) bool {
		return s.Op != apitype.OpUpdate && s.Op != apitype.OpImport && s.Type != "pulumi:index:Stash" || s.Name == "main-nodes-db"
	})))
	expectUpdatedInOrder(t, up, []string{"main-cluster"}, []string{"main-nodes-system"}, []string{"main-nodes-web"}, []string{"main-nodes-gpu"})
	versions := func() map[string]int {
		count := map[string]int{}
		for _, group := range w.inventory().NodeGroups {
			count[group.Version]++
		}
		return count
	}
	assert.Equal(t, "1.36", only(t, w.inventory().Clusters).Version)
	assert.Equal(t, map[string]int{"1.35": 2, "1.36": 3}, versions())
	assert.False(t, stillRuns(ctx, kube, following), "a pod of a group that follows is evicted")
	assert.Equal(t, adopted, nodesByHand())
	kept := must(clusters.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: aws.String("main"), NodegroupName: aws.String("by-hand")})).Nodegroup
	assert.EqualValues(t, 2, *kept.UpdateConfig.MaxUnavailable)
	s.expectEmptyPreview("--refresh")

	s.configure("version", "1.37").expectRefusal(`NodeGroups["db"].Version keeps that group on 1.35`)
	s.configure("version", "1.36", "dbDisk", "80").expectRefusal(`NodeGroups["db"] would roll its nodes`)

	t.Log("Without the pin, both catch up.")
	s.configure("pin", "").up()
	assert.Equal(t, map[string]int{"1.36": 5}, versions())
	assert.False(t, stillRuns(ctx, kube, pinned))

	s.destroy()
	assert.ElementsMatch(t, before, w.inventory().Lines())
	assert.Empty(t, w.Denied())
}

// expectTheWebGroupsSettings asks AWS, and holds the stack's outputs against its answers.
func (w *world) expectTheWebGroupsSettings(up *sandbox.Result, snapshot string) {
	t, ctx := w.t, w.t.Context()
	web, _ := w.groupOfMain("web")
	assert.Equal(t, []any{*web.NodegroupName, *web.NodegroupArn, *web.NodeRole, *web.LaunchTemplate.Id, *web.Resources.AutoScalingGroups[0].Name}, up.Outputs["web"])
	assert.Equal(t, map[string]string{"team": "web"}, web.Tags)
	attached := must(iam.NewFromConfig(w.AWSConfig()).ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: aws.String(up.Outputs["webRole"].(string))}))
	assert.Len(t, attached.AttachedPolicies, 3)

	launch := only(t, must(ec2.NewFromConfig(w.AWSConfig()).DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateId: web.LaunchTemplate.Id, Versions: []string{*web.LaunchTemplate.Version},
	})).LaunchTemplateVersions).LaunchTemplateData
	assert.EqualValues(t, 2, aws.ToInt32(launch.MetadataOptions.HttpPutResponseHopLimit))
	assert.True(t, launch.Monitoring != nil && aws.ToBool(launch.Monitoring.Enabled), "detailed monitoring")
	if assert.Len(t, launch.BlockDeviceMappings, 2) {
		disk := launch.BlockDeviceMappings[1].Ebs
		assert.Equal(t, []any{snapshot, int32(4000), true}, []any{aws.ToString(disk.SnapshotId), aws.ToInt32(disk.Iops), aws.ToBool(disk.Encrypted)})
	}
	tagged := where(launch.TagSpecifications, func(s ec2types.LaunchTemplateTagSpecification) bool {
		return len(where(s.Tags, func(tag ec2types.Tag) bool { return *tag.Key == "team" })) == 1
	})
	assert.Len(t, tagged, 3, "instances, volumes and interfaces")
	assert.Regexp(t, `(?s)strategy: RAID0.*mount /dev/xvdc`, string(must(base64.StdEncoding.DecodeString(*launch.UserData))))
}

// runOnTier starts a Deployment on the nodes that have a tier, and returns its pod once that is ready.
func (w *world) runOnTier(kube kubernetes.Interface, tier string) (pod core.Pod) {
	ctx, labels := w.t.Context(), map[string]string{"tier": tier}
	_, err := kube.AppsV1().Deployments("default").Create(ctx, &apps.Deployment{ObjectMeta: meta.ObjectMeta{Name: tier}, Spec: apps.DeploymentSpec{
		Selector: &meta.LabelSelector{MatchLabels: labels},
		Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: labels}, Spec: core.PodSpec{NodeSelector: labels, Containers: []core.Container{{Name: tier, Image: tier}}}},
	}}, meta.CreateOptions{})
	require.NoError(w.t, err)
	w.eventually(func(t *assert.CollectT) {
		pods, err := kube.CoreV1().Pods("default").List(ctx, meta.ListOptions{LabelSelector: "tier=" + tier})
		require.NoError(t, err)
		pod = only(t, pods.Items)
		assert.True(t, stillRuns(ctx, kube, pod))
	})
	return pod
}

// stillRuns reports whether the very same pod is ready on its node.
func stillRuns(ctx context.Context, kube kubernetes.Interface, pod core.Pod) bool {
	now, err := kube.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, meta.GetOptions{})
	return err == nil && now.UID == pod.UID && now.DeletionTimestamp == nil && now.Spec.NodeName == pod.Spec.NodeName &&
		len(where(now.Status.Conditions, func(c core.PodCondition) bool { return c.Type == core.PodReady && c.Status == core.ConditionTrue })) == 1
}

// watchPod looks at a pod until it is stopped, and counts the looks in which it did not run.
func watchPod(ctx context.Context, kube kubernetes.Interface, pod core.Pod) (stop func() (looks, lapses int)) {
	var looks, lapses int
	done := make(chan struct{})
	go func() {
		for ctx.Err() == nil {
			if looks++; !stillRuns(ctx, kube, pod) {
				lapses++
			}
			select {
			case done <- struct{}{}:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
	return func() (int, int) {
		<-done
		return looks, lapses
	}
}
