// Package filesystem makes an EFS file system that a cluster's pods can share: encrypted, backed up and protected, with a
// mount target in each zone, a security group, and a StorageClass for the EFS driver.
package filesystem

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/naming"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/role"
	"example.com/ekskit/components/internal/storage"
	"example.com/ekskit/components/policies"
)

const token = "ekskit:index:FileSystem"

// FileSystem is an EFS file system that the cluster's pods can mount.
type FileSystem struct {
	pulumi.ResourceState

	// ID is for a PersistentVolume's volumeHandle. It resolves once the file system can be mounted.
	ID pulumi.StringOutput
	// ARN is for policies, access points and backup plans.
	ARN pulumi.StringOutput
	// SecurityGroupID is the mount targets' group, to which you may add rules.
	SecurityGroupID pulumi.StringOutput
	// StorageClass is for a claim's storageClassName, which it orders after the file system. It is empty with SkipStorageClass.
	StorageClass pulumi.StringOutput
	// Options is for a Kubernetes object that uses the file system. It carries the cluster's provider and that order.
	Options pulumi.ResourceOption
}

// builder registers the children of a FileSystem.
type builder struct {
	plan
	ctx       *pulumi.Context
	faults    *check.Faults
	component *FileSystem
	// parts are what clients and backups need, which a refused destroy must leave.
	parts []pulumi.Resource
}

// New creates the file system and all that a claim needs to use it.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*FileSystem, error) {
	f := check.New(ctx, "filesystem", name)
	p := check.OrZero(args).resolve(f)
	book := ledger.Of(f, p.cluster)
	drivers := book.Follow(ledger.Volumes)
	// A pod hangs on a mount whose target has gone, so teams and charts must go first.
	book.Provide(opts, ledger.Volumes)
	if err := f.Err(); err != nil {
		return nil, err
	}
	c := &FileSystem{}
	if err := ctx.RegisterComponentResource(token, name, c, opts...); err != nil {
		return nil, err
	}
	b := &builder{plan: p, ctx: ctx, faults: f, component: c}
	place := b.placement()
	id, err := b.fileSystem(place.checked())
	if err != nil {
		return nil, err
	}
	if err := b.mountTargets(id, place); err != nil {
		return nil, err
	}
	if err := b.admitDriver(book, id); err != nil {
		return nil, err
	}
	className := ""
	if p.class != nil {
		p.class.Parameters["fileSystemId"] = id
		class, err := p.class.Create(f, p.cluster, c, slices.Concat(drivers, b.parts))
		if err != nil {
			return nil, err
		}
		className, b.parts = p.class.Name, append(b.parts, class)
	}
	if err := output.Keep(ctx, name, c, !p.cluster.Disposable, b.parts); err != nil {
		return nil, err
	}
	if err := book.Ready(c, b.parts...); err != nil {
		return nil, err
	}
	c.ID, c.StorageClass = output.After(ctx, id, b.parts), output.After(ctx, pulumi.String(className).ToStringOutput(), b.parts)
	c.Options = cluster.Options(p.cluster, b.parts)
	return c, ctx.RegisterResourceOutputs(c, pulumi.Map{"fileSystemId": id})
}

// aws registers by token, which spares importers the SDK's EFS and EC2 packages.
func (b *builder) aws(token, suffix string, inputs pulumi.Map, resource pulumi.Resource, opts ...pulumi.ResourceOption) error {
	b.parts = append(b.parts, resource)
	return output.RegisterAWS(b.ctx, token, b.faults.Name()+suffix, inputs, resource, pulumi.Parent(b.component), pulumi.Composite(opts...))
}

func (b *builder) tags() pulumi.StringMap {
	tags := pulumi.StringMap{"Name": rename.Text(b.faults, b.component, "").ApplyT(check.AsTag).(pulumi.StringOutput)}
	maps.Copy(tags, b.Tags)
	return tags
}

