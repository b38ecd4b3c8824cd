package session_test

import (
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/provider/internal/catalog"
)

// everything has the components that platform lacks.
const everything = `
Network vpc: {zones: [eu-west-1a, eu-west-1b]}
EksCluster cluster:
  network: $vpc
  version: "1.35"
  admins: ["arn:aws:iam::123456789012:role/deployer"]
  podIdentityAgent: {}
  podNetwork: {securityGroups: true}
  nodeGroups: {default: {minSize: 2, maxSize: 4}}
Karpenter karpenter: {cluster: $cluster}
KarpenterPools pools: {karpenter: $karpenter, nodePools: {spot: {spot: true}}}
AlbController alb: {cluster: $cluster, gatewayApi: {}, after: [$pools]}
ExternalDns dns: {cluster: $cluster, zones: [{name: example.com}], after: [$alb]}
CertManager certs: {cluster: $cluster, after: [$dns]}
ClusterAutoscaler scaler: {cluster: $cluster, after: [$dns]}
ExternalSecrets secrets: {cluster: $cluster, secretPrefixes: [platform/], after: [$dns]}
ArgoCd argo: {cluster: $cluster, controller: $alb, dns: $dns, ingress: {host: argo.example.com, scheme: internal}}
Team shop: {cluster: $cluster, noQuota: true, hosts: [shop.example.com], after: [$secrets]}
SecretStore store: {team: $shop, secretPrefixes: [shop/]}
PodIdentity worker: {cluster: $cluster, namespace: $shop.namespace, serviceAccount: worker}
PodSecurityGroup pods: {cluster: $cluster, namespace: $shop.readyNamespace, allPods: true, securityGroupIds: [sg-0123456789abcdef0]}
Gateway edge: {controller: $argo, dns: $argo, scheme: internet-facing, teams: [$shop]}
GrpcRoute rpc: {gateway: $edge, namespace: shop, host: shop.example.com, service: {name: rpc, port: 80}}
Nlb mqtt: {controller: $alb, scheme: internal, selector: {app: mqtt}, ports: [{port: 1883}]}
TargetBinding bound:
  controller: $alb
  service: web
  port: 80
  targetPort: 8080
  securityGroupId: sg-0123456789abcdef0
  targetGroupArn: arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/0123456789abcdef
Workstation desk: {cluster: $cluster, network: $vpc}
PreviewRole previews: {cluster: $cluster, repository: acme/shop, createOidcProvider: true}
ClusterRef old: {byName: {name: old}}
aws:eks/cluster:Cluster plane: {name: theirs, version: "1.35", vpcConfig: {subnetIds: []}}
eks:index:Cluster theirs: {beside: $plane}
PulumiEksCluster adapted: {cluster: $theirs}
`

func TestEveryComponentIsMadeUnderItsToken(t *testing.T) {
	options := ekskittest.Options{Clusters: []ekskittest.ExistingCluster{{Name: "old"}}, Outputs: func(r ekskittest.Resource) map[string]any {
		if r.Type != "eks:index:Cluster" {
			return nil
		}
		return map[string]any{
			"eksCluster":          resource.ResourceReference{URN: "urn:pulumi:stack::project::aws:eks/cluster:Cluster::plane", ID: resource.NewProperty("theirs")},
			"oidcProviderArn":     "arn:aws:iam::123456789012:oidc-provider/oidc.eks.eu-west-1.amazonaws.com/id/THEIRS",
			"nodeSecurityGroupId": "sg-0123456789abcdef0",
		}
	}}
	rest, err := try(t, options, everything, 0)
	require.NoError(t, err)
	assert.Contains(t, rest.Exports["adapted.kubeconfig"], "theirs")
	stacks := []*ekskittest.Stack{rest, run(t, platform), appStack(t)}
	for _, c := range catalog.Components {
		made := 0
		for _, stack := range stacks {
			made += len(stack.OfType(catalog.TokenPrefix + c.Name))
		}
		assert.Positive(t, made, c.Name)
	}
}

func appStack(t *testing.T) *ekskittest.Stack {
	exported := run(t, base+`
AlbController alb: {cluster: $cluster, gatewayApi: {}}
ExternalDns dns: {cluster: $cluster, zones: [{name: example.com}], after: [$alb]}
Gateway edge: {controller: $alb, dns: $dns, scheme: internet-facing, hosts: {default: [api.example.com]}}
ClusterExport out: {cluster: $cluster, controllers: [$alb, $dns, $edge]}
`).Exports["out.value"]
	app, err := try(t, ekskittest.Options{Stacks: map[string]map[string]any{"org/platform/dev": {"cluster": exported}}}, `
ClusterRef cluster: {fromStack: {stack: org/platform/dev}}
AlbControllerRef alb: {cluster: $cluster}
ExternalDnsRef dns: {cluster: $cluster}
GatewayRef edge: {cluster: $cluster}
OnCluster objects: {after: [$alb, $dns, $edge]}
HttpsIngress web: {controller: $alb, dns: $dns, scheme: internet-facing, host: web.example.com, service: {name: web, port: 80}}
HttpRoute api: {gateway: $edge, host: api.example.com, service: {name: api, port: 80}}
Certificate cert: {dns: $dns, host: chart.example.com}
IngressAnnotations chart: {certificate: $cert}
PolicyDocument policy: {cluster: $cluster, policy: {clusterAutoscaler: true}}
`, 0)
	require.NoError(t, err)
	return app
}

func TestAnAppStackReadsAnExport(t *testing.T) {
	app := appStack(t)
	assert.Equal(t, "https://web.example.com", app.Exports["web.url"])
	assert.Equal(t, "https://api.example.com", app.Exports["api.url"])
	assert.Equal(t, app.Exports["cert.arn"], app.Exports["chart.annotations"].(map[string]string)["alb.ingress.kubernetes.io/certificate-arn"])
	assert.Contains(t, app.Exports["policy.json"], "autoscaling:SetDesiredCapacity")
}

func TestOnClusterComesAfterWhatItLists(t *testing.T) {
	stack := run(t, base+"AlbController alb: {cluster: $cluster}\nOnCluster objects: {after: [$cluster, $alb]}")
	assert.True(t, stack.DependsOn(stack.Get(t, "ekskit:index:OnCluster", "objects"), stack.OfType("kubernetes:helm.sh/v3:Release")[0]))

	second := `EksCluster second: {network: $vpc, version: "1.35", admins: ["arn:aws:iam::123456789012:role/deployer"]}`
	_, err := try(t, ekskittest.Options{}, base+second+"\nOnCluster objects: {after: [$cluster, $second]}", 0)
	assert.ErrorContains(t, err, "after has components of two clusters; make an OnCluster for each")
}
