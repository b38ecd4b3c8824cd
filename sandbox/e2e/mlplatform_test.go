package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/sandbox/internal/cloud"
)

// objectsOf lists a cluster-wide kind of version v1 by name.
func (w *world) objectsOf(cluster, group, resource string) map[string]ekskittest.Resource {
	w.t.Helper()
	objects := map[string]ekskittest.Resource{}
	list, err := w.untypedAdmin(cluster).Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}).List(w.t.Context(), meta.ListOptions{})
	if assert.NoError(w.t, err) {
		for _, object := range list.Items {
			objects[object.GetName()] = ekskittest.Resource{Inputs: object.Object}
		}
	}
	return objects
}

// readEFS spares the module the EFS SDK.
func (w *world) readEFS(path string, into any) {
	t, config := w.t, w.AWSConfig()
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, *config.BaseEndpoint+"/2015-02-01/"+path, nil))
	credentials := must(config.Credentials.Retrieve(t.Context()))
	require.NoError(t, v4.NewSigner().SignHTTP(t.Context(), credentials, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "elasticfilesystem", w.Region(), time.Now()))
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode, path)
	assert.NoError(t, json.NewDecoder(response.Body).Decode(into), path)
}

func TestMLPlatformExample(t *testing.T) {
	onlyWithAll(t)
	w := newWorld(t)
	example := w.newStack("../../examples/ml-platform", w.config())
	preview, up := example.preview(), example.up()
	assert.Empty(t, preview.Messages("warning"))
	assert.Equal(t, describe(up.Changes()), describe(preview.Changes()), "the first preview lists what up creates")
	cluster, inventory, zones := fmt.Sprint(up.Outputs["clusterName"]), w.inventory(), []string{w.Region() + "a", w.Region() + "b"}
	client, subnets := w.admin(cluster), map[string]cloud.Subnet{}
	for _, subnet := range inventory.Subnets {
		subnets[subnet.ID] = subnet
	}

	// The add-on makes the ENIConfigs from its settings, and does not run here.
	var cni ekskittest.Resource
	for _, addon := range up.OfType("aws:eks/addon:Addon") {
		if addon.Outputs["addonName"] == "vpc-cni" {
			assert.NoError(t, json.Unmarshal(fmt.Append(nil, addon.Outputs["configurationValues"]), &cni.Inputs))
		}
	}
	for _, zone := range zones {
		subnet := subnets[cni.Text("eniConfig.subnets."+zone+".id")]
		cidr, _ := netip.ParsePrefix(subnet.CIDR)
		assert.True(t, subnet.Zone == zone && netip.MustParsePrefix("100.64.0.0/16").Overlaps(cidr), "the pods of %s are in %v", zone, subnet)
	}

	paidBy := map[string][]string{}
	for _, instance := range inventory.Instances {
		paidBy[instance.Type] = append(paidBy[instance.Type], instance.Tags["cost-center"])
	}
	assert.Equal(t, map[string][]string{"m6i.xlarge": {"platform", "platform"}, "g5.xlarge": {"serving"}}, paidBy, "no pool has started a node")

	classes, pools := w.objectsOf(cluster, "karpenter.k8s.aws", "ec2nodeclasses"), w.objectsOf(cluster, "karpenter.sh", "nodepools")
	for pool, payer := range map[string]string{"notebooks": "research", "training": "training"} {
		assert.Equal(t, "nvidia.com/gpu", pools[pool].Text("spec.template.spec.taints[0].key"), pool)
		assert.Equal(t, payer, classes[pools[pool].Text("spec.template.spec.nodeClassRef.name")].Text("spec.tags.cost-center"), pool)
	}
	assert.Contains(t, must(client.AppsV1().Deployments("kube-system").Get(t.Context(), "karpenter", meta.GetOptions{})).Spec.Template.Spec.Containers[0].Env,
		core.EnvVar{Name: "RESERVED_ENIS", Value: "1"})

	const isPlugin = "app.kubernetes.io/name=nvidia-device-plugin"
	assert.Len(t, must(client.AppsV1().DaemonSets("kube-system").List(t.Context(), meta.ListOptions{LabelSelector: isPlugin})).Items, 2, "the group's and the pools'")
	if plugins := must(client.CoreV1().Pods("kube-system").List(t.Context(), meta.ListOptions{LabelSelector: isPlugin})).Items; assert.Len(t, plugins, 1) {
		node := must(client.CoreV1().Nodes().Get(t.Context(), plugins[0].Spec.NodeName, meta.GetOptions{}))
		assert.Equal(t, core.PodRunning, plugins[0].Status.Phase)
		assert.Equal(t, "g5.xlarge", node.Labels[core.LabelInstanceTypeStable])
		assert.Contains(t, node.Spec.Taints, core.Taint{Key: "nvidia.com/gpu", Value: "true", Effect: core.TaintEffectNoSchedule})
	}

	var mounts struct{ MountTargets []struct{ SubnetID string } }
	w.readEFS(fmt.Sprint("mount-targets?FileSystemId=", up.Outputs["fileSystemId"]), &mounts)
	var mounted []string
	for _, target := range mounts.MountTargets {
		mounted = append(mounted, subnets[target.SubnetID].Zone)
	}
	assert.ElementsMatch(t, zones, mounted)

	// Helm keeps the values that it was given in the release's Secret.
	stored := must(client.CoreV1().Secrets("jupyterhub").Get(t.Context(), "sh.helm.release.v1.jupyterhub.v1", meta.GetOptions{})).Data["release"]
	var release struct {
		Config struct{ SingleUser map[string]any }
	}
	require.NoError(t, json.NewDecoder(must(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored))))).Decode(&release))
	values := ekskittest.Resource{Inputs: release.Config.SingleUser}
	assert.Contains(t, values.Inputs, "cmd")
	assert.Nil(t, values.Input("cmd"))
	assert.Equal(t, []string{"ReadWriteMany"}, values.Texts("storage.dynamic.storageAccessModes"))
	if homes, err := client.StorageV1().StorageClasses().Get(t.Context(), values.Text("storage.dynamic.storageClass"), meta.GetOptions{}); assert.NoError(t, err) {
		assert.Equal(t, up.Outputs["fileSystemId"], homes.Parameters["fileSystemId"])
	}

	example.expectEmptyPreview()
	example.destroy()
	w.expectNothingLeft()
	var left struct{ FileSystems []any }
	w.readEFS("file-systems", &left)
	assert.Empty(t, left.FileSystems)
	assert.Empty(t, w.Denied())
}
