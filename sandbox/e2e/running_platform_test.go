package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/albcontroller"
	"example.com/ekskit/components/externaldns"
	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/toolchain"
)

const (
	shopHost = "shop." + domain
	// anyPod is the trust policy that EKS's guide gives a role for Pod Identity.
	anyPod = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"},"Action":["sts:AssumeRole","sts:TagSession"]}]}`
)

// handMade is a platform that API calls, Helm and kubectl have made, and that serves shopHost.
type handMade struct {
	*world
	kubeconfig, oidcProvider string
	// facts are what programs/running needs to know of it.
	facts map[string]any
}

func (w *world) newHandMade() *handMade {
	t, ctx, clusters, roles := w.t, w.t.Context(), eks.NewFromConfig(w.AWSConfig()), iam.NewFromConfig(w.AWSConfig())
	p := &handMade{world: w, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	vpc, private, public := w.createVPCByHand()
	_, err := clusters.CreateCluster(ctx, &eks.CreateClusterInput{
		Name: aws.String(legacyName), Version: aws.String("1.34"), RoleArn: w.createRoleFor("legacy-cluster", `{"Service":"eks.amazonaws.com"}`),
		ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: private, EndpointPrivateAccess: aws.Bool(true)},
		AccessConfig:       &ekstypes.CreateAccessConfigRequest{AuthenticationMode: ekstypes.AuthenticationModeApiAndConfigMap},
	})
	w.finished(err)
	_, err = clusters.CreateNodegroup(ctx, &eks.CreateNodegroupInput{
		ClusterName: aws.String(legacyName), NodegroupName: aws.String("old"), NodeRole: w.createRoleFor("legacy-nodes", `{"Service":"ec2.amazonaws.com"}`),
		Subnets: private, InstanceTypes: []string{"t3.large"},
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: aws.Int32(2), DesiredSize: aws.Int32(2), MaxSize: aws.Int32(2)},
	})
	w.finished(err)
	issuer := must(clusters.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: aws.String(legacyName)})).Cluster.Identity.Oidc.Issuer
	p.oidcProvider = *must(roles.CreateOpenIDConnectProvider(ctx, &iam.CreateOpenIDConnectProviderInput{Url: issuer, ClientIDList: []string{"sts.amazonaws.com"}})).OpenIDConnectProviderArn
	w.aws("eks", "update-kubeconfig", "--name", legacyName, "--kubeconfig", p.kubeconfig)
	p.facts = map[string]any{"VPC": vpc, "Private": private, "Public": public, "Admin": w.DeployerARN(), "Certificate": w.issueCertificate(shopHost), "JobsTrust": anyPod}

	source := must(sandbox.ControllerSource(ctx, albcontroller.DefaultVersion))
	role := p.controllersRole("kube-system", "lb-controller", "ControllerPolicy", string(must(os.ReadFile(filepath.Join(source, "docs/install/iam_policy.json")))))
	p.helm("install", "lb", "aws-load-balancer-controller", "--repo=https://aws.github.io/eks-charts", "--version="+albcontroller.DefaultVersion, "--namespace=kube-system", "--wait",
		"--set=replicaCount=1,clusterName="+legacyName+",region="+w.Region()+",vpcId="+vpc, "--set=serviceAccount.name=lb-controller", `--set=serviceAccount.annotations.eks\.amazonaws\.com/role-arn=`+role)
	role = p.controllersRole("dns", "records", "DNSPolicy", `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"route53:*","Resource":"*"}]}`)
	p.helm("install", "records", "external-dns", "--repo=https://kubernetes-sigs.github.io/external-dns", "--version=1.21.1", "--namespace=dns", "--create-namespace", "--wait",
		"--set=image.repository=registry.k8s.io/external-dns/external-dns,image.tag="+externaldns.Version+",policy=sync,registry=txt,interval=10s,sources={ingress}",
		"--set=extraArgs={--txt-owner-id=legacy,--txt-prefix=own.,--enable-legacy-annotation-prefix}",
		"--set=serviceAccount.name=records", `--set=serviceAccount.annotations.eks\.amazonaws\.com/role-arn=`+role)

	manifest := filepath.Join(t.TempDir(), "running.yaml")
	require.NoError(t, os.WriteFile(manifest, []byte(strings.ReplaceAll(string(must(os.ReadFile("testdata/running.yaml"))), "${REPORTS_ROLE}", p.appsRoles())), 0o600))
	p.kubectl("apply", "-f", manifest)
	w.awaitOutcome(`^200 pod default/shop-`, visit{url: "https://" + shopHost})
	return p
}

