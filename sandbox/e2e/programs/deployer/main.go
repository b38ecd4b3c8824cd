// Command deployer has every kind of AWS resource that the library creates, under a tag that a test changes.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"

	"example.com/ekskit/components"
	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/httpsingress"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/workstation"
	"example.com/ekskit/sandbox/e2e/programs/internal/fixture"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		var zones, admins []string
		config.RequireObject(ctx, "zones", &zones)
		config.RequireObject(ctx, "admins", &admins)
		domain := config.Require(ctx, "domain")
		tags := pulumi.StringMap{config.Require(ctx, "tag"): pulumi.String("yes")}

		vpc := fixture.Must(network.New(ctx, "all", &network.Args{
			Zones: zones, IPv6: true, FlowLogs: &network.FlowLogs{Disposable: true}, Tags: tags,
			Endpoints:  []components.Endpoint{components.EndpointS3, components.EndpointSTS},
			SubnetSets: map[string]network.SubnetSet{"spare": {SecondaryCIDRs: []string{"100.64.0.0/16"}}},
		}))
		cluster := fixture.Must(ekscluster.New(ctx, "all", &ekscluster.Args{
			Network: vpc, Disposable: true, Version: "1.35", Admins: admins, Encryption: &ekscluster.Encryption{}, PodIdentityAgent: &ekscluster.Addon{}, Tags: tags,
			NodeGroups:      map[string]ekscluster.NodeGroup{"default": {MinSize: 2, MaxSize: 3}},
			FargateProfiles: map[string]ekscluster.FargateProfile{"jobs": {Selectors: []components.FargateSelector{{Namespace: "jobs"}}}},
		}))
		fixture.Must(karpenter.New(ctx, "karpenter", &karpenter.Args{Cluster: cluster, Mechanism: components.PodIdentity, Tags: tags}))
		fixture.Must(workstation.New(ctx, "desk", &workstation.Args{Cluster: cluster, Network: vpc, Tags: tags}))
		fixture.Must(filesystem.New(ctx, "files", &filesystem.Args{Cluster: cluster, Zones: zones, SkipStorageClass: true, InfrequentAccessDays: 30, Tags: tags}))
		fixture.Must(httpsingress.New(ctx, "app", &httpsingress.Args{
			Controller: fixture.Must(albcontroller.New(ctx, "alb", &albcontroller.Args{Cluster: cluster})),
			DNS:        fixture.Must(externaldns.New(ctx, "dns", &externaldns.Args{Cluster: cluster, Zones: []externaldns.Zone{{Name: domain}}})),
			Scheme:     httpsingress.Public, Host: "app." + domain, Service: fixture.NewService(ctx, "app", cluster.Provider), Tags: tags,
			AccessLogs: &httpsingress.AccessLogs{}, ClientCertificates: &httpsingress.ClientCertificates{CABundle: caBundle},
		}))
		return nil
	})
}

// caBundle is a certificate whose key was thrown away.
const caBundle = pulumi.String(`-----BEGIN CERTIFICATE-----
MIIBgTCCASegAwIBAgIUVvMUZB9mRSawDkOQu7F4ZwaO3/0wCgYIKoZIzj0EAwIw
FTETMBEGA1UEAwwKRXhhbXBsZSBDQTAgFw0yNjEyMzEyMzQzNTFaGA8yMTI2MTIw
NzIzNDM1MVowFTETMBEGA1UEAwwKRXhhbXBsZSBDQTBZMBMGByqGSM49AgEGCCqG
SM49AwEHA0IABNEd1ij8b2v0u2nXWx7JMVYKqYOyaCRDzdGwgVIJ3oyzr9KnAlTg
1tJ4D2bVKlPRBSF3ok9nRLCkf7TElJec4vSjUzBRMB0GA1UdDgQWBBR/iSspCAhn
Rsx8G3arjgBZg7rvEjAfBgNVHSMEGDAWgBR/iSspCAhnRsx8G3arjgBZg7rvEjAP
BgNVHRMBAf8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIEiedQflvFWNi0JNxQ2A
4P2lt2EH2RGeWOlSJ+oARF8MAiEAxiMXoO1qPCC/tlfNhDnP3MjE2QPBRcUyi+Cv
tzY4gf4=
-----END CERTIFICATE-----
`)
