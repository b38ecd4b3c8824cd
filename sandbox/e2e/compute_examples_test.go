package e2e

import (
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/ekskit/sandbox/internal/cloud"
	"example.com/ekskit/sandbox/internal/plane"
)

// deployExample returns an example's stack and its cluster's name.
func (w *world) deployExample(name string) (stack, string) {
	w.t.Helper()
	example := w.newStack("../../examples/"+name, w.config("domain", domain))
	preview, up := example.preview(), example.up()
	assert.Empty(w.t, preview.Messages("warning"))
	assert.Equal(w.t, describe(up.Changes()), describe(preview.Changes()), "the first preview lists what up creates")
	return example, fmt.Sprint(up.Outputs["clusterName"])
}

// expectPodsAreTheTargets waits until the target groups hold exactly the addresses of a namespace's pods.
func (w *world) expectPodsAreTheTargets(cluster, namespace string, count int) {
	w.t.Helper()
	var want []cloud.Target
	for _, pod := range must(w.admin(cluster).CoreV1().Pods(namespace).List(w.t.Context(), meta.ListOptions{})).Items {
		want = append(want, cloud.Target{ID: pod.Status.PodIP, Port: 80})
	}
	require.Len(w.t, want, count)
	w.eventually(func(t *assert.CollectT) {
		var targets []cloud.Target
		for _, group := range must(w.Inventory(w.t.Context())).TargetGroups {
			targets = append(targets, group.Targets...)
		}
		assert.ElementsMatch(t, want, targets)
	})
}

func TestAutoModeExample(t *testing.T) {
	w := newWorld(t)
	example, cluster := w.deployExample("auto-mode")

	// Only the class can have made the group: the stand-in does not see the annotation.
	balancer := only(t, w.inventory().LoadBalancers)
	assert.Equal(t, "internet-facing", balancer.Scheme)
	assert.Len(t, only(t, where(balancer.Listeners, func(l cloud.Listener) bool { return l.Port == 443 })).CertificateARNs, 2)
	for _, host := range []string{"shop." + domain, "api." + domain} {
		assert.Equal(t, balancer.ARN, w.balancerOf(w.Region(), host).ARN)
		w.expectRecords(w.Region(), host, balancer)
		w.expectServes(w.Region(), host)
	}
	w.expectPodsAreTheTargets(cluster, "default", 4)

	client := w.admin(cluster)
	system := only(t, must(client.AppsV1().Deployments("kube-system").List(t.Context(), meta.ListOptions{})).Items)
	assert.Equal(t, "external-dns-dns", system.Name, "no controller is installed")
	assert.Empty(t, must(client.CoreV1().ServiceAccounts("kube-system").Get(t.Context(), system.Spec.Template.Spec.ServiceAccountName, meta.GetOptions{})).Annotations,
		"the records were written with Pod Identity")
	assert.Equal(t, "ebs.csi.eks.amazonaws.com", only(t, must(client.StorageV1().StorageClasses().List(t.Context(), meta.ListOptions{})).Items).Provisioner)

	pool, class := w.objectsOf(cluster, "karpenter.sh", "nodepools")["spot"], w.objectsOf(cluster, "eks.amazonaws.com", "nodeclasses")["shop"]
	assert.Equal(t, map[string]any{"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "shop"}, pool.Input("spec.template.spec.nodeClassRef"))
	nodes := only(t, where(w.inventory().AccessEntries, func(e cloud.AccessEntry) bool { return e.Type == "EC2" }))
	assert.Equal(t, path.Base(nodes.PrincipalARN), class.Text("spec.role"), "the class has the role that EKS admits")

	example.expectEmptyPreview()
	example.destroy()
	w.expectNothingLeft()
	assert.Empty(t, w.Denied())
}

func TestFargateExample(t *testing.T) {
	w := newWorld(t)
	example, cluster := w.deployExample("fargate")

	w.expectHTTPS("shop." + domain)
	w.expectPodsAreTheTargets(cluster, "shop", 2)
	client := w.admin(cluster)
	nodes := must(client.CoreV1().Nodes().List(t.Context(), meta.ListOptions{})).Items
	assert.Len(t, nodes, len(must(client.CoreV1().Pods("").List(t.Context(), meta.ListOptions{})).Items), "each pod has a node of its own")
	for _, node := range nodes {
		assert.Equal(t, plane.Fargate, node.Labels[plane.ComputeTypeLabel], node.Name)
	}

	example.expectEmptyPreview()
	const release = "kubernetes:helm.sh/v3:Release"
	destroy := example.destroy()
	expectDeletedInOrder(t, destroy, "kubernetes:networking.k8s.io/v1:Ingress", release)
	profiles := destroy.OfType("aws:eks/fargateProfile:FargateProfile")
	require.Len(t, profiles, 2)
	assert.Less(t, only(t, destroy.OfType(release)).Finished, min(profiles[0].Started, profiles[1].Started), "the controller goes while Fargate still runs it")
	w.expectNothingLeft()
	assert.Empty(t, w.Denied())
}