func (w *world) createVPCByHand() (id string, private, public []string) {
	ctx, client := w.t.Context(), ec2.NewFromConfig(w.AWSConfig())
	vpc := must(client.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.20.0.0/16")})).Vpc.VpcId
	must(client.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: vpc, EnableDnsHostnames: &ec2types.AttributeBooleanValue{Value: aws.Bool(true)}}))
	tier := func(number int, role string, route *ec2.CreateRouteInput) (subnets []string) {
		route.RouteTableId, route.DestinationCidrBlock = must(client.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId, aws.String("0.0.0.0/0")
		must(client.CreateRoute(ctx, route))
		for i, zone := range []string{"a", "b"} {
			subnet := must(client.CreateSubnet(ctx, &ec2.CreateSubnetInput{
				VpcId: vpc, AvailabilityZone: aws.String(w.Region() + zone), CidrBlock: aws.String(fmt.Sprintf("10.20.%d.0/24", 2*number+i)),
				TagSpecifications: []ec2types.TagSpecification{{ResourceType: "subnet", Tags: []ec2types.Tag{{Key: aws.String("kubernetes.io/role/" + role), Value: aws.String("1")}}}},
			})).Subnet.SubnetId
			must(client.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: route.RouteTableId, SubnetId: subnet}))
			subnets = append(subnets, *subnet)
		}
		return subnets
	}
	gateway := must(client.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	must(client.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))
	public = tier(0, "elb", &ec2.CreateRouteInput{GatewayId: gateway})
	address := must(client.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: "vpc"})).AllocationId
	nat := must(client.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{SubnetId: &public[0], AllocationId: address})).NatGateway.NatGatewayId
	return *vpc, tier(1, "internal-elb", &ec2.CreateRouteInput{NatGatewayId: nat}), public
}

// trusting returns a trust policy as eksctl writes it, with any further statements.
func (p *handMade) trusting(namespace, account string, more ...string) *string {
	_, issuer, _ := strings.Cut(p.oidcProvider, ":oidc-provider/")
	statement := fmt.Sprintf(`{"Effect":"Allow","Principal":{"Federated":%q},"Action":"sts:AssumeRoleWithWebIdentity",`+
		`"Condition":{"StringEquals":{"%s:sub":"system:serviceaccount:%s:%s","%[2]s:aud":"sts.amazonaws.com"}}}`, p.oidcProvider, issuer, namespace, account)
	return aws.String(`{"Version":"2012-10-17","Statement":[` + strings.Join(append(more, statement), ",") + `]}`)
}

// controllersRole returns the ARN of a role that is named as its account, and notes that of its policy as a fact.
func (p *handMade) controllersRole(namespace, name, fact, document string) string {
	ctx, client := p.t.Context(), iam.NewFromConfig(p.AWSConfig())
	role := must(client.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: p.trusting(namespace, name)})).Role
	policy := must(client.CreatePolicy(ctx, &iam.CreatePolicyInput{PolicyName: &name, PolicyDocument: aws.String(strings.Join(strings.Fields(document), ""))})).Policy
	must(client.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &name, PolicyArn: policy.Arn}))
	p.facts[fact] = *policy.Arn
	return *role.Arn
}

// appsRoles makes "jobs", with its association, and returns the ARN of "reports", which has a setting of every kind.
func (p *handMade) appsRoles() string {
	ctx, client := p.t.Context(), iam.NewFromConfig(p.AWSConfig())
	jobs := must(client.CreateRole(ctx, &iam.CreateRoleInput{RoleName: aws.String("jobs"), AssumeRolePolicyDocument: aws.String(anyPod)})).Role
	must(eks.NewFromConfig(p.AWSConfig()).CreatePodIdentityAssociation(ctx, &eks.CreatePodIdentityAssociationInput{
		ClusterName: aws.String(legacyName), Namespace: aws.String("default"), ServiceAccount: aws.String("jobs"), RoleArn: jobs.Arn,
	}))
	reports := must(client.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName: aws.String("reports"), Path: aws.String("/apps/"), Description: aws.String("made by hand"), MaxSessionDuration: aws.Int32(43200),
		PermissionsBoundary: aws.String("arn:aws:iam::aws:policy/ReadOnlyAccess"), Tags: []iamtypes.Tag{{Key: aws.String("team"), Value: aws.String("shop")}},
		AssumeRolePolicyDocument: p.trusting("default", "reports", `{"Effect":"Allow","Principal":{"Service":"lambda.amazonaws.com"},"Action":"sts:AssumeRole"}`),
	})).Role
	must(client.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: reports.RoleName, PolicyArn: aws.String("arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess")}))
	must(client.PutRolePolicy(ctx, &iam.PutRolePolicyInput{
		RoleName: reports.RoleName, PolicyName: aws.String("queue"),
		PolicyDocument: aws.String(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sqs:ReceiveMessage","Resource":"*"}]}`),
	}))
	return *reports.Arn
}

func (p *handMade) run(program string, args ...string) string {
	p.t.Helper()
	out, err := p.Command(p.t.Context(), program, append([]string{"--kubeconfig", p.kubeconfig}, args...)...).CombinedOutput()
	require.NoError(p.t, err, "%s %s: %s", program, args, out)
	return string(out)
}

func (p *handMade) kubectl(args ...string) string { return p.run("kubectl", args...) }

func (p *handMade) helm(args ...string) {
	p.run(must(must(toolchain.Open(os.Stderr)).Helm(p.t.Context())), args...)
}
