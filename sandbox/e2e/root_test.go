package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

func TestRootProgram(t *testing.T) {
	w := newWorld(t)
	root := w.rootStack()

	preview := root.preview()
	assert.Empty(t, preview.Messages("warning"))
	assert.Empty(t, w.inventory().VPCs, "a preview creates nothing")
	up := root.up()
	w.expectCurl(appHost, "default")
	assert.Equal(t, describe(up.Changes()), describe(preview.Changes()), "the first preview lists what up creates")
	assert.Equal(t, up.Outputs["clusterName"], only(t, preview.OfType("aws:eks/cluster:Cluster")).Inputs["name"])
	assert.Contains(t, preview.Log, fmt.Sprint("--txt-owner-id=", up.Outputs["dnsOwnerId"]), "the first preview shows ExternalDNS's flags")
	assert.Equal(t, "https://app."+domain, up.Outputs["url"])

	ownership := w.expectHTTPS("app." + domain)
	assert.Contains(t, ownership, fmt.Sprint("external-dns/owner=", up.Outputs["dnsOwnerId"]))
	w.expectOnlyAdminsGetIn(up.Outputs["kubeconfig"].(string))
	provoked := w.expectTheControllerFenced()

	root.expectEmptyPreview()
	root.expectEmptyPreview("--refresh")

	require.NoError(t, root.Rename(t.Context(), "renamed"))
	root.expectEmptyPreview()

	expectDeletedInOrder(t, root.destroy(),
		"kubernetes:networking.k8s.io/v1:Ingress", "kubernetes:helm.sh/v3:Release", "aws:eks/nodeGroup:NodeGroup", "aws:ec2/natGateway:NatGateway")
	w.expectNothingLeft()
	assert.Len(t, w.Denied(), provoked, "the controllers themselves were denied nothing")
}

// balancerOf returns the load balancer that has a rule for host.
func (w *world) balancerOf(region, host string) cloud.LoadBalancer {
	w.t.Helper()
	inventory, err := w.InventoryIn(w.t.Context(), region)
	require.NoError(w.t, err)
	return only(w.t, where(inventory.LoadBalancers, func(b cloud.LoadBalancer) bool {
		return slices.ContainsFunc(b.Listeners, func(l cloud.Listener) bool {
			return slices.ContainsFunc(l.Rules, func(r cloud.Rule) bool { return slices.Contains(r.Hosts, host) })
		})
	}))
}

// expectHTTPS follows host from its record to the pods, and returns its ownership record.
func (w *world) expectHTTPS(host string) string {
	t := w.t
	t.Helper()
	balancer, inventory := w.balancerOf(w.Region(), host), w.inventory()
	assert.Equal(t, "internet-facing", balancer.Scheme)
	require.Len(t, balancer.Listeners, 2)
	onPort := func(port int) cloud.Listener {
		return only(t, where(balancer.Listeners, func(l cloud.Listener) bool { return l.Port == port }))
	}
	assert.Equal(t, "443", only(t, onPort(80).DefaultActions).RedirectPort)

	https := onPort(443)
	assert.Contains(t, https.SSLPolicy, "TLS13")
	certificate := only(t, where(inventory.Certificates, func(c cloud.Certificate) bool { return c.ARN == https.CertificateARNs[0] }))
	assert.Equal(t, []string{host, "ISSUED"}, []string{certificate.Domain, certificate.Status})

	w.expectServes(w.Region(), host)
	return w.expectRecords(w.Region(), host, balancer)
}

func (w *world) clientFor(kubeconfig, principalARN string) *kubernetes.Clientset {
	w.t.Helper()
	credentials, err := w.Credentials(w.t.Context(), principalARN)
	require.NoError(w.t, err)
	config, err := w.RESTConfigFor(kubeconfig, credentials)
	require.NoError(w.t, err)
	return kubernetes.NewForConfigOrDie(config)
}

func (w *world) expectOnlyAdminsGetIn(kubeconfig string) {
	t := w.t
	t.Helper()
	nodes, err := w.clientFor(kubeconfig, w.DeployerARN()).CoreV1().Nodes().List(t.Context(), meta.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, nodes.Items, 2)

	_, err = w.clientFor(kubeconfig, "arn:aws:iam::"+sandbox.Account+":user/stranger").CoreV1().Nodes().List(t.Context(), meta.ListOptions{})
	assert.True(t, apierrors.IsUnauthorized(err), "a principal without an access entry got: %v", err)
}

// expectDeletedInOrder checks that the resources of each type were gone before those of the next began to go.
func expectDeletedInOrder(t *testing.T, destroy *sandbox.Result, types ...string) {
	t.Helper()
	for i := range len(types) - 1 {
		first, second := only(t, destroy.OfType(types[i])), only(t, destroy.OfType(types[i+1]))
		assert.Less(t, first.Finished, second.Started, "%s before %s", first, second)
	}
}