// fileSystem registers the file system with its policies, and returns its ID.
func (b *builder) fileSystem(placed pulumi.ResourceOption) (id pulumi.StringOutput, err error) {
	name, tags := b.faults.Name(), b.tags()
	inputs := pulumi.Map{
		"encrypted": pulumi.Bool(true), "throughputMode": pulumi.String(b.Throughput), "tags": tags,
		// The provider would derive one from the name, which may pass EFS's 64 characters.
		"creationToken": b.cluster.ARN.ApplyT(func(arn string) string { return naming.Unique(name, 64, arn, b.ctx.Project(), b.ctx.Stack(), name) }),
	}
	if b.KMSKey != nil {
		inputs["kmsKeyId"] = b.KMSKey
	}
	if b.Throughput == Provisioned {
		inputs["provisionedThroughputInMibps"] = pulumi.Int(b.ProvisionedMiBps)
	}
	if days := b.InfrequentAccessDays; days != 0 {
		after := fmt.Sprintf("AFTER_%d_DAYS", days)
		if days == 1 {
			after = "AFTER_1_DAY"
		}
		inputs["lifecyclePolicies"] = pulumi.Array{pulumi.StringMap{"transitionToIa": pulumi.String(after)}}
	}
	var files struct {
		pulumi.CustomResourceState
		ARN pulumi.StringOutput `pulumi:"arn"`
	}
	// Two cannot share a token, so a disposable one goes before its replacement. Protection refuses that for any other.
	err = b.aws("aws:efs/fileSystem:FileSystem", "-files", inputs, &files, output.Protect(!b.cluster.Disposable),
		output.OnlyIfNew("creationToken"), pulumi.DeleteBeforeReplace(true), placed, b.faults.TagsFit(b.component, tags),
		b.faults.Within("KMSKey", b.KMSKey, check.Place{Partition: b.cluster.Partition, Region: b.cluster.Region}))
	if err != nil {
		return id, err
	}
	id, b.component.ARN = files.ID().ToStringOutput(), files.ARN

	backups := "ENABLED"
	if b.NoBackups {
		backups = "DISABLED"
	}
	err = b.aws("aws:efs/backupPolicy:BackupPolicy", "-backups",
		pulumi.Map{"fileSystemId": id, "backupPolicy": pulumi.StringMap{"status": pulumi.String(backups)}}, &pulumi.CustomResourceState{})
	if err != nil {
		return id, err
	}
	return id, b.aws("aws:efs/fileSystemPolicy:FileSystemPolicy", "-clients",
		pulumi.Map{"fileSystemId": id, "policy": files.ARN.ApplyT(b.clientPolicy)}, &pulumi.CustomResourceState{})
}

// clientPolicy names no principal, since the driver mounts without signing in. The security group decides who gets that far.
func (p plan) clientPolicy(arn string) string {
	when := func(deny bool, key, value string) policy.Statement {
		return policy.Statement{
			Deny: deny, Principal: map[string]string{"AWS": "*"}, Resource: []string{arn}, Condition: policy.Conditions{"Bool": {key: {value}}},
			Action: []string{"elasticfilesystem:ClientMount", "elasticfilesystem:ClientRootAccess", "elasticfilesystem:ClientWrite"},
		}
	}
	mounted := when(false, "elasticfilesystem:AccessedViaMountTarget", "true")
	if p.AllowPlaintext {
		return policy.Allow(mounted)
	}
	return policy.Allow(mounted, when(true, "aws:SecureTransport", "false"))
}

// admitDriver lets a driver that is limited to another file system make access points in this one too.
func (b *builder) admitDriver(book ledger.Book, id pulumi.StringOutput) error {
	driver, limited := ledger.Find[storage.LimitedRole](book, storage.EFSDriver)
	if !limited {
		return nil
	}
	name := b.faults.Name()
	document := policy.Bind(b.faults, "", b.cluster, policies.EFSCSI(policies.EFSCSIArgs{FileSystems: pulumi.StringArray{id}}))
	rights, err := role.PutInline(b.ctx, name+"-driver-policy", b.cluster, driver.Value.Name, "filesystem-"+naming.Label(name, 63), document, b.component)
	b.parts = append(b.parts, rights)
	return err
}
