package session_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/team"
)

const platform = `
Network vpc: {zones: [eu-west-1a, eu-west-1b]}
EksCluster cluster:
  network: $vpc
  version: "1.35"
  admins: ["arn:aws:iam::123456789012:role/deployer"]
  access:
    ops: {principal: "arn:aws:iam::123456789012:role/ops", view: {clusterWide: true}, edit: {inNamespaces: [tools]}}
  coreDns: {configuration: {replicaCount: 3}}
  nodeGroups:
    default: {minSize: 2, maxSize: 5, subnetIds: $vpc.privateSubnetIds}
Karpenter karpenter:
  cluster: $cluster
  nodePools:
    default: {expireAfter: never, consolidateAfter: 90s, maxCpus: 40}
Addon efs: {efsCsi: {cluster: $cluster}, after: [$karpenter]}
FileSystem files: {cluster: $cluster, zones: [eu-west-1a, eu-west-1b], after: [$efs]}
AlbController alb:
  cluster: $cluster
  after: [$karpenter]
  tolerations: [{key: system, effect: NoSchedule}]
  values: {logLevel: debug, replicaCount: 3, podLabels: {cluster: $cluster.name}}
ExternalDns dns: {cluster: $cluster, zones: [{name: example.com}], after: [$karpenter]}
Team shop: {cluster: $cluster, noQuota: true, editors: ["arn:aws:iam::123456789012:role/dev"], after: [$alb, $dns, $files]}
Team blog: {cluster: $cluster, noQuota: true, viewers: ["arn:aws:iam::123456789012:role/dev"], after: [$shop]}
HelmAddon cache:
  cluster: $cluster
  after: [$shop]
  namespace: shop
  chart: cache
  repository: https://charts.example.com
  version: 1.0.0
  values: {token: $secret sesame, ratio: 0.5, extra: null, list: [1, {a: b}]}
IrsaRole reader:
  cluster: $cluster
  after: [$shop]
  namespace: shop
  serviceAccount: reader
  policies:
    logs: {s3Read: {bucket: logs, prefix: shop}}
    jobs: {sqsSend: [$karpenter.queueArn]}
    own: {statements: [{allow: ["ec2:Describe*"], patterns: ["*"], when: [{operator: Bool, key: "aws:SecureTransport", values: ["true"]}]}]}
kubernetes:core/v1:Service web: {metadata: {name: web, namespace: shop}, spec: {ports: [{port: 80}]}}
HttpsIngress site:
  controller: $alb
  dns: $dns
  after: [$shop]
  namespace: shop
  scheme: internet-facing
  host: shop.example.com
  service: {resource: $web}
ClusterExport exported: {cluster: $cluster, controllers: [$alb, $dns], after: [$efs]}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func platformInGo(ctx *pulumi.Context) error {
	const dev = "arn:aws:iam::123456789012:role/dev"
	zones := []string{"eu-west-1a", "eu-west-1b"}
	vpc := must(network.New(ctx, "vpc", &network.Args{Zones: zones}))
	cluster := must(ekscluster.New(ctx, "cluster", &ekscluster.Args{
		Network: vpc, Version: "1.35", Admins: []string{"arn:aws:iam::123456789012:role/deployer"},
		Access: map[string]ekscluster.Access{"ops": {
			Principal: pulumi.String("arn:aws:iam::123456789012:role/ops"), View: ekscluster.ClusterWide(), Edit: ekscluster.InNamespaces("tools"),
		}},
		CoreDNS:    ekscluster.Addon{Configuration: map[string]any{"replicaCount": 3}},
		NodeGroups: map[string]ekscluster.NodeGroup{"default": {MinSize: 2, MaxSize: 5, SubnetIDs: vpc.PrivateSubnetIDs}},
	}))
	scaler := must(karpenter.New(ctx, "karpenter", &karpenter.Args{Cluster: cluster, NodePools: map[string]karpenter.NodePool{
		"default": {ExpireAfter: karpenter.Never, ConsolidateAfter: 90 * time.Second, MaxCPUs: 40},
	}}))
	must(addon.NewEFSCSI(ctx, "efs", &addon.EFSCSIArgs{Cluster: cluster}))
	must(filesystem.New(ctx, "files", &filesystem.Args{Cluster: cluster, Zones: zones}))
	alb := must(albcontroller.New(ctx, "alb", &albcontroller.Args{
		Cluster: cluster, Tolerations: components.Tolerations{{Key: "system", Effect: components.NoSchedule}},
		Values: pulumi.Map{"logLevel": pulumi.String("debug"), "replicaCount": pulumi.Int(3), "podLabels": pulumi.Map{"cluster": cluster.Name}},
	}))
	dns := must(externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.com"}}}))
	must(team.New(ctx, "shop", &team.Args{Cluster: cluster, NoQuota: true, Editors: []string{dev}}))
	must(team.New(ctx, "blog", &team.Args{Cluster: cluster, NoQuota: true, Viewers: []string{dev}}))
	must(helmaddon.New(ctx, "cache", &helmaddon.Args{
		Cluster: cluster, Namespace: "shop", Chart: "cache", Repository: "https://charts.example.com", Version: "1.0.0",
		Values: pulumi.Map{
			"token": pulumi.ToSecret("sesame"), "ratio": pulumi.Float64(0.5), "extra": nil, "list": pulumi.Array{pulumi.Int(1), pulumi.Map{"a": pulumi.String("b")}},
		},
	}))
	must(irsarole.New(ctx, "reader", &irsarole.Args{Cluster: cluster, Namespace: "shop", ServiceAccount: "reader", Policies: map[string]policies.Policy{
		"logs": policies.S3Read(pulumi.String("logs"), pulumi.String("shop")),
		"jobs": policies.SQSSend(scaler.QueueARN),
		"own":  policies.New(policies.Allow("ec2:Describe*").OnMatching(pulumi.String("*")).When(policies.Bool, "aws:SecureTransport", pulumi.String("true"))),
	}}))
	var service corev1.Service
	must(0, ctx.RegisterResource("kubernetes:core/v1:Service", "web", pulumi.ToMap(map[string]any{
		"metadata": map[string]any{"name": "web", "namespace": "shop"}, "spec": map[string]any{"ports": []any{map[string]any{"port": 80}}},
	}), &service))
	must(httpsingress.New(ctx, "site", &httpsingress.Args{
		Controller: alb, DNS: dns, Namespace: pulumi.String("shop"), Scheme: httpsingress.Public, Host: "shop.example.com", Service: httpsingress.Service{Resource: &service},
	}))
	return clusterref.Export(ctx, "cluster", cluster, alb, dns)
}

func TestTwentyOrdersOfArrivalGiveTheGraphOfTheGoProgram(t *testing.T) {
	for seed := range uint64(20) {
		options := ekskittest.Options{Preview: seed%2 == 1}
		inGo := ekskittest.Run(t, options, platformInGo)
		served, err := try(t, options, platform, seed)
		require.NoError(t, err)
		want, got := graph(inGo), graph(served)
		maps.DeleteFunc(got, func(_ string, r ekskittest.Resource) bool { return r.Type == "ekskit:index:ClusterExport" })
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
		for urn := range want {
			assert.Equal(t, want[urn], got[urn], "seed %d", seed)
		}
		require.False(t, t.Failed())
		require.Equal(t, inGo.Exports["cluster"], served.Exports["exported.value"])
		require.Greater(t, len(want), 150)
	}
}

func TestAMissingOrderIsRefusedWhicheverCallArrivesFirst(t *testing.T) {
	const two = base + "AlbController alb: {cluster: $cluster}\n"
	for name, c := range map[string]struct{ program, refusal string }{
		"a team needs the controller": {
			two + "Team shop: {cluster: $cluster, noQuota: true}",
			`team "shop" needs the load balancer controller, but its after lacks albcontroller "alb"; add that component to it`,
		},
		"a role needs the namespace": {
			base + "Team shop: {cluster: $cluster, noQuota: true}\nIrsaRole web: {cluster: $cluster, namespace: shop, serviceAccount: web}",
			`irsarole "web" needs the namespace "shop", but its after lacks team "shop"`,
		},
		"a controller in a team's namespace comes second": {
			base + "Team edge: {cluster: $cluster, noQuota: true}\nAlbController alb: {cluster: $cluster, namespace: edge}",
			`albcontroller "alb" needs the namespace "edge", but its after lacks team "edge"`,
		},
		"a controller may wait for nodes": {two + "Karpenter nodes: {cluster: $cluster}", `albcontroller "alb" needs Karpenter's nodes, but its after lacks karpenter "nodes"`},
		"an export lists the add-ons": {
			base + "Addon metrics: {metricsServer: {cluster: $cluster}}\nClusterExport out: {cluster: $cluster}", `ClusterExport "out" needs to know all that is to be exported, but its after lacks addon "metrics"`,
		},
		"a chart needs its companion": {
			base + "CertManager certs: {cluster: $cluster}\n" +
				"HelmAddon app: {cluster: $cluster, namespace: app, chart: app, repository: https://charts.example.com, version: 1.0.0, values: {certManager: {enabled: true}}}",
			`helmaddon "app" needs the installer of cert-manager, but its after lacks helmaddon "certs"`,
		},
		"the first team makes a member's entry": {
			base + `Team a: {cluster: $cluster, noQuota: true, editors: &dev ["arn:aws:iam::123456789012:role/dev"]}` + "\nTeam b: {cluster: $cluster, noQuota: true, viewers: *dev}",
			`team "b" shares a member with another, but its after lacks team "a"`,
		},
		"a member that a preview does not know": {
			base + "a:b:Role dev: {}\nTeam a: {cluster: $cluster, noQuota: true, members: &dev {dev: {principal: $dev.value, access: Edit}}}\nTeam b: {cluster: $cluster, noQuota: true, members: *dev}",
			`team "b" shares a member with another, but its after lacks team "a"`,
		},
		"the first chart holds the namespace": {
			base + "CertManager a: {cluster: $cluster, namespace: tools}\nExternalSecrets b: {cluster: $cluster, namespace: tools, secretPrefixes: [a/]}",
			`helmaddon "b" shares the namespace "tools" with another, but its after lacks helmaddon "a"`,
		},
		"the wrong way round": {
			base + "Team shop: {cluster: $cluster, noQuota: true}\nAlbController alb: {cluster: $cluster, after: [$shop]}",
			`comes too late for team "shop", which needs the load balancer controller; list this component in that one's after, and not the other way round, or list that one in its dependsOn`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(6) {
				_, err := try(t, ekskittest.Options{Preview: true}, c.program, seed)
				assert.ErrorContains(t, err, c.refusal, "seed %d", seed)
			}
		})
	}
}

