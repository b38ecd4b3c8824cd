// Command everything deploys each component that the sandbox can run, on a cluster of its own. Given
// the key "platform", it is instead an app on that stack's cluster.
//
// Later releases run this copy, so keep its keys, and add each new component. Change nothing else, except to take an upgrade step.
package main

import (
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/lb"
	appsv1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	corev1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	metav1 "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/argocd"
	"example.com/ekskit/components/certificate"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/gateway"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/nlb"
	"example.com/ekskit/components/podidentity"
	"example.com/ekskit/components/podsecuritygroup"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/previewrole"
	"example.com/ekskit/components/rollout"
	"example.com/ekskit/components/secretstore"
	"example.com/ekskit/components/targetbinding"
	"example.com/ekskit/components/team"
	"example.com/ekskit/components/workstation"
)

const clusterName = "everything"

var readData = map[string]policies.Policy{"read": policies.S3Read(pulumi.String("acme-data"), nil)}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		if stack := config.Get(ctx, "platform"); stack != "" {
			app(ctx, stack)
			return nil
		}
		return platform(ctx)
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func platform(ctx *pulumi.Context) error {
	zones := strings.Split(config.Require(ctx, "zones"), ",")
	vpc := must(network.New(ctx, "platform", &network.Args{
		Zones: zones, CIDR: "10.8.0.0/20", NAT: network.NATPerZone, SubnetSets: map[string]network.SubnetSet{"pods": {SecondaryCIDRs: []string{"100.64.0.0/16"}}},
	}))
	cluster := must(ekscluster.New(ctx, "platform", &ekscluster.Args{
		Network: vpc, Name: clusterName, Version: "1.35", Admins: []string{config.Require(ctx, "admins")}, ServiceCIDR: "172.21.0.0/16",
		Encryption: &ekscluster.Encryption{}, Roles: components.RoleOptions{Path: "/platform/"},
		PodNetwork:  ekscluster.PodNetwork{NetworkPolicy: true, SubnetSet: "pods", SecurityGroups: true},
		NodeIngress: map[string]ekscluster.IngressRule{"vpn": {Port: 443, CIDR: pulumi.String("10.200.0.0/16")}},
		NodeGroups: map[string]ekscluster.NodeGroup{
			"system": {},
			"batch":  {InstanceTypes: []string{"m6g.large"}, Spot: true, OS: ekscluster.Bottlerocket, MinSize: 1, MaxSize: 5},
		},
	}))
	must(addon.NewPodIdentityAgent(ctx, "agent", &addon.PodIdentityAgentArgs{Cluster: cluster}))
	must(addon.NewEBSCSI(ctx, "ebs", &addon.EBSCSIArgs{Cluster: cluster}))
	must(addon.NewEFSCSI(ctx, "efs", &addon.EFSCSIArgs{Cluster: cluster, FileSystem: pulumi.String("fs-0123456789abcdef0")}))
	must(filesystem.New(ctx, "files", &filesystem.Args{Cluster: cluster, Zones: zones, StorageClass: "files"}))
	must(addon.New(ctx, "cloudwatch", &addon.Args{Cluster: cluster, Name: "amazon-cloudwatch-observability", Mechanism: components.PodIdentity}))

	must(karpenter.New(ctx, "karpenter", &karpenter.Args{Cluster: cluster}))
	alb := must(albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster, Mechanism: components.PodIdentity, GatewayAPI: &albcontroller.GatewayAPI{}}))
	dns := must(externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: config.Require(ctx, "domain")}}}))

	must(helmaddon.NewCertManager(ctx, "certs", &helmaddon.CertManagerArgs{Cluster: cluster, Zones: pulumi.StringArray{pulumi.String("Z0123456789ABC")}}))
	must(helmaddon.NewClusterAutoscaler(ctx, "autoscaler", &helmaddon.ClusterAutoscalerArgs{Cluster: cluster}))
	must(helmaddon.NewExternalSecrets(ctx, "secrets", &helmaddon.ExternalSecretsArgs{Cluster: cluster, SecretPrefixes: pulumi.StringArray{pulumi.String("prod/")}}))
	must(helmaddon.New(ctx, "chart", &helmaddon.Args{
		Cluster: cluster, Repository: "https://kubernetes-sigs.github.io/aws-efs-csi-driver", Chart: "aws-efs-csi-driver", Version: "4.4.1",
		SecondCopy: true, Namespace: "storage", Wiring: helmaddon.Wiring{ServiceAccount: "controller.serviceAccount"}, Policies: readData,
	}))
	metrics := must(addon.NewMetricsServer(ctx, "metrics", &addon.MetricsServerArgs{Cluster: cluster, RolesOnly: true}))
	must(argocd.New(ctx, "argo", &argocd.Args{Cluster: cluster, Handovers: []components.Handover{metrics}}))

	lead := must(iam.NewUser(ctx, "lead", nil))
	shop := must(team.New(ctx, "shop", &team.Args{
		Cluster: cluster, Quota: team.Quota{CPU: "8"}, Members: map[string]team.Member{"lead": {Principal: lead.Arn, Access: team.Edit}},
	}))
	// No operator runs in the sandbox.
	must(secretstore.New(ctx, "shop", &secretstore.Args{Team: shop, SecretPrefixes: pulumi.StringArray{pulumi.String("shop/")}, SkipWait: true}))
	orders := must(ec2.NewSecurityGroup(ctx, "orders", &ec2.SecurityGroupArgs{VpcId: cluster.ClusterInfo().VpcID}))
	must(podsecuritygroup.New(ctx, "orders", &podsecuritygroup.Args{
		Cluster: cluster, Namespace: pulumi.String("shop"), PodLabels: map[string]string{"app": "orders"}, SecurityGroupIDs: pulumi.StringArray{orders.ID()},
	}))

	must(workstation.New(ctx, "desk", &workstation.Args{Cluster: cluster, Network: vpc}))
	must(previewrole.New(ctx, "preview", &previewrole.Args{
		Cluster: cluster, Repository: "acme/shop", CreateOIDCProvider: true, Refresh: &previewrole.Refresh{SecretNamespaces: []string{"kube-system"}},
	}))

	apps := "*.apps." + config.Require(ctx, "domain")
	edge := must(gateway.New(ctx, "edge", &gateway.Args{Controller: alb, DNS: dns, Scheme: gateway.Internal, Hosts: map[string][]string{"default": {apps}}}))
	must(certificate.New(ctx, "charts", &certificate.Args{DNS: dns, Host: "*.charts." + config.Require(ctx, "domain")}))

	return clusterref.Export(ctx, "cluster", cluster, alb, dns, edge)
}

