package filesystem_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/team"
)

const (
	efsType = "aws:efs/fileSystem:FileSystem"
	key     = "arn:aws:kms:eu-west-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"
)

var zones = []string{"eu-west-1a", "eu-west-1b"}

func subnets(ids ...string) pulumi.StringArray { return pulumi.ToStringArray(ids) }

// program has a driver, unless that is nil, then the file system, then a team.
func program(driver *addon.EFSCSIArgs, args filesystem.Args) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		prod, err := ekskittest.NewCluster(ctx, "prod")
		if err == nil && driver != nil {
			given := *driver
			given.Cluster = prod
			_, err = addon.NewEFSCSI(ctx, "efs", &given)
		}
		if args.Cluster = prod; args.Zones == nil {
			args.Zones = zones
		}
		if err == nil {
			_, err = filesystem.New(ctx, "shared", &args)
		}
		if err == nil {
			_, err = team.New(ctx, "lab", &team.Args{Cluster: prod, Quota: team.Quota{CPU: "4"}})
		}
		return err
	}
}

func withDriver(args filesystem.Args) pulumi.RunFunc { return program(&addon.EFSCSIArgs{}, args) }

func kept(t *testing.T, stack *ekskittest.Stack) ekskittest.Resource {
	for _, r := range stack.OfType("Stash") {
		if strings.HasPrefix(r.Name, "shared-kept") {
			return r
		}
	}
	require.Fail(t, "the file system has no record that keeps it")
	return ekskittest.Resource{}
}

func TestDefaultsAreSafeAndWired(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, withDriver(filesystem.Args{}))
	assert.Empty(t, stack.Warnings)
	files, group, class := stack.Get(t, efsType, "shared-files"), stack.Get(t, "SecurityGroup", "shared-mounts"), stack.Get(t, "StorageClass", "shared-class")
	assert.Equal(t, true, files.Input("encrypted"))
	assert.Equal(t, "elastic", files.Text("throughputMode"))
	assert.True(t, files.Protect)
	backups, clients := stack.Get(t, "BackupPolicy", "shared-backups"), stack.Get(t, "FileSystemPolicy", "shared-clients")
	assert.Equal(t, "ENABLED", backups.Text("backupPolicy.status"))
	assert.Regexp(t, `"Effect":"Deny".*"aws:SecureTransport":\["false"\]`, clients.Text("policy"))

	rule := stack.Get(t, "SecurityGroupRule", "shared-nodes")
	plane := ekskittest.Resource{Inputs: stack.Get(t, "aws:eks/cluster:Cluster", "prod").Outputs}
	assert.Equal(t, plane.Text("vpcConfig.clusterSecurityGroupId"), rule.Text("sourceSecurityGroupId"))
	assert.EqualValues(t, 2049, rule.Input("fromPort"))
	assert.Equal(t, files.ID, class.Text("parameters.fileSystemId"))
	assert.Equal(t, "Retain", class.Text("reclaimPolicy"))
	assert.True(t, stack.DependsOn(class, stack.OfType("aws:eks/addon:Addon")[0]))

	record := kept(t, stack)
	assert.True(t, record.Protect)
	for zone, subnet := range map[string]string{"eu-west-1a": "subnet-0a", "eu-west-1b": "subnet-0b"} {
		target := stack.Get(t, "MountTarget", "shared-mount-"+zone)
		assert.Equal(t, subnet, target.Text("subnetId"))
		assert.Equal(t, []string{group.ID}, target.Texts("securityGroups"))
		assert.True(t, stack.DependsOn(stack.Get(t, "Namespace", "lab-namespace"), target), "pods go before their mount targets")
		assert.True(t, stack.DependsOn(record, target))
	}
	for _, part := range []ekskittest.Resource{backups, clients, rule, class} {
		assert.True(t, stack.DependsOn(record, part), "a refused destroy leaves %s", part.Name)
	}
}