func TestDependsOnAndOutputsGiveOrderToo(t *testing.T) {
	for seed := range uint64(4) {
		stack, err := try(t, ekskittest.Options{}, base+`
Team shop: {cluster: $cluster, noQuota: true}
AlbController alb: {cluster: $cluster, dependsOn: [$shop]}
IrsaRole web: {cluster: $cluster, namespace: $shop.namespace, serviceAccount: web}
`, seed)
		require.NoError(t, err)
		namespace := stack.OfType("kubernetes:core/v1:Namespace")[0]
		account := slices.IndexFunc(stack.Resources, func(r ekskittest.Resource) bool { return r.Text("metadata.name") == "web" })
		assert.True(t, stack.DependsOn(stack.Resources[account], namespace))
		assert.True(t, stack.DependsOn(stack.Get(t, "ekskit:index:AlbController", "alb"), namespace))
	}
}

func TestMistakesGetTheCausesThatTheyGetInGo(t *testing.T) {
	const served = base + "AlbController alb: {cluster: $cluster}\nExternalDns dns: {cluster: $cluster, zones: [{name: example.com}]}\n"
	for mistake, inGo := range map[string]func(*pulumi.Context, components.Cluster, components.Controller, components.DNS) error{
		"AlbController second: {cluster: $cluster, after: [$alb]}": func(ctx *pulumi.Context, cluster components.Cluster, _ components.Controller, _ components.DNS) error {
			_, err := albcontroller.New(ctx, "second", &albcontroller.Args{Cluster: cluster})
			return err
		},
		"HttpsIngress web: {controller: $alb, dns: $dns, scheme: internal, host: a.example.org, service: {name: web, port: 80}}": func(
			ctx *pulumi.Context, _ components.Cluster, alb components.Controller, dns components.DNS,
		) error {
			_, err := httpsingress.New(ctx, "web", &httpsingress.Args{
				Controller: alb, DNS: dns, Scheme: httpsingress.Internal, Host: "a.example.org", Service: httpsingress.Service{Name: pulumi.String("web"), Port: 80},
			})
			return err
		},
	} {
		_, want := ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
			vpc := must(network.New(ctx, "vpc", &network.Args{Zones: []string{"eu-west-1a", "eu-west-1b"}}))
			cluster := must(ekscluster.New(ctx, "cluster", &ekscluster.Args{Network: vpc, Version: "1.35", Admins: []string{"arn:aws:iam::123456789012:role/deployer"}}))
			alb := must(albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster}))
			return inGo(ctx, cluster, alb, must(externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: "example.com"}}})))
		})
		_, got := try(t, ekskittest.Options{}, served+mistake, 0)
		require.Error(t, want)
		require.Error(t, got)
		assert.Equal(t, strings.ToLower(want.Error()), strings.ToLower(got.Error()))
		assert.NotEqual(t, want.Error(), got.Error(), "the property is spelt as the program spells it")
	}
}
