package conformance

import (
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/policies"
	"example.com/ekskit/components/traffic"
)

// The values that specimens share.
const (
	keyID       = pulumi.String("1234abcd-12ab-34cd-56ef-1234567890ab")
	fileSystem  = pulumi.String("fs-0123456789abcdef0")
	group       = pulumi.String("sg-0123456789abcdef0")
	targetGroup = pulumi.String("arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/0123456789abcdef")
	image       = pulumi.String("ami-0123456789abcdef0")
	bucket      = pulumi.String("acme-data")
	folder      = pulumi.String("reports")
	document    = pulumi.String(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sqs:ListQueues","Resource":"*"}]}`)
)

var (
	tags        = pulumi.StringMap{"team": pulumi.String("shop")}
	roleOptions = components.RoleOptions{Path: "/platform/", PermissionsBoundary: pulumi.String(iamARN + "policy/boundary")}
	presets     = map[string]policies.Policy{"read": policies.S3Read(bucket, folder)}
	managed     = pulumi.StringMap{"s3": pulumi.String("AmazonS3ReadOnlyAccess")}
	inline      = pulumi.StringMap{"queues": document}
	values      = pulumi.Map{"resources": pulumi.Map{"limits": pulumi.StringMap{"memory": pulumi.String("1Gi")}}}
	signIn      = components.KubeconfigOptions{Profile: "prod", RoleARN: pulumi.String(iamARN + "role/admin")}
	admins      = []string{iamARN + "role/deployer"}
	zoneIDs     = texts("Z0123456789ABC")
	keyIDs      = pulumi.StringArray{keyID}
)

var (
	pools = map[string]karpenter.NodePool{"apps": {}, "batch": {
		Class: "own", Spot: true, Architectures: []karpenter.Architecture{karpenter.ARM64}, InstanceTypes: []string{"m7g.large"},
		Requirements: []karpenter.Requirement{{Key: "topology.kubernetes.io/zone", Values: []string{"eu-west-1a", "us-gov-west-1a", "cn-north-1a"}}},
		Labels:       map[string]string{"pool": "batch"}, Taints: []karpenter.Taint{{Key: "batch"}},
		Budgets: []karpenter.Budget{{Nodes: "0", Reasons: []karpenter.Reason{karpenter.Drifted}, Schedule: "0 9 * * 1-5", Duration: time.Hour}},
	}}
	classes = map[string]karpenter.NodeClass{"default": {ImageAlias: "bottlerocket@v1.53.0"}, "own": {
		ImageIDs: texts("ami-0123456789abcdef0"), UserData: pulumi.String("#!/bin/sh\n"), SubnetIDs: texts("subnet-0a"), SecurityGroupIDs: pulumi.StringArray{group},
		Kubelet: karpenter.Kubelet{MaxPods: 110, KubeReserved: map[string]string{"cpu": "100m"}}, Tags: tags,
	}}
)

var gatewayHosts = map[string][]string{"default": {"*.apps.example.com"}}

func login() *traffic.Login {
	at := func(path string) pulumi.String { return pulumi.String("https://login.example.org" + path) }
	return &traffic.Login{OIDC: &traffic.OIDC{
		Issuer: at(""), AuthorizationEndpoint: at("/authorize"), TokenEndpoint: at("/token"), UserInfoEndpoint: at("/user"),
		ClientID: pulumi.String("shop"), ClientSecret: pulumi.String("correct-horse"),
	}}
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

var (
	podSubnets = map[string]network.SubnetSet{"pods": {SecondaryCIDRs: []string{"100.64.0.0/16"}}}
	gpuPools   = map[string]karpenter.NodePool{"gpu": {GPU: true, Class: "large"}}
	ownClasses = map[string]karpenter.NodeClass{"large": {DiskGiB: 200, OwnRole: true}}
)