func TestSettings(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, withDriver(filesystem.Args{
		KMSKey: pulumi.String(key), NoBackups: true, Disposable: true, AllowPlaintext: true, InfrequentAccessDays: 1,
		Throughput: filesystem.Provisioned, ProvisionedMiBps: 64, StorageClass: "homes", Owner: &filesystem.Owner{UID: 1000, GID: 100},
		ClientSecurityGroups: map[string]pulumi.StringInput{"pods": pulumi.String("sg-0123456789abcdef0")},
	}))
	files, class := stack.Get(t, efsType, "shared-files"), stack.Get(t, "StorageClass", "shared-class")
	assert.False(t, files.Protect || kept(t, stack).Protect)
	assert.Equal(t, key, files.Text("kmsKeyId"))
	assert.EqualValues(t, 64, files.Input("provisionedThroughputInMibps"))
	assert.Equal(t, "AFTER_1_DAY", files.Text("lifecyclePolicies[0].transitionToIa"))
	assert.Equal(t, "DISABLED", stack.Get(t, "BackupPolicy", "shared-backups").Text("backupPolicy.status"))
	assert.NotContains(t, stack.Get(t, "FileSystemPolicy", "shared-clients").Text("policy"), "Deny")
	assert.Equal(t, "sg-0123456789abcdef0", stack.Get(t, "SecurityGroupRule", "shared-client-pods").Text("sourceSecurityGroupId"))
	assert.Equal(t, []string{"homes", "1000", "100", "Delete"},
		[]string{class.Text("metadata.name"), class.Text("parameters.uid"), class.Text("parameters.gid"), class.Text("reclaimPolicy")})
}

func TestTheDriver(t *testing.T) {
	_, err := ekskittest.Try(ekskittest.Options{}, program(nil, filesystem.Args{}))
	assert.ErrorContains(t, err, "has no EFS driver")
	assert.Len(t, ekskittest.Run(t, ekskittest.Options{}, program(nil, filesystem.Args{HasDriver: true})).OfType("StorageClass"), 1)
	assert.Empty(t, ekskittest.Run(t, ekskittest.Options{}, program(nil, filesystem.Args{SkipStorageClass: true})).OfType("StorageClass"))

	limited := &addon.EFSCSIArgs{FileSystem: pulumi.String("fs-0123456789abcdef0")}
	_, err = ekskittest.Try(ekskittest.Options{}, program(limited, filesystem.Args{}))
	assert.ErrorContains(t, err, "already has the StorageClass efs")
	stack := ekskittest.Run(t, ekskittest.Options{}, program(limited, filesystem.Args{StorageClass: "shared"}))
	rights := stack.Get(t, "RolePolicy", "shared-driver-policy")
	assert.Equal(t, stack.Get(t, "Role", "efs-role").ID, rights.Text("role"))
	assert.Contains(t, rights.Text("policy"), "file-system/"+stack.Get(t, efsType, "shared-files").ID)
}

