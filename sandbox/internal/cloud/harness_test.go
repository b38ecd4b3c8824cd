package cloud_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/cloud"
	"example.com/ekskit/sandbox/internal/cloud/awsapi"
	"example.com/ekskit/sandbox/internal/plane"
	"example.com/ekskit/sandbox/internal/proc"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// One moto serves every test. Each test has an account of its own in it.
var (
	motoURL  string
	servers  toolchain.Servers
	accounts atomic.Int64
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		m.Run()
		return
	}
	if err := withMoto(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withMoto(run func()) error {
	ctx := context.Background()
	cache, err := toolchain.Open(os.Stderr)
	if err != nil {
		return err
	}
	if servers, err = cache.Servers(ctx); err != nil {
		return err
	}
	port, err := proc.FreePort()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "cloud-test-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	argv, env, err := cloud.MotoCommand(servers.Python, dir, port)
	if err != nil {
		return err
	}
	moto, err := proc.Start(proc.Spec{
		Name: "moto", Path: argv[0], Args: argv[1:], Env: append(env, "HOME="+dir), LogFile: filepath.Join(dir, "moto.log"),
	})
	if err != nil {
		return err
	}
	defer moto.Kill()
	if err := moto.WaitReady(ctx, proc.Listening(port)); err != nil {
		return err
	}
	motoURL = "http://" + proc.Loopback(port)
	run()
	return nil
}

// fakePlane is a launcher of one control plane, and that plane.
type fakePlane struct {
	launchErr error
	spec      plane.Spec
	nodes     []plane.Node
	joined    []plane.Node
	stopped   bool
	// drain is nil for nodes that drain at once.
	drain func(context.Context) error
}

var tokenKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func (p *fakePlane) Launch(_ context.Context, spec plane.Spec) (plane.Plane, error) {
	p.spec = spec
	return p, p.launchErr
}
func (p *fakePlane) Endpoint() string             { return "https://127.0.0.1:1" }
func (p *fakePlane) CertificateAuthority() []byte { return []byte("PEM") }
func (p *fakePlane) TokenKey() *rsa.PublicKey     { return &tokenKey().PublicKey }
func (p *fakePlane) Stop() error                  { p.stopped = true; return nil }
func (p *fakePlane) SetNodes(_ context.Context, nodes []plane.Node) error {
	p.nodes = nodes
	return nil
}

func (p *fakePlane) Join(_ context.Context, node plane.Node) error {
	p.joined = append(p.joined, node)
	return nil
}

func (p *fakePlane) Leave(_ context.Context, ids []string) error {
	p.joined = slices.DeleteFunc(p.joined, func(n plane.Node) bool { return slices.Contains(ids, n.InstanceID) })
	return nil
}

func (p *fakePlane) Drain(ctx context.Context, _ []plane.Node) error {
	if p.drain == nil {
		return nil
	}
	return p.drain(ctx)
}

// world is a Cloud, seen by an unrestricted role of a new account.
type world struct {
	awsapi.Scope
	t      *testing.T
	ctx    context.Context
	cloud  *cloud.Cloud
	plane  *fakePlane
	url    string
	admin  cloud.Credentials
	config aws.Config
	ec2    *ec2.Client
	eks    *eks.Client
	iam    *iam.Client
}

func newWorld(t *testing.T, region string) *world {
	t.Helper()
	if testing.Short() {
		t.Skip("needs moto")
	}
	w := &world{t: t, ctx: t.Context(), plane: &fakePlane{}, Scope: awsapi.Scope{Account: newAccount(), Region: region}}
	w.cloud = cloud.New(cloud.Config{MotoURL: motoURL, Launcher: w.plane})
	server := httptest.NewServer(w.cloud)
	t.Cleanup(func() {
		server.Close()
		require.NoError(t, w.cloud.Close())
	})
	w.url = server.URL
	w.admin = must(w.cloud.Credentials(w.ctx, w.iamARN("role/ops/admin")))
	w.config = w.as(w.admin)
	w.ec2, w.eks, w.iam = ec2.NewFromConfig(w.config), eks.NewFromConfig(w.config), iam.NewFromConfig(w.config)
	return w
}

func newAccount() string { return fmt.Sprint(200000000000 + accounts.Add(1)) }

func (w *world) as(c cloud.Credentials) aws.Config {
	return aws.Config{
		Region: w.Region, BaseEndpoint: &w.url, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(c.AccessKeyID, c.SecretAccessKey, c.SessionToken),
	}
}

func (w *world) iamARN(resource string) string {
	return fmt.Sprintf("arn:%s:iam::%s:%s", w.Partition(), w.Account, resource)
}

func (w *world) inventory() *cloud.Inventory {
	return must(w.cloud.AccountInventory(w.ctx, w.Account, w.Region))
}

func document(statements string) *string {
	return aws.String(`{"Version":"2012-10-17","Statement":[` + statements + `]}`)
}

func (w *world) role(name, trust string) *string {
	return must(w.iam.CreateRole(w.ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: document(trust)})).Role.Arn
}

func (w *world) serviceRole(service string) *string {
	return w.role(service, `{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"`+service+`.amazonaws.com"}}`)
}

func (w *world) grant(role, statements string) {
	must(w.iam.PutRolePolicy(w.ctx, &iam.PutRolePolicyInput{RoleName: &role, PolicyName: aws.String("inline"), PolicyDocument: document(statements)}))
}

// network makes a VPC with a subnet in each of the zones, given by letter.
func (w *world) network(zones string) (vpc *string, subnets []string) {
	vpc = must(w.ec2.CreateVpc(w.ctx, &ec2.CreateVpcInput{CidrBlock: aws.String("10.0.0.0/16")})).Vpc.VpcId
	for i, zone := range zones {
		subnets = append(subnets, *must(w.ec2.CreateSubnet(w.ctx, &ec2.CreateSubnetInput{
			VpcId: vpc, CidrBlock: aws.String(fmt.Sprintf("10.0.%d.0/24", i)), AvailabilityZone: aws.String(w.Region + string(zone)),
		})).Subnet.SubnetId)
	}
	return vpc, subnets
}

func (w *world) securityGroup(vpc *string, name string) *string {
	return must(w.ec2.CreateSecurityGroup(w.ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: &name, Description: &name})).GroupId
}

var clusterName = aws.String("demo")

// clusterInput is a valid request, with the role and network that it needs.
func (w *world) clusterInput() *eks.CreateClusterInput {
	_, subnets := w.network("ab")
	return &eks.CreateClusterInput{
		Name: clusterName, Version: aws.String("1.34"), RoleArn: w.serviceRole("eks"),
		ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: subnets}, BootstrapSelfManagedAddons: aws.Bool(false),
		AccessConfig: &ekstypes.CreateAccessConfigRequest{AuthenticationMode: "API", BootstrapClusterCreatorAdminPermissions: aws.Bool(false)},
	}
}

func (w *world) cluster() *ekstypes.Cluster {
	return must(w.eks.CreateCluster(w.ctx, w.clusterInput())).Cluster
}

// must is for steps that only set a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// refusal returns "Code: message" for a call that AWS refused, and "" for one that succeeded.
func refusal[T any](_ T, err error) string {
	var refused smithy.APIError
	switch {
	case err == nil:
		return ""
	case errors.As(err, &refused):
		return refused.ErrorCode() + ": " + refused.ErrorMessage()
	}
	return err.Error()
}
