// Package workstation makes a small private instance from which people use a cluster. It is reached
// through Session Manager, opens no port, and has kubectl, helm and a kubeconfig ready.
package workstation

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/eks"
	"example.com/ekskit/components/internal/iam"
	"example.com/ekskit/components/internal/output"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/rename"
	"example.com/ekskit/components/internal/role"
)

const token = "ekskit:index:Workstation"

// A default session runs `sh` in /usr/bin, and reads none of the user's start-up files.
const connectFormat = `aws ssm start-session --region %s --target %s --document-name AWS-StartInteractiveCommand --parameters command="cd; exec bash -l"`

// Workstation is an instance with its own role and access to one cluster.
type Workstation struct {
	pulumi.ResourceState

	// Connect is the command that opens a shell on it. It needs the AWS CLI's Session Manager plugin.
	Connect pulumi.StringOutput
	// InstanceID is the EC2 instance, and the target of a session.
	InstanceID pulumi.StringOutput
	// RoleARN and RoleName identify the role that everyone on the instance acts as.
	RoleARN, RoleName pulumi.StringOutput
	// SecurityGroupID is for rules that let the workstation reach more, such as a database.
	SecurityGroupID pulumi.StringOutput
}

// builder registers the children of a Workstation.
type builder struct {
	plan
	ctx       *pulumi.Context
	name      string
	faults    *check.Faults
	component *Workstation
}

// New creates the role, its access entry, the path to the API server and the instance.
func New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Workstation, error) {
	f := check.New(ctx, "workstation", name)
	b := &builder{plan: check.OrZero(args).resolve(f), ctx: ctx, name: name, faults: f, component: &Workstation{}}
	if err := f.Err(); err != nil {
		return nil, err
	}
	w := b.component
	if err := ctx.RegisterComponentResource(token, name, w, opts...); err != nil {
		return nil, err
	}

	b.role.Trust = b.cluster.Partition.ApplyT(policy.TrustEC2).(pulumi.StringOutput)
	if b.sessionsOnly {
		b.role.Inline[sessionsPolicy] = sessionsOnly(b.role.Inline)
	}
	role, err := role.New(ctx, name+"-role", b.role, w)
	if err != nil {
		return nil, err
	}
	profile, err := iam.NewInstanceProfile(ctx, name, role.Name, b.role.Options.Path, b.Tags, b.parent())
	if err != nil {
		return nil, err
	}
	access, err := eks.NewAccess(ctx, name+"-access", eks.EntrySpec{
		ClusterName: b.cluster.Name, Partition: b.cluster.Partition, Principal: role.ARN,
		Grants: []eks.Grant{b.grant}, Groups: b.Groups, Tags: b.Tags,
	}, w)
	if err != nil {
		return nil, err
	}
	group, path, err := b.securityGroup()
	if err != nil {
		return nil, err
	}
	instance, err := b.instance(profile, group, slices.Concat(role.Ready, access, b.network.Ready, []pulumi.Resource{path}))
	if err != nil {
		return nil, err
	}

	w.InstanceID, w.SecurityGroupID = instance.ID().ToStringOutput(), group.ID().ToStringOutput()
	w.RoleARN, w.RoleName = role.ARN, role.Name
	w.Connect = pulumi.Sprintf(connectFormat, b.cluster.Region, w.InstanceID)
	return w, ctx.RegisterResourceOutputs(w, pulumi.Map{"connect": w.Connect, "roleArn": w.RoleARN})
}

func (b *builder) parent() pulumi.ResourceOrInvokeOption {
	return pulumi.Parent(b.component)
}

// namedTags name a resource in the console, where people choose the instance to connect to.
func (b *builder) namedTags() pulumi.StringMap {
	tags := pulumi.StringMap{"Name": pulumi.Sprintf("%s-%s", b.cluster.Name, rename.Label(b.faults, b.component))}
	maps.Copy(tags, b.Tags)
	return tags
}

func (b *builder) instance(profile, group *output.AWSResource, after []pulumi.Resource) (*output.AWSResource, error) {
	image, err := b.image()
	if err != nil {
		return nil, err
	}
	subnet, err := b.subnet()
	if err != nil {
		return nil, err
	}
	return output.NewAWS(b.ctx, "aws:ec2/instance:Instance", b.name+"-instance", pulumi.Map{
		"ami":                      image,
		"instanceType":             pulumi.String(b.InstanceType),
		"subnetId":                 subnet,
		"associatePublicIpAddress": pulumi.Bool(false),
		"vpcSecurityGroupIds":      pulumi.StringArray{group.ID()},
		"iamInstanceProfile":       profile.Name,
		"metadataOptions": pulumi.Map{
			"httpEndpoint":            pulumi.String("enabled"),
			"httpTokens":              pulumi.String("required"),
			"httpPutResponseHopLimit": pulumi.Int(1),
		},
		"rootBlockDevice": pulumi.Map{
			"volumeType": pulumi.String("gp3"),
			"volumeSize": pulumi.Int(b.DiskGiB),
			"encrypted":  pulumi.Bool(true),
			"tags":       b.namedTags(),
		},
		// A change restarts the instance, which keeps people's files, and the set-up runs at every boot.
		"userData": b.userData(),
		"tags":     b.namedTags(),
	}, b.parent(), pulumi.DependsOn(after), b.faults.TagsFit(b.component, b.namedTags()), b.subnetFits())
}