func TestMistakesMakeNoFileSystem(t *testing.T) {
	for want, args := range map[string]filesystem.Args{
		"Zones is empty":         {Zones: []string{}},
		`Zones[0] is "euw1-az1"`: {Zones: []string{"euw1-az1"}},
		`Zones is ["eu-west-1a"], but the subnets are in ["eu-west-1a" "eu-west-1b"]`: {Zones: zones[:1]},
		`but the subnets are in ["eu-west-1a"]`:                                       {SubnetIDs: subnets("subnet-0a")},
		"ProvisionedMiBps is 0":                                                       {Throughput: filesystem.Provisioned},
		"ProvisionedMiBps is 8":                                                       {ProvisionedMiBps: 8},
		"InfrequentAccessDays is 31":                                                  {InfrequentAccessDays: 31},
		"Owner.GID is -1":                                                             {Owner: &filesystem.Owner{GID: -1}},
		"SkipStorageClass is set":                                                     {SkipStorageClass: true, StorageClass: "homes"},
		`KMSKey is "alias/files"`:                                                     {KMSKey: pulumi.String("alias/files")},
		"only one of the region eu-west-1":                                            {KMSKey: pulumi.String(strings.Replace(key, "eu-west-1", "us-east-1", 1))},
	} {
		stack, err := ekskittest.Try(ekskittest.Options{}, withDriver(args))
		assert.ErrorContains(t, err, want)
		assert.Empty(t, stack.OfType(efsType), want)
	}

	group := pulumi.String("sg-0123456789abcdef0")
	_, err := ekskittest.Try(ekskittest.Options{}, withDriver(filesystem.Args{ClientSecurityGroups: map[string]pulumi.StringInput{"a": group, "b": group}}))
	assert.ErrorContains(t, err, `ClientSecurityGroups["b"] is "sg-0123456789abcdef0", which is the nodes' group or another entry's`)

	stack, err := ekskittest.Try(ekskittest.Options{Invoke: func(call ekskittest.Invoke) (map[string]any, error) {
		if call.Token == "aws:ec2/getSubnet:getSubnet" {
			return nil, errors.New("no matching EC2 Subnet found")
		}
		return nil, nil
	}}, withDriver(filesystem.Args{}))
	assert.ErrorContains(t, err, "pass the cluster's AWS provider")
	assert.Empty(t, stack.OfType(efsType))
}

func TestAMountTargetStaysInItsSubnet(t *testing.T) {
	inZoneOfLastLetter := func(call ekskittest.Invoke) (map[string]any, error) {
		if id, _ := call.Args["id"].(string); call.Token == "aws:ec2/getSubnet:getSubnet" {
			return map[string]any{"availabilityZone": "eu-west-1" + id[len(id)-1:]}, nil
		}
		return nil, nil
	}
	options := ekskittest.Options{Invoke: inZoneOfLastLetter}
	options.Previous = ekskittest.Run(t, options, withDriver(filesystem.Args{}))
	added := ekskittest.Run(t, options, withDriver(filesystem.Args{SubnetIDs: subnets("subnet-1a", "subnet-0a", "subnet-0b")}))
	assert.Len(t, added.OfType("MountTarget"), 2)
	assert.Equal(t, "subnet-0a", added.Get(t, "MountTarget", "shared-mount-eu-west-1a").Text("subnetId"))
	assert.Empty(t, added.Warnings)

	moved := ekskittest.Run(t, options, withDriver(filesystem.Args{Zones: zones[:1], SubnetIDs: subnets("subnet-1a")}))
	warnings := strings.Join(moved.Warnings, "\n")
	assert.Contains(t, warnings, "the mount target of eu-west-1a stays in subnet-0a")
	assert.Contains(t, warnings, `Zones lacks "eu-west-1b"`)
}

func TestAFirstPreviewKnowsTheZonesOfANewNetwork(t *testing.T) {
	preview := func(given []string) (*ekskittest.Stack, error) {
		return ekskittest.Try(ekskittest.Options{Preview: true}, func(ctx *pulumi.Context) error {
			vpc, err := network.New(ctx, "prod", &network.Args{Zones: zones})
			if err != nil {
				return err
			}
			prod, err := ekskittest.NewCluster(ctx, "prod")
			if err != nil {
				return err
			}
			prod = ekskittest.Vary(prod, func(info *components.ClusterInfo) { info.PrivateSubnetIDs = vpc.NetworkInfo().PrivateSubnetIDs })
			_, err = filesystem.New(ctx, "shared", &filesystem.Args{Cluster: prod, Zones: given, HasDriver: true})
			return err
		})
	}
	stack, err := preview(zones)
	assert.NoError(t, err)
	assert.Len(t, stack.OfType("MountTarget"), 2)
	_, err = preview([]string{"eu-west-1a", "eu-west-1c"})
	assert.ErrorContains(t, err, `but the subnets are in ["eu-west-1a" "eu-west-1b"]`)
}
