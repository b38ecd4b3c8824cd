package conformance

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/argocd"
	"example.com/ekskit/components/certificate"
	"example.com/ekskit/components/clusterref"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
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
	"example.com/ekskit/components/previewrole"
	"example.com/ekskit/components/pulumieks"
	"example.com/ekskit/components/secretstore"
	"example.com/ekskit/components/targetbinding"
	"example.com/ekskit/components/team"
	"example.com/ekskit/components/workstation"
)

// constructors has each component with its defaults, and with the options that add or name resources.
// Each has a golden file, so add a specimen rather than change one. The first of each constructor
// also runs in one program with all the others, so it is the one that has a role.
var constructors = []specimen{
	component("", network.New, func(*world) network.Args { return network.Args{Zones: []string{"eu-west-1a", "eu-west-1b"}} }),
	component("options", network.New, func(*world) network.Args {
		return network.Args{Zones: []string{"eu-west-1c", "eu-west-1a"}, CIDR: "10.8.0.0/20", NAT: network.NATPerZone, Tags: tags}
	}),
	component("existing", network.New, func(*world) network.Args {
		return network.Args{Existing: &network.Existing{VpcID: pulumi.String("vpc-0123456789abcdef0"), PrivateSubnetIDs: texts("subnet-0a", "subnet-0b")}}
	}),
	component("ipv6", network.New, func(*world) network.Args {
		return network.Args{
			Zones: []string{"eu-west-1a", "eu-west-1c"}, IPv6: true, DNS64: true,
			FlowLogs: &network.FlowLogs{BucketARN: pulumi.String("arn:aws:s3:::acme-logs/vpc/")},
		}
	}),
	component("private", network.New, func(*world) network.Args {
		return network.Args{
			Zones: []string{"eu-west-1a", "eu-west-1b"}, NAT: network.NoNAT, PublicSubnets: true, Tags: tags,
			Endpoints: []components.Endpoint{components.EndpointRoute53},
			FlowLogs:  &network.FlowLogs{Traffic: network.RejectedTraffic, RetentionDays: 30, Role: roleOptions},
		}
	}),
	component("ranges", network.New, func(*world) network.Args {
		return network.Args{
			Zones: []string{"eu-west-1a", "eu-west-1b"}, PublicNodes: true, SubnetSets: podSubnets,
			Subnets: map[string]network.ZoneRanges{
				"eu-west-1a": {Private: "10.0.0.0/20", Public: "10.0.64.0/24"}, "eu-west-1b": {Private: "10.0.16.0/20", Public: "10.0.65.0/24"},
			},
			NATElasticIPs: pulumi.StringMap{"eu-west-1a": pulumi.String("eipalloc-0123456789abcdef0")},
		}
	}),

	component("", ekscluster.New, func(w *world) ekscluster.Args {
		return ekscluster.Args{Network: w.network(), Version: "1.35", Admins: []string{iamARN + "role/deployer"}}
	}),
	component("options", ekscluster.New, func(w *world) ekscluster.Args {
		return ekscluster.Args{
			Network: w.network(), Version: "1.35", Admins: []string{iamARN + "role/deployer"}, Name: "prod", ServiceCIDR: "172.21.0.0/16",
			Access: map[string]ekscluster.Access{"team": {
				Principal: pulumi.String(iamARN + "role/team"), View: ekscluster.ClusterWide(), Edit: ekscluster.InNamespaces("shop"), Groups: []string{"shop"},
			}},
			NodeIngress: map[string]ekscluster.IngressRule{"vpn": {Port: 443, CIDR: pulumi.String("10.200.0.0/16")}},
			NodeGroups: map[string]ekscluster.NodeGroup{"system": {}, "batch": {
				InstanceTypes: []string{"m7g.large", "c7g.large"}, Spot: true, OS: ekscluster.Bottlerocket, MinSize: 1, MaxSize: 5,
				Labels: map[string]string{"pool": "batch"}, Taints: []ekscluster.Taint{{Key: "batch"}}, SecurityGroupIDs: pulumi.StringArray{group},
			}},
			Encryption: &ekscluster.Encryption{}, NodePolicies: managed, VpcCNIMechanism: components.PodIdentity, PodIdentityAgent: &ekscluster.Addon{},
			CoreDNS: ekscluster.Addon{Configuration: map[string]any{"replicaCount": 3}}, Kubeconfig: signIn, Roles: roleOptions, Tags: tags,
		}
	}),
	component("automode", ekscluster.New, func(w *world) ekscluster.Args {
		network := w.network()
		network.Info.Connectivity.DualStack = true
		return ekscluster.Args{
			Network: network, Version: "1.35", Admins: admins, IPFamily: components.IPv6,
			AutoMode:    &ekscluster.AutoMode{NodePolicies: managed},
			NodeIngress: map[string]ekscluster.IngressRule{"office": {Port: 443, CIDR: pulumi.String("2001:db8::/32")}},
		}
	}),
	component("fargate", ekscluster.New, func(w *world) ekscluster.Args {
		return ekscluster.Args{
			Network: w.network(), Version: "1.35", Admins: admins,
			FargateProfiles: map[string]ekscluster.FargateProfile{
				"system": {Selectors: []components.FargateSelector{{Namespace: "kube-system"}}},
				"apps": {
					Selectors: []components.FargateSelector{{Namespace: "shop-*", Labels: map[string]string{"tier": "web"}}},
					SubnetIDs: texts("subnet-0a"), ManagedPolicies: managed,
				},
			},
			Mirrors: components.Mirrors{Images: pulumi.String("registry.example.com/mirror"), Charts: "oci://registry.example.com/charts"},
		}
	}),
	component("nodes", ekscluster.New, func(w *world) ekscluster.Args {
		return ekscluster.Args{
			Network: w.network(), Version: "1.35", Admins: []string{iamARN + "role/deployer"},
			PodNetwork: ekscluster.PodNetwork{PrefixDelegation: true, NetworkPolicy: true},
			NodeGroups: map[string]ekscluster.NodeGroup{
				"own":    {Image: image, UserData: pulumi.String("#!/bin/sh\ntrue\n"), Kubelet: ekscluster.Kubelet{KubeReserved: map[string]string{"cpu": "250m"}}},
				"rocket": {Image: image, OS: ekscluster.Bottlerocket, UserData: pulumi.String("settings.motd = 'hello'"), Kubelet: ekscluster.Kubelet{MaxPods: 58}},
			},
		}
	}),
	component("groups", ekscluster.New, func(w *world) ekscluster.Args {
		network := w.network()
		network.Info.SubnetSets = map[string]map[string]pulumi.StringOutput{
			"pods": {"eu-west-1a": pulumi.String("subnet-2a").ToStringOutput(), "eu-west-1b": pulumi.String("subnet-2b").ToStringOutput()},
		}
		return ekscluster.Args{
			Network: network, Version: "1.35", Admins: admins, ClusterPolicies: managed,
			PodNetwork: ekscluster.PodNetwork{SubnetSet: "pods", SecurityGroups: true},
			NodeGroups: map[string]ekscluster.NodeGroup{
				"system": {OwnRole: true, Policies: managed, Tags: tags, Metadata: ekscluster.Metadata{HopLimit: 2}, DetailedMonitoring: true},
				"gpu": {
					GPU: true, InstanceTypes: []string{"g6.xlarge"}, MaxSize: 4, ScaleFromZero: &ekscluster.ScaleFromZero{}, After: []string{"system"},
					Disks: map[string]ekscluster.Disk{"/dev/xvdc": {SnapshotID: pulumi.String("snap-0123456789abcdef0")}},
				},
			},
		}
	}),

	component("", clusterref.ByName, func(*world) clusterref.NameArgs { return clusterref.NameArgs{Name: "shared"} }),
	component("options", clusterref.ByName, func(*world) clusterref.NameArgs {
		return clusterref.NameArgs{Name: "bare", CreateOIDCProvider: true, NodeSecurityGroupID: group, Kubeconfig: signIn, Roles: roleOptions, Tags: tags}
	}),
	component("", clusterref.FromStack, func(*world) clusterref.StackArgs { return clusterref.StackArgs{Stack: platformStack} }),
	component("", clusterref.FromOutputs, func(*world) clusterref.OutputsArgs { return clusterref.OutputsArgs{Name: pulumi.String("shared")} }),
	component("", pulumieks.New, func(w *world) pulumieks.Args { return pulumieks.Args{Cluster: pulumiEKS(w.ctx)} }),

	component("", team.New, func(w *world) team.Args {
		return team.Args{Cluster: w.cluster(), Namespace: "shop", Editors: []string{w.arn("iam", "role/shop")}, Quota: team.Quota{CPU: "4"}}
	}),
	component("options", team.New, func(w *world) team.Args {
		return team.Args{
			Cluster: w.cluster(), Namespace: "shop", Admins: []string{iamARN + "role/lead"}, Viewers: []string{iamARN + "user/auditor"},
			Members:       map[string]team.Member{"ci": {Principal: pulumi.Sprintf("%srole/ci", iamARN), Access: team.Edit}, "sso": {Group: "oidc:shop", Access: team.View}},
			Quota:         team.Quota{CPU: "4", Memory: "8Gi", Storage: "100Gi", Pods: 50, Other: map[string]string{"limits.memory": "16Gi"}},
			DefaultLimits: team.Resources{Memory: "512Mi"}, PodSecurity: team.Restricted,
			Hosts: []string{"shop.example.org"}, Public: true, IngressGroups: []string{"web"}, IngressClasses: []string{"nginx"},
			SecretStores: []string{"shop"}, Allow: []team.Exception{team.TargetGroups},
			Labels: map[string]string{"owner": "shop"}, Annotations: map[string]string{"example.com/chat": "#shop"}, Tags: tags,
		}
	}),
	component("noquota", team.New, func(w *world) team.Args { return team.Args{Cluster: w.cluster(), Namespace: "lab", NoQuota: true} }),
	component("", secretstore.New, func(w *world) secretstore.Args {
		return secretstore.Args{Team: w.team(), SecretPrefixes: texts("prod/shop/"), ParameterPaths: texts("/prod/shop"), HasOperator: true}
	}),
	component("", podsecuritygroup.New, func(w *world) podsecuritygroup.Args {
		return podsecuritygroup.Args{
			Cluster:   ekskittest.Vary(w.cluster(), func(info *components.ClusterInfo) { info.PodNetwork.SecurityGroups = true }),
			Namespace: pulumi.String("shop"), PodLabels: map[string]string{"app": "orders"}, SecurityGroupIDs: pulumi.StringArray{group},
		}
	}),
	component("", filesystem.New, func(w *world) filesystem.Args {
		inNetwork := ekskittest.Vary(w.cluster(), func(info *components.ClusterInfo) { info.VpcID = w.network().Info.VpcID })
		return filesystem.Args{Cluster: inNetwork, Zones: []string{w.zone("a"), w.zone("b")}, StorageClass: "shared", HasDriver: true}
	}),

	component("", irsarole.New, func(w *world) irsarole.Args {
		return irsarole.Args{Cluster: w.cluster(), Namespace: "shop", ServiceAccount: "web"}
	}),
	component("options", irsarole.New, func(w *world) irsarole.Args {
		return irsarole.Args{
			Cluster: w.cluster(), Namespace: "shop", ServiceAccount: "web", RoleName: "web", Role: roleOptions, Tags: tags,
			OtherAccounts: map[string]irsarole.Account{"standby": {Cluster: w.otherCluster(), Namespace: "shop", ServiceAccount: "web"}},
			Policies:      presets, ManagedPolicies: managed, InlinePolicies: inline,
		}
	}),
	component("", podidentity.New, func(w *world) podidentity.Args {
		return podidentity.Args{Cluster: w.cluster(), Namespace: "shop", ServiceAccount: w.unique("web")}
	}),
	component("options", podidentity.New, func(w *world) podidentity.Args {
		return podidentity.Args{
			Cluster: w.cluster(), Namespace: "shop", ServiceAccount: "web", Policies: presets, ManagedPolicies: managed, Role: roleOptions,
			OtherAccounts: map[string]podidentity.Account{"standby": {Cluster: w.otherCluster(), Namespace: "shop", ServiceAccount: "web", Provider: w.provider()}},
		}
	}),
	component("refresh", previewrole.New, func(w *world) previewrole.Args {
		return previewrole.Args{Cluster: w.cluster(), Repository: "acme@1/shop@2", Refresh: &previewrole.Refresh{}}
	}),
	component("", previewrole.New, func(w *world) previewrole.Args {
		return previewrole.Args{Cluster: w.cluster(), Repository: "acme/shop"}
	}),
	component("options", previewrole.New, func(w *world) previewrole.Args {
		return previewrole.Args{
			Cluster: w.cluster(), Repository: "acme@123/shop@456", CreateOIDCProvider: true, StateBucket: bucket, SecretsKey: keyID, Policies: presets,
			Refresh: &previewrole.Refresh{SecretNamespaces: []string{"shop"}, APIGroups: []string{"cert-manager.io"}}, Stacks: []string{"app/prod"},
		}
	}),

	component("", albcontroller.New, func(w *world) albcontroller.Args { return albcontroller.Args{Cluster: w.cluster()} }),
	component("options", albcontroller.New, func(w *world) albcontroller.Args {
		return albcontroller.Args{Cluster: w.cluster(), Mechanism: components.PodIdentity, Namespace: "ingress", BindingOnly: true, Values: values, Tags: tags}
	}),
	component("identity", albcontroller.New, func(w *world) albcontroller.Args {
		return albcontroller.Args{Cluster: w.cluster(), Identity: w.identity("ingress")}
	}),
	component("gateways", albcontroller.New, func(w *world) albcontroller.Args {
		return albcontroller.Args{Cluster: w.cluster(), GatewayAPI: &albcontroller.GatewayAPI{}}
	}),
	component("rolesonly", albcontroller.New, func(w *world) albcontroller.Args { return albcontroller.Args{Cluster: w.cluster(), RolesOnly: true} }),

	component("", externaldns.New, func(w *world) externaldns.Args {
		return externaldns.Args{Cluster: w.cluster(), Zones: []externaldns.Zone{{Name: "example.com"}}}
	}),
	component("options", externaldns.New, func(w *world) externaldns.Args {
		return externaldns.Args{
			Cluster: w.cluster(), Identity: w.identity("dns"), Zones: []externaldns.Zone{{Name: "example.com", ID: pulumi.String("Z2")}},
			Domains: []string{"dev.example.com"}, MatchLabels: map[string]string{"dns": "dev"}, ExtraArgs: []string{"--log-level=debug"},
			OtherAccount: &externaldns.OtherAccount{RoleARN: pulumi.String("arn:aws:iam::210987654321:role/zones"), Provider: w.provider()},
		}
	}),
	component("rolesonly", externaldns.New, func(w *world) externaldns.Args {
		return externaldns.Args{Cluster: w.cluster(), Zones: []externaldns.Zone{{Name: "example.com"}}, RolesOnly: true, Values: values}
	}),

	component("", httpsingress.New, func(w *world) httpsingress.Args {
		return httpsingress.Args{
			Controller: w.runningController(), DNS: w.runningDNS(), Scheme: httpsingress.Public, Host: "shop.example.com",
			Service: httpsingress.Service{Resource: w.service()},
		}
	}),
	component("options", httpsingress.New, func(w *world) httpsingress.Args {
		return httpsingress.Args{
			Controller: w.controller(false), DNS: w.dns(false), Scheme: httpsingress.Internal, Group: "web", Namespace: pulumi.String("shop"),
			Host: "example.com", OtherHosts: []string{"*.example.com", "api.shop.example.com"}, SecurityGroupIDs: pulumi.StringArray{group},
			Service: httpsingress.Service{Name: pulumi.String("web"), Port: 80}, Tags: tags,
			Routes: []httpsingress.Route{{Path: "/api", Service: httpsingress.Service{Name: pulumi.String("api"), PortName: "http"}}},
		}
	}),
	component("automode", httpsingress.New, func(w *world) httpsingress.Args {
		return httpsingress.Args{
			Cluster: w.mirroredAutoMode(), DNS: w.dns(false), Scheme: httpsingress.Public, DualStack: true, Group: "web", Host: "shop.example.com",
			Service: httpsingress.Service{Resource: w.service()},
		}
	}),
	component("traffic", httpsingress.New, func(w *world) httpsingress.Args {
		web, next := httpsingress.Service{Resource: w.service()}, httpsingress.Service{Name: pulumi.String("next"), Port: 443, Protocol: httpsingress.HTTPS}
		return httpsingress.Args{
			Controller: w.controller(false), DNS: w.dns(false), Scheme: httpsingress.Public, Host: "shop.example.com", DNSWeight: new(10),
			Backends: []httpsingress.Backend{{Service: web, Weight: 90}, {Service: next, Weight: 10}},
			Routes: []httpsingress.Route{
				{Path: "/hooks", Service: web, NoLogin: true},
				{Path: "/old", Match: httpsingress.Match{Methods: []string{"GET"}}, Redirect: &httpsingress.Redirect{Path: "/"}},
			},
			Login: login(), AccessLogs: &httpsingress.AccessLogs{}, ClientCertificates: &httpsingress.ClientCertificates{CABundle: caBundle},
		}
	}),
	component("", certificate.New, func(w *world) certificate.Args {
		return certificate.Args{DNS: w.dns(false), Host: "*.charts.example.com", OtherHosts: []string{"charts.example.com"}, Tags: tags}
	}),
	component("", nlb.New, func(w *world) nlb.Args {
		return nlb.Args{
			Controller: w.runningController(), DNS: w.runningDNS(), Scheme: nlb.Internal, Host: "broker.example.com",
			Selector: pulumi.StringMap{"app": pulumi.String("broker")}, Ports: []nlb.Port{{Port: 1883}},
		}
	}),
	component("options", nlb.New, func(w *world) nlb.Args {
		return nlb.Args{
			Controller: w.controller(false), DNS: w.dns(false), Scheme: nlb.Public, Host: "broker.example.com", Namespace: pulumi.String("shop"),
			Selector: pulumi.StringMap{"app": pulumi.String("broker")}, AllowedCIDRs: texts("198.51.100.0/24"), HealthCheck: nlb.HealthCheck{Port: 1883}, Tags: tags,
			Ports: []nlb.Port{{Port: 8883, Protocol: nlb.TLS, TargetPort: 1883}, {Port: 5683, Protocol: nlb.UDP}},
		}
	}),
	component("", gateway.New, func(w *world) gateway.Args { return w.gatewayArgs() }),
	component("options", gateway.New, func(w *world) gateway.Args {
		args := w.gatewayArgs()
		args.Scheme, args.AllowedCIDRs, args.Tags = gateway.Public, texts("198.51.100.0/24"), tags
		args.AccessLogs, args.ClientCertificates = &gateway.AccessLogs{}, &gateway.ClientCertificates{CABundle: caBundle}
		return args
	}),
	component("", gateway.NewHTTPRoute, func(w *world) gateway.HTTPRouteArgs {
		return gateway.HTTPRouteArgs{Gateway: w.gateway(), Host: "web.apps.example.com", Service: gateway.Service{Name: pulumi.String("site"), Port: 80}}
	}),
	component("options", gateway.NewHTTPRoute, func(w *world) gateway.HTTPRouteArgs {
		return gateway.HTTPRouteArgs{
			Gateway: w.gateway(), Host: "web.apps.example.com", Login: login(), Rules: []gateway.HTTPRule{{Path: "/metrics", Answer: &gateway.Answer{Status: 404}}},
			Backends: []gateway.Backend{
				{Service: gateway.Service{Name: pulumi.String("site"), Port: 80}, Weight: 90},
				{Service: gateway.Service{Name: pulumi.String("next"), Port: 80, HealthCheck: gateway.HealthCheck{Path: "/up"}}, Weight: 10},
			},
		}
	}),
	component("", gateway.NewGRPCRoute, func(w *world) gateway.GRPCRouteArgs {
		return gateway.GRPCRouteArgs{Gateway: w.gateway(), Host: "api.apps.example.com", Service: gateway.Service{Name: pulumi.String("api"), Port: 9090}}
	}),
	component("", targetbinding.New, func(w *world) targetbinding.Args {
		return targetbinding.Args{
			Controller: w.runningController(), TargetGroupARN: pulumi.String(w.arn("elasticloadbalancing", "targetgroup/web/0123456789abcdef")),
			SecurityGroupID: group, Service: pulumi.String("web"), Port: 80, TargetPort: 8080,
		}
	}),

	component("options", addon.New, func(w *world) addon.Args {
		return addon.Args{Cluster: w.cluster(), Name: "amazon-cloudwatch-observability", Mechanism: components.PodIdentity, Policies: presets, Tags: tags}
	}),
	component("", addon.New, func(w *world) addon.Args { return addon.Args{Cluster: w.cluster(), Name: "snapshot-controller"} }),
	component("", addon.NewPodIdentityAgent, func(w *world) addon.PodIdentityAgentArgs { return addon.PodIdentityAgentArgs{Cluster: w.cluster()} }),
	component("", addon.NewEBSCSI, func(w *world) addon.EBSCSIArgs { return addon.EBSCSIArgs{Cluster: w.cluster()} }),
	component("options", addon.NewEBSCSI, func(w *world) addon.EBSCSIArgs {
		return addon.EBSCSIArgs{Cluster: w.cluster(), KMSKey: keyID, StorageClass: "disks", RetainVolumes: true, RolesOnly: true, Values: values}
	}),
	component("builtin", addon.NewEBSCSI, func(w *world) addon.EBSCSIArgs { return addon.EBSCSIArgs{Cluster: w.mirroredAutoMode(), BuiltIn: true} }),
	component("", addon.NewEFSCSI, func(w *world) addon.EFSCSIArgs { return addon.EFSCSIArgs{Cluster: w.cluster(), FileSystem: fileSystem} }),
	component("", addon.NewMetricsServer, func(w *world) addon.MetricsServerArgs { return addon.MetricsServerArgs{Cluster: w.cluster()} }),

	component("options", helmaddon.New, func(w *world) helmaddon.Args {
		return helmaddon.Args{
			Cluster: w.cluster(), Repository: "oci://registry.example.com/charts/reports", Version: "1.4.2", Namespace: "shop", Values: values,
			Wiring: helmaddon.Wiring{ServiceAccount: "worker.serviceAccount"}, Policies: presets, ManagedPolicies: managed,
		}
	}),
	component("", helmaddon.New, func(w *world) helmaddon.Args {
		return helmaddon.Args{Cluster: w.cluster(), Repository: "https://charts.example.com", Chart: "reports", Version: "1.4.2"}
	}),
	component("mirrored", helmaddon.New, func(w *world) helmaddon.Args {
		return helmaddon.Args{Cluster: w.mirroredAutoMode(), Chart: "velero", Version: "11.1.1", Images: map[string]string{"image.repository": "velero/velero"}}
	}),
	component("", helmaddon.NewCertManager, func(w *world) helmaddon.CertManagerArgs {
		return helmaddon.CertManagerArgs{Cluster: w.cluster(), Zones: zoneIDs}
	}),
	component("", helmaddon.NewExternalSecrets, func(w *world) helmaddon.ExternalSecretsArgs {
		return helmaddon.ExternalSecretsArgs{Cluster: w.cluster(), SecretPrefixes: texts("prod/")}
	}),
	component("", helmaddon.NewClusterAutoscaler, func(w *world) helmaddon.ClusterAutoscalerArgs {
		return helmaddon.ClusterAutoscalerArgs{Cluster: w.cluster()}
	}),

	component("skippools", karpenter.New, func(w *world) karpenter.Args { return karpenter.Args{Cluster: w.cluster(), SkipPools: true} }),
	component("", karpenter.New, func(w *world) karpenter.Args { return karpenter.Args{Cluster: w.cluster()} }),
	component("options", karpenter.New, func(w *world) karpenter.Args {
		return karpenter.Args{
			Cluster: w.cluster(), Mechanism: components.PodIdentity, Namespace: "karpenter", NodePools: pools, NodeClasses: classes,
			NodePolicies: managed, NodeRole: roleOptions, Policies: presets, Role: roleOptions, Tags: tags, Values: values,
		}
	}),
	component("rolesonly", karpenter.New, func(w *world) karpenter.Args { return karpenter.Args{Cluster: w.cluster(), RolesOnly: true} }),
	component("", karpenter.NewPools, func(w *world) karpenter.PoolsArgs {
		return karpenter.PoolsArgs{Karpenter: w.karpenter(), InstalledBy: w.installer(), NodePools: pools, NodeClasses: classes}
	}),
	component("gpu", karpenter.NewPools, func(w *world) karpenter.PoolsArgs {
		return karpenter.PoolsArgs{Karpenter: w.karpenter(), InstalledBy: w.installer(), NodePools: gpuPools, NodeClasses: ownClasses}
	}),
	component("automode", karpenter.NewPools, func(w *world) karpenter.PoolsArgs {
		return karpenter.PoolsArgs{Cluster: w.mirroredAutoMode(), NodePools: gpuPools, NodeClasses: ownClasses}
	}),

	component("options", argocd.New, func(w *world) argocd.Args {
		return argocd.Args{
			Cluster: w.cluster(), Controller: w.controller(true), DNS: w.dns(true), Handovers: w.handovers(),
			Root:    &argocd.Root{Repository: pulumi.String("https://git.example.com/platform.git"), Path: "clusters/prod"},
			Ingress: &httpsingress.Args{Scheme: httpsingress.Internal, Host: "argo.example.com"},
		}
	}),
	component("", argocd.New, func(w *world) argocd.Args { return argocd.Args{Cluster: w.cluster()} }),
	component("binding", argocd.New, func(w *world) argocd.Args {
		return argocd.Args{
			Cluster: w.cluster(), Controller: w.controller(false), Host: "argo.example.com",
			Binding: &targetbinding.Args{TargetGroupARN: pulumi.String(w.arn("elasticloadbalancing", "targetgroup/argo/0123456789abcdef")), SecurityGroupID: group},
		}
	}),

	component("", workstation.New, func(w *world) workstation.Args {
		return workstation.Args{Cluster: w.cluster(), Network: w.networkOfCluster()}
	}),
	component("options", workstation.New, func(w *world) workstation.Args {
		return workstation.Args{
			Cluster: w.cluster(), Network: w.networkOfCluster(), Access: workstation.Edit, Namespaces: []string{"shop"}, InstanceType: "t4g.small",
			Packages: []string{"git"}, Aliases: map[string]string{"pods": "kubectl get pods"}, Policies: presets, Role: roleOptions,
		}
	}),
}
