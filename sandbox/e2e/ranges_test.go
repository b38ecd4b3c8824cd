package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

// The sandbox runs no CNI, so the pods' subnets and groups show as settings, and as the order in which they come.
func TestOwnRangesAddressesAndPodNetwork(t *testing.T) {
	onlyWithAll(t)
	w, ctx := newWorld(t), t.Context()
	own := must(ec2.NewFromConfig(w.AWSConfig()).AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: "vpc"}))
	s := w.newStack("programs/ranges", w.config("address", *own.AllocationId, "pods.subnetSet", "pods", "pods.securityGroups", "true"))
	cni := func() string {
		return *must(eks.NewFromConfig(w.AWSConfig()).DescribeAddon(ctx, &eks.DescribeAddonInput{ClusterName: aws.String("main"), AddonName: aws.String("vpc-cni")})).Addon.ConfigurationValues
	}

	assert.Empty(t, s.preview().Messages("warning"))
	up := s.up()
	assert.Empty(t, up.Messages("warning"))
	made := w.inventory()
	subnet := func(cidr string) string {
		return only(t, where(made.Subnets, func(s cloud.Subnet) bool { return s.CIDR == cidr })).ID
	}
	tableOf := func(cidr string) cloud.RouteTable {
		return only(t, where(made.RouteTables, func(r cloud.RouteTable) bool { return slices.Contains(r.SubnetIDs, subnet(cidr)) }))
	}
	assert.Equal(t, []any{*own.PublicIp}, up.Outputs["egressIPs"])
	assert.Equal(t, subnet("10.1.2.64/26"), only(t, made.Instances).SubnetID)
	assert.Equal(t, true, only(t, where(up.Steps, func(s sandbox.Step) bool { return s.ID == subnet("10.1.2.64/26") })).Outputs["mapPublicIpOnLaunch"])
	assert.Equal(t, tableOf("10.1.1.0/24"), tableOf("100.64.32.0/19"))
	assert.Contains(t, tableOf("100.64.32.0/19").Routes, cloud.Route{Destination: "10.9.0.0/16"}, "the pods share the route to the peer")

	assert.JSONEq(t, fmt.Sprintf(`{"enableNetworkPolicy":"true","eniConfig":{"create":true,"region":%q,"subnets":{"%[1]sa":{"id":%q},"%[1]sb":{"id":%[3]q}}},
		"env":{"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG":"true","ENI_CONFIG_LABEL_DEF":"topology.kubernetes.io/zone","ENABLE_POD_ENI":"true","POD_SECURITY_GROUP_ENFORCING_MODE":"standard"}}`,
		w.Region(), subnet("100.64.0.0/19"), subnet("100.64.32.0/19")), cni())
	assert.Less(t, stepCalled(t, up, "main-vpc-cni").Finished, only(t, up.OfType("aws:eks/nodeGroup:NodeGroup")).Started)
	role := only(t, where(made.Roles, func(r cloud.Role) bool { return strings.HasPrefix(r.Name, "main-cluster-role") }))
	attached := must(iam.NewFromConfig(w.AWSConfig()).ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &role.Name})).AttachedPolicies
	assert.Len(t, where(attached, func(p iamtypes.AttachedPolicy) bool { return *p.PolicyName == "AmazonEKSVPCResourceController" }), 1)
	policy := must(dynamic.NewForConfigOrDie(must(w.AdminConfig("main", w.Region()))).
		Resource(schema.GroupVersionResource{Group: "vpcresources.k8s.aws", Version: "v1beta1", Resource: "securitygrouppolicies"}).
		Namespace("default").Get(ctx, "orders", meta.GetOptions{})).Object["spec"].(map[string]any)
	assert.Equal(t, map[string]any{}, policy["podSelector"])
	assert.ElementsMatch(t, up.Outputs["groups"], policy["securityGroups"].(map[string]any)["groupIds"])

	// What the existing VPC has gained.
	sts := only(t, where(made.VPCEndpoints, func(e cloud.VPCEndpoint) bool { return e.Kind == "Interface" }))
	s3 := only(t, where(made.VPCEndpoints, func(e cloud.VPCEndpoint) bool { return e.Kind == "Gateway" }))
	assert.ElementsMatch(t, []string{subnet("10.9.0.0/19"), subnet("10.9.32.0/19")}, sts.SubnetIDs)
	admits := only(t, where(made.SecurityGroups, func(g cloud.SecurityGroup) bool { return g.ID == sts.SecurityGroupIDs[0] }))
	var admitted []string
	for _, rule := range admits.Ingress {
		admitted = append(admitted, rule.CIDRs...)
	}
	assert.ElementsMatch(t, []string{"10.9.0.0/16", "100.65.0.0/16"}, admitted)
	assert.Equal(t, tableOf("10.9.32.0/19"), tableOf("100.65.128.0/17"))
	assert.Len(t, where(tableOf("100.65.128.0/17").Routes, func(r cloud.Route) bool { return r.GatewayID == s3.ID }), 1)
	s.expectEmptyPreview("--refresh")

	s.configure("public", "10.1.3.0/26", "address", "").expectRefusal("has 10.1.2.0/26 and is in use", "NATElasticIPs is omitted but the last update had it")
	s.configure("public", "", "address", *own.AllocationId, "pods.subnetSet", "").expectRefusal("or set NoSubnetSet if that is meant")

	// The pods leave their subnets, and the address that the hub has allocated becomes the user's own.
	hubs := only(t, where(made.Addresses, func(a cloud.Address) bool { return a.ID != *own.AllocationId }))
	changed := s.configure("pods.noSubnetSet", "true", "hubAddress", hubs.ID).up()
	assert.Empty(t, describe(where(changed.Changes(), func(s sandbox.Step) bool { return s.Op != apitype.OpUpdate && s.Name != "hub-nat-zone" })))
	assert.NotContains(t, cni(), "eniConfig")
	assert.Less(t, stepCalled(t, changed, "main-vpc-cni").Finished, only(t, changed.OfType("aws:eks/nodeGroup:NodeGroup")).Started)
	after := w.inventory()
	assert.NotEqual(t, only(t, made.Instances).ID, only(t, after.Instances).ID, "the node is replaced")
	assert.ElementsMatch(t, made.NATGateways, after.NATGateways)

	s.destroy()
	left := w.inventory()
	left.Zones, left.Records = nil, nil
	assert.ElementsMatch(t, []string{"address " + *own.AllocationId, "address " + hubs.ID}, left.Lines())
}
