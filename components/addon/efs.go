package addon

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/storage"
	"example.com/ekskit/components/policies"
)

// EFSCSIArgs describes the EFS driver. Only Cluster is required.
type EFSCSIArgs struct {
	// Cluster is where it runs. Required.
	Cluster components.Cluster
	// FileSystem is the ID or ARN of a file system that exists, and that the nodes can reach. It gets a StorageClass, and the role is
	// limited to it and to those of filesystem.New in this program. Omitted, there is no class, and the role has AWS's policy for all.
	FileSystem pulumi.StringInput
	// StorageClass names that class. Omitted, it is "efs".
	StorageClass string
	// RetainVolumes and DeleteVolumes are as in [EBSCSIArgs], for a volume's access point. Its files stay either way.
	RetainVolumes, DeleteVolumes bool

	// Version, Configuration, TakeOver, Mechanism, Policies, ManagedPolicies, InlinePolicies, Role and Tags are as in
	// [Args]. The policies come on top of the driver's own.
	Version                         string
	Configuration                   map[string]any
	TakeOver                        bool
	Mechanism                       components.Mechanism
	Policies                        map[string]policies.Policy
	ManagedPolicies, InlinePolicies pulumi.StringMap
	Role                            components.RoleOptions
	Tags                            pulumi.StringMap

	// NodeSelector keeps the controller's pods, but not the driver's DaemonSet, to the nodes that have these labels.
	// Omitted, any Linux node will do.
	NodeSelector map[string]string
	// Tolerations let them run on tainted nodes. Omitted, the driver's apply, which include CriticalAddonsOnly; these replace them.
	Tolerations components.TolerationsInput
	// Resources are their requests and limits. Omitted, the add-on's own apply, or with RolesOnly requests of 10m of CPU and 64Mi.
	Resources components.Resources

	// RolesOnly, ChartRepository, Values and ValuesFiles are as in [EBSCSIArgs].
	RolesOnly       bool
	ChartRepository string
	Values          pulumi.Map
	ValuesFiles     []components.ValuesFile
}

var efsChart = chart.Source{Repository: "https://kubernetes-sigs.github.io/aws-efs-csi-driver", Name: string(storage.EFSDriver), Version: "4.4.1"}

var efsImages = chart.ImageValues{
	{Path: "image.repository", Public: "public.ecr.aws/efs-csi-driver/amazon/aws-efs-csi-driver"},
	{Path: "sidecars.csiProvisioner.image.repository", Public: sidecars + "csi-provisioner"},
	{Path: "sidecars.livenessProbe.image.repository", Public: sidecars + "livenessprobe"},
	{Path: "sidecars.nodeDriverRegistrar.image.repository", Public: sidecars + "csi-node-driver-registrar"},
}

// NewEFSCSI installs the EFS driver, with a StorageClass that gives each claim a folder of one file system.
func NewEFSCSI(ctx *pulumi.Context, name string, args *EFSCSIArgs, opts ...pulumi.ResourceOption) (*Addon, error) {
	f, a := check.New(ctx, "addon", name), check.OrZero(args)
	cluster := cluster.Of(f, "Cluster", a.Cluster)
	driver := readyMade{
		Args: Args{
			Cluster: a.Cluster, Version: a.Version, Configuration: a.Configuration, TakeOver: a.TakeOver, Mechanism: a.Mechanism, Role: a.Role, Tags: a.Tags,
			Policies: a.Policies, ManagedPolicies: a.ManagedPolicies, InlinePolicies: a.InlinePolicies,
		},
		shared:          controller.Args{RolesOnly: a.RolesOnly, Values: a.Values, ValuesFiles: a.ValuesFiles, NodeSelector: a.NodeSelector, Tolerations: a.Tolerations, Resources: a.Resources},
		chartRepository: a.ChartRepository,
		source:          efsChart, block: "controller",
		images: efsImages,
		setValues: func(s *controller.Spec) {
			// As a hook, the CSIDriver would be deleted and made again at every sync.
			s.Set("useHelmHooksForCSIDriver", false)
			s.Request("10m", "64Mi", "controller.resources", "node.resources")
			s.Request("10m", "32Mi", ofSidecars("resources", "livenessProbe", "nodeDriverRegistrar")...)
			// The driver's own containers must stay privileged, to mount.
			s.Confine(ofSidecars("securityContext", "csiProvisioner", "livenessProbe", "nodeDriverRegistrar")...)
		},
	}
	if a.FileSystem == nil {
		driver.awsPolicies = knownRoles[efsChart.Name].awsPolicies
		if a.StorageClass != "" || a.RetainVolumes || a.DeleteVolumes {
			f.Add("FileSystem", "is missing, so there is no class for StorageClass, DeleteVolumes or RetainVolumes to describe; give one, or remove them")
		}
		return driver.create(ctx, f, cluster, opts)
	}
	id := f.String("FileSystem", a.FileSystem, fileSystem)
	if cluster.Provider != nil {
		id = fileSystemIDFor(f, id, cluster)
		driver.policy = policy.Bind(f, "FileSystem", cluster, policies.EFSCSI(policies.EFSCSIArgs{FileSystems: pulumi.StringArray{id}}))
	}
	driver.class = storage.EFSClass(f, a.StorageClass, storage.ReclaimOf(f, cluster, a.RetainVolumes, a.DeleteVolumes))
	driver.class.Parameters["fileSystemId"] = id
	installed, err := driver.create(ctx, f, cluster, opts)
	if err == nil {
		ledger.Record(ledger.Of(f, cluster), storage.EFSDriver, storage.LimitedRole{Name: installed.RoleName})
	}
	return installed, err
}

var fileSystemPattern = regexp.MustCompile(`^(arn:aws[a-z-]*:elasticfilesystem:[a-z0-9-]+:\d{12}:file-system/)?fs-[0-9a-f]{8,40}$`)

func fileSystem(text string) (string, error) {
	if text = strings.TrimSpace(text); !fileSystemPattern.MatchString(text) {
		return "", fmt.Errorf("is %q; give a file system's ID, such as fs-0123456789abcdef0, or its ARN", text)
	}
	return text, nil
}

// fileSystemIDFor stops the ARN of a file system that the driver would not find by its ID.
func fileSystemIDFor(f *check.Faults, given pulumi.StringInput, cluster components.ClusterInfo) pulumi.StringOutput {
	return pulumi.StringArray{given, cluster.Region, cluster.AccountID}.ToStringArrayOutput().ApplyT(func(known []string) (string, error) {
		if arn, isARN := check.ParseARN(known[0]); isARN && (arn.Region != known[1] || arn.Account != known[2]) {
			return "", f.Errorf("FileSystem", "is %s, outside the cluster's region %s or account %s; give one inside them, or omit it and write a class of your own", known[0], known[1], known[2])
		}
		return path.Base(known[0]), nil
	}).(pulumi.StringOutput)
}