func app(ctx *pulumi.Context, stack string) {
	named := must(clusterref.ByName(ctx, "named", &clusterref.NameArgs{Name: clusterName}))
	must(irsarole.New(ctx, "reports", &irsarole.Args{
		Cluster: named, Namespace: "default", ServiceAccount: "reports", Policies: readData,
		ManagedPolicies: pulumi.StringMap{"s3": pulumi.String("AmazonS3ReadOnlyAccess")},
	}))

	cluster := must(clusterref.FromStack(ctx, "platform", &clusterref.StackArgs{Stack: stack}))
	must(podidentity.New(ctx, "web", &podidentity.Args{Cluster: cluster, Namespace: "default", ServiceAccount: "web", Policies: readData}))
	// With no pod behind it, the HttpsIngress would wait for one.
	labels := pulumi.StringMap{"app": pulumi.String("web")}
	pods := must(rollout.NewDeployment(ctx, "web", &appsv1.DeploymentArgs{Spec: appsv1.DeploymentSpecArgs{
		Selector: metav1.LabelSelectorArgs{MatchLabels: labels},
		Template: corev1.PodTemplateSpecArgs{
			Metadata: metav1.ObjectMetaArgs{Labels: labels},
			Spec: corev1.PodSpecArgs{Containers: corev1.ContainerArray{corev1.ContainerArgs{
				Name: pulumi.String("web"), Image: pulumi.String("ghcr.io/acme/web:1.0"),
				Ports: corev1.ContainerPortArray{corev1.ContainerPortArgs{ContainerPort: pulumi.Int(80)}},
			}}},
		},
	}}, pulumi.Provider(cluster.Provider)))
	service := must(corev1.NewService(ctx, "web", &corev1.ServiceArgs{
		Spec: corev1.ServiceSpecArgs{Selector: labels, Ports: corev1.ServicePortArray{corev1.ServicePortArgs{Port: pulumi.Int(80)}}},
	}, pulumi.Provider(cluster.Provider), pulumi.DependsOn([]pulumi.Resource{pods})))
	alb := must(albcontroller.FromStack(cluster))
	must(httpsingress.New(ctx, "shop", &httpsingress.Args{
		Controller: alb, DNS: must(externaldns.FromStack(cluster, nil)), Scheme: httpsingress.Internal,
		Host: "shop." + config.Require(ctx, "domain"), Service: httpsingress.Service{Resource: service},
	}))

	domain, edge := config.Require(ctx, "domain"), must(gateway.FromStack(cluster, nil))
	must(gateway.NewHTTPRoute(ctx, "web", &gateway.HTTPRouteArgs{Gateway: edge, Host: "web.apps." + domain, Service: gateway.Service{Resource: service}}))
	api := must(corev1.NewService(ctx, "api", &corev1.ServiceArgs{
		Spec: corev1.ServiceSpecArgs{Selector: labels, Ports: corev1.ServicePortArray{corev1.ServicePortArgs{Port: pulumi.Int(80)}}},
	}, pulumi.Provider(cluster.Provider), pulumi.DependsOn([]pulumi.Resource{pods})))
	must(gateway.NewGRPCRoute(ctx, "api", &gateway.GRPCRouteArgs{Gateway: edge, Host: "api.apps." + domain, Service: gateway.Service{Resource: api}}))
	must(nlb.New(ctx, "raw", &nlb.Args{
		Controller: alb, DNS: must(externaldns.FromStack(cluster, nil)), Scheme: nlb.Internal, Host: "raw." + domain, Selector: labels, Ports: []nlb.Port{{Port: 80}},
	}))

	vpcID := cluster.ClusterInfo().VpcID
	targets := must(lb.NewTargetGroup(ctx, "web", &lb.TargetGroupArgs{VpcId: vpcID, TargetType: pulumi.String("ip"), Protocol: pulumi.String("HTTP"), Port: pulumi.Int(80)}))
	must(targetbinding.New(ctx, "web", &targetbinding.Args{
		Controller: alb, TargetGroupARN: targets.Arn, SecurityGroupID: must(ec2.NewSecurityGroup(ctx, "web", &ec2.SecurityGroupArgs{VpcId: vpcID})).ID(),
		Service: service.Metadata.Name().Elem(), Port: 80, TargetPort: 80,
	}))
}
