// Command running takes over a cluster with all that runs on it, as docs/guides/take-over-what-runs.md describes.
package main

import (
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/irsarole"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/podidentity"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

type facts struct {
	VPC, Admin, Certificate, ControllerPolicy, DNSPolicy string
	Private, Public                                      []string
	// ReportsTrust, ReportsPolicy and JobsTrust are pasted from the preview's refusals.
	ReportsTrust, ReportsPolicy, JobsTrust string
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var known facts
		config.RequireObject(ctx, "facts", &known)
		// The component that "bare" names has only what is required. "later" makes changes that the adoption would refuse.
		stated := func(component string) bool { return config.Get(ctx, "bare") != component }
		later := config.GetBool(ctx, "later")

		group := ekscluster.NodeGroup{Adopt: true}
		if stated("nodes") {
			group.InstanceTypes, group.Size = []string{"t3.large"}, 2
		}
		cluster := fixture.Must(ekscluster.New(ctx, "main", &ekscluster.Args{
			Adopt: true, Name: "legacy", Version: "1.34", Admins: []string{known.Admin},
			Network: fixture.Must(network.New(ctx, "main", &network.Args{Existing: &network.Existing{
				VpcID: pulumi.String(known.VPC), PrivateSubnetIDs: pulumi.ToStringArray(known.Private), PublicSubnetIDs: pulumi.ToStringArray(known.Public),
			}})),
			Logs: ekscluster.Logs{Disabled: true}, PodNetwork: ekscluster.PodNetwork{NoNetworkPolicy: true},
			VpcCNI: ekscluster.Addon{TakeOver: true}, KubeProxy: ekscluster.Addon{TakeOver: true}, CoreDNS: ekscluster.Addon{TakeOver: true},
			PodIdentityAgent: &ekscluster.Addon{TakeOver: true}, NodeGroups: map[string]ekscluster.NodeGroup{"old": group},
		}))

		reports := &irsarole.Args{Cluster: cluster, Adopt: true, RoleName: "reports", Namespace: "default", ServiceAccount: "reports"}
		if stated("role") {
			reports.Role = components.RoleOptions{Path: "/apps/", MaxSessionDuration: 12 * time.Hour, PermissionsBoundary: pulumi.String("arn:aws:iam::aws:policy/ReadOnlyAccess")}
			reports.OtherTrust, reports.Tags = pulumi.String(known.ReportsTrust), pulumi.StringMap{"team": pulumi.String("shop")}
			reports.ManagedPolicies = pulumi.StringMap{"s3": pulumi.String("arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess")}
			reports.InlinePolicies = pulumi.StringMap{"queue": pulumi.String(known.ReportsPolicy)}
		}
		if later {
			reports.Role.MaxSessionDuration, reports.ManagedPolicies, reports.OtherTrust = 2*time.Hour, nil, nil
		}
		fixture.Must(irsarole.New(ctx, "reports", reports))
		fixture.Must(podidentity.New(ctx, "jobs", &podidentity.Args{
			Cluster: cluster, Adopt: true, RoleName: "jobs", Namespace: "default", ServiceAccount: "jobs", OtherTrust: pulumi.String(known.JobsTrust),
		}))
		roleOf := func(namespace, name, policy string) components.Identity {
			return fixture.Must(irsarole.New(ctx, name, &irsarole.Args{
				Cluster: cluster, Adopt: true, RoleName: name, Namespace: namespace, ServiceAccount: name, ManagedPolicies: pulumi.StringMap{"own": pulumi.String(policy)},
			}))
		}

		alb := fixture.Must(albcontroller.New(ctx, "alb", controllerArgs(cluster, roleOf("kube-system", "lb-controller", known.ControllerPolicy), stated("controller"))))

		dnsArgs := &externaldns.Args{
			Cluster: cluster, Adopt: true, RunningDeployment: "dns/records", Zones: []externaldns.Zone{{Name: "example.com"}},
			Identity: roleOf("dns", "records", known.DNSPolicy), Metrics: &externaldns.Metrics{},
		}
		if stated("dns") {
			dnsArgs.OwnerID, dnsArgs.TXTPrefix, dnsArgs.Interval = pulumi.String("legacy"), new("own."), 10*time.Second
			dnsArgs.Sources = []externaldns.Source{externaldns.Ingress}
		}
		dns := fixture.Must(externaldns.New(ctx, "dns", dnsArgs))

		shop := &httpsingress.Args{
			Controller: alb, DNS: dns, Adopt: true, Name: "storefront", Scheme: httpsingress.Public, Host: "shop.example.com",
			Service: httpsingress.Service{Name: pulumi.String("shop"), Port: 80},
		}
		if stated("ingress") {
			shop.CertificateARN, shop.DrainTime, shop.HealthCheck.Path = pulumi.String(known.Certificate), 300*time.Second, "/healthz"
			shop.Labels, shop.TLSPolicy = map[string]string{"app": "shop"}, "ELBSecurityPolicy-2016-08"
		}
		if later {
			shop.CertificateARN, shop.HealthCheck.Path, shop.OtherHosts = nil, "", []string{"www.example.com"}
		}
		fixture.Must(httpsingress.New(ctx, "shop", shop))
		return nil
	})
}

func controllerArgs(cluster components.Cluster, role components.Identity, stated bool) *albcontroller.Args {
	args := &albcontroller.Args{Cluster: cluster, Adopt: true, ReleaseName: "lb", Identity: role}
	if stated {
		args.ServiceWebhook, args.Values = true, pulumi.Map{"replicaCount": pulumi.Int(1)}
	}
	return args
}
