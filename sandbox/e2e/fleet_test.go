package e2e

import (
	"encoding/base64"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/sandbox/internal/cloud"
)

const poolLabel = "karpenter.sh/nodepool"

// placed is the one pod of a pool's Deployment, with what it runs on.
type placed struct {
	pod      core.Pod
	node     *core.Node
	instance cloud.Instance
}

func (w *world) placedOn(t require.TestingT, cluster, pool string) placed {
	pod := only(t, w.podsOf(cluster, "default", pool))
	require.Equal(t, core.PodRunning, pod.Status.Phase)
	node, err := w.admin(cluster).CoreV1().Nodes().Get(w.t.Context(), pod.Spec.NodeName, meta.GetOptions{})
	require.NoError(t, err)
	instance := only(t, where(w.inventory().Instances, func(i cloud.Instance) bool { return i.Tags[poolLabel] == pool }))
	require.Equal(t, instance.ID, path.Base(node.Spec.ProviderID))
	return placed{pod, node, instance}
}

func TestKarpenterLaunchesDrainsAndLeavesNoInstance(t *testing.T) {
	onlyWithAll(t)
	w, ctx := newWorld(t), t.Context()
	s := w.newStack("programs/fleet", w.config())
	up := s.up()
	cluster, machines := only(t, w.inventory().Clusters), ec2.NewFromConfig(w.AWSConfig())
	w.expectPodsHaveRole(cluster.Name, "kube-system", "karpenter", roleARNOf(t, up, "karpenter"))
	serves := func(p placed) { w.awaitOutcome("^200 pod default/"+p.pod.Name, visit{url: "https://app." + domain}) }

	first, tuned, rocket := w.placedOn(t, cluster.Name, "apps"), w.placedOn(t, cluster.Name, "tuned"), w.placedOn(t, cluster.Name, "rocket")
	serves(first)
	assert.Equal(t, "spot", first.node.Labels["karpenter.sh/capacity-type"])
	assert.Equal(t, []string{cluster.SecurityGroupID}, first.instance.SecurityGroupIDs)
	described := must(machines.DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{first.instance.ID}})).Reservations[0].Instances[0]
	_, release, _ := strings.Cut(karpenter.DefaultImageAlias, "@")
	assert.Regexp(t, "al2023-x86_64-standard-.*-"+release+"$", *only(t, must(machines.DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{*described.ImageId}})).Images).Name)
	assert.EqualValues(t, 1, *described.MetadataOptions.HttpPutResponseHopLimit)
	assert.Nil(t, described.PublicIpAddress)

	assert.Subset(t, tuned.node.Labels, map[string]string{"example.com/team": "shop", "example.com/config": "own"})
	assert.EqualValues(t, 20, tuned.node.Status.Capacity.Pods().Value())
	assert.Equal(t, "arm64", rocket.node.Labels[core.LabelArchStable])
	for pool, p := range map[string]placed{"tuned": tuned, "rocket": rocket} {
		assert.Equal(t, []core.Taint{{Key: pool, Effect: core.TaintEffectNoSchedule}}, p.node.Spec.Taints)
	}
	t.Run("nodeadm accepts the user data that Karpenter has merged", func(t *testing.T) {
		for _, p := range []placed{first, tuned} {
			attribute := must(machines.DescribeInstanceAttribute(ctx, &ec2.DescribeInstanceAttributeInput{InstanceId: aws.String(p.instance.ID), Attribute: "userData"}))
			assert.NoError(t, checkWithNodeadm(t, must(base64.StdEncoding.DecodeString(*attribute.UserData.Value))))
		}
	})

	// Only Karpenter terminates the instance, and only the stack's own rule and queue can have told it to.
	require.NoError(t, w.WarnOfSpotInterruption(ctx, first.instance.ID))
	var second placed
	w.eventually(func(t *assert.CollectT) {
		second = w.placedOn(t, cluster.Name, "apps")
		assert.NotEqual(t, first.instance.ID, second.instance.ID)
	})
	serves(second)
	w.eventually(func(t *assert.CollectT) {
		var happened []string
		for _, event := range must(w.admin(cluster.Name).CoreV1().Events("").List(ctx, meta.ListOptions{})).Items {
			happened = append(happened, event.Reason+" "+event.InvolvedObject.Name)
		}
		assert.Subset(t, happened, []string{"SpotInterrupted " + first.node.Name, "Evicted " + first.pod.Name})
	})

	// No other node has been disturbed, or has drifted from its class.
	assert.Equal(t, tuned.pod.UID, w.placedOn(t, cluster.Name, "tuned").pod.UID)
	assert.NotContains(t, string(must(must(w.untypedAdmin(cluster.Name).Resource(nodeClaims).List(ctx, meta.ListOptions{})).MarshalJSON())), `"Drifted"`)
	s.expectEmptyPreview()

	expectKarpenterGoesInOrder(t, s.destroy(), "apps")
	w.expectNothingLeft()
	assert.Empty(t, w.Denied())
}
