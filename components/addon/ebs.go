package addon

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/controller"
	"example.com/ekskit/components/internal/kube/chart"
	"example.com/ekskit/components/internal/policy"
	"example.com/ekskit/components/internal/storage"
	"example.com/ekskit/components/policies"
)

// EBSCSIArgs describes the EBS driver and its StorageClass. Only Cluster is required.
type EBSCSIArgs struct {
	// Cluster is where it runs. Required.
	Cluster components.Cluster
	// KMSKey is the ID or ARN of the key that encrypts the class's volumes; the role gets the rights to
	// use it. Omitted, it is the account's default key for EBS.
	KMSKey pulumi.StringInput
	// StorageClass names the class; "gp2", which EKS makes, is refused. Omitted, it is "gp3".
	StorageClass string
	// NotDefault keeps the class from claims that name none. Omitted, it is the default class.
	NotDefault bool
	// RetainVolumes keeps a volume when its claim is deleted, and DeleteVolumes deletes it. With neither, a deployed
	// class stays as it is, and a new one keeps volumes unless the cluster is disposable.
	RetainVolumes, DeleteVolumes bool
	// SkipStorageClass leaves all classes to you. Omitted, one is made.
	SkipStorageClass bool
	// BuiltIn makes only the class, for the driver that Auto Mode runs on its own nodes. KMSKey's policy
	// must then let the cluster's role use it. Omitted, the driver is installed, for all other nodes.
	BuiltIn bool

	// Version, Configuration, TakeOver, Mechanism, Policies, ManagedPolicies, InlinePolicies, Role and Tags are as in
	// [Args]. The policies come on top of AWS's for the driver.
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
	// Resources are their requests and limits. Omitted, each container requests 10m of CPU and 40Mi, and may use 256Mi.
	Resources components.Resources

	// RolesOnly makes just the role, and describes the project's own chart in [Addon.HandoverInfo].
	// Version is then the chart's, pinned unless given. Omitted, EKS installs the add-on.
	RolesOnly bool
	// ChartRepository is a mirror of that chart: an https:// or oci:// address. Omitted, it is the cluster's
	// mirror, or else the project's.
	ChartRepository string
	// Values merge with the component's values for that chart. One that would break the wiring is refused. Omitted, you set none.
	Values pulumi.Map
	// ValuesFiles are merged in order, as `helm --values` merges them, below Values and under the same checks. Omitted, there are none.
	ValuesFiles []components.ValuesFile
}

var ebsChart = chart.Source{Repository: "https://kubernetes-sigs.github.io/aws-ebs-csi-driver", Name: "aws-ebs-csi-driver", Version: "2.64.0"}

const sidecars, ebsMemoryLimit = "public.ecr.aws/csi-components/", "256Mi"

var ebsImages = chart.ImageValues{
	{Path: "image.repository", Public: "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver"},
	{Path: "sidecars.attacher.image.repository", Public: sidecars + "csi-attacher"},
	{Path: "sidecars.livenessProbe.image.repository", Public: sidecars + "livenessprobe"},
	{Path: "sidecars.nodeDriverRegistrar.image.repository", Public: sidecars + "csi-node-driver-registrar"},
	{Path: "sidecars.provisioner.image.repository", Public: sidecars + "csi-provisioner"},
	{Path: "sidecars.resizer.image.repository", Public: sidecars + "csi-resizer"},
	{Path: "sidecars.snapshotter.image.repository", Public: sidecars + "csi-snapshotter", Optional: true},
	{Path: "sidecars.volumemodifier.image.repository", Public: "public.ecr.aws/ebs-csi-driver/volume-modifier-for-k8s", Optional: true},
}

// NewEBSCSI installs the EBS driver, with a default StorageClass for encrypted gp3 volumes.
func NewEBSCSI(ctx *pulumi.Context, name string, args *EBSCSIArgs, opts ...pulumi.ResourceOption) (*Addon, error) {
	f, a := check.New(ctx, "addon", name), check.OrZero(args)
	cluster := cluster.Of(f, "Cluster", a.Cluster)
	if a.BuiltIn {
		return a.builtIn(f, cluster).create(ctx, f, name, opts)
	}
	if a.Resources.MemoryLimit == "" && check.QuantityExceeds("memory", a.Resources.Memory, ebsMemoryLimit) {
		f.Add("Resources.Memory", "is %s, above the driver's own limit of %s; set Resources.MemoryLimit too", a.Resources.Memory, ebsMemoryLimit)
	}
	key := a.key(f, cluster)
	class := a.class(f, cluster, key)
	driver := readyMade{
		Args: Args{
			Cluster: a.Cluster, Version: a.Version, Configuration: a.Configuration, TakeOver: a.TakeOver, Mechanism: a.Mechanism, Role: a.Role, Tags: a.Tags,
			Policies: a.Policies, ManagedPolicies: a.ManagedPolicies, InlinePolicies: a.InlinePolicies,
		},
		shared:          controller.Args{RolesOnly: a.RolesOnly, Values: a.Values, ValuesFiles: a.ValuesFiles, NodeSelector: a.NodeSelector, Tolerations: a.Tolerations, Resources: a.Resources},
		chartRepository: a.ChartRepository,
		source:          ebsChart, block: "controller",
		images:      ebsImages,
		class:       class,
		awsPolicies: knownRoles[ebsChart.Name].awsPolicies,
		setValues: func(s *controller.Spec) {
			s.Set("controller", chart.Values{"region": cluster.Region, "k8sTagClusterId": cluster.Name})
			s.Reserve(controller.FromCluster, "controller.region", "controller.k8sTagClusterId")
			if class != nil && class.Default {
				s.Reserve("it "+secondDefault, "defaultStorageClass")
			}
			// The tester's cluster role would be applied by any installer that does not skip Helm's tests.
			s.Set("helmTester.enabled", false)
			// The driver's own container on a node must stay privileged, to mount.
			s.Confine("controller.containerSecurityContext")
			s.Confine(ofSidecars("securityContext", "provisioner", "attacher", "resizer", "livenessProbe", "nodeDriverRegistrar")...)
		},
	}

	if key != nil && cluster.Provider != nil {
		driver.policy = policy.Bind(f, "KMSKey", cluster, policies.EBSEncryption(key))
	}
	if _, isSet := a.Configuration["defaultStorageClass"]; isSet && class != nil && class.Default {
		f.Add(check.Key("Configuration", "defaultStorageClass"), secondDefault)
	}
	return driver.create(ctx, f, cluster, opts)
}

func (a EBSCSIArgs) key(f *check.Faults, cluster components.ClusterInfo) pulumi.StringInput {
	key := f.OptionalString("KMSKey", a.KMSKey, keyIDOrARN)
	if key == nil || cluster.Provider == nil {
		return key
	}
	return keyARNFor(f, key, cluster)
}

const secondDefault = "is for a default class of the driver's own, beside the component's; remove it, or set NotDefault or SkipStorageClass"

func (a EBSCSIArgs) class(f *check.Faults, cluster components.ClusterInfo, key pulumi.StringInput) *storage.Class {
	if a.SkipStorageClass {
		if a.StorageClass != "" || a.NotDefault || a.RetainVolumes || a.DeleteVolumes {
			f.Add("SkipStorageClass", "is set, so there is no class for StorageClass, NotDefault, DeleteVolumes or RetainVolumes to describe; remove it or them")
		}
		return nil
	}
	parameters := pulumi.StringMap{"type": pulumi.String("gp3"), "encrypted": pulumi.String("true")}
	if key != nil {
		parameters["kmsKeyId"] = key
	}
	return &storage.Class{
		Name:        check.Value(f, "StorageClass", cmp.Or(a.StorageClass, "gp3"), check.ObjectName),
		Provisioner: "ebs.csi.aws.com", Parameters: parameters, Default: !a.NotDefault, Zonal: true,
		Reclaim: storage.ReclaimOf(f, cluster, a.RetainVolumes, a.DeleteVolumes),
	}
}

var keyIDPattern = regexp.MustCompile(`^(mrk-[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)

func keyIDOrARN(text string) (string, error) {
	text = strings.TrimSpace(text)
	if _, err := check.ARNOf("kms", "key/")(text); err != nil && !keyIDPattern.MatchString(text) {
		return "", fmt.Errorf("is %q; give a key's ID or ARN, which `aws kms describe-key` prints for an alias", text)
	}
	return text, nil
}

// keyARNFor stops a key of another region, which EC2 would accept, only to drop each volume after its creation.
func keyARNFor(f *check.Faults, key pulumi.StringInput, cluster components.ClusterInfo) pulumi.StringOutput {
	return pulumi.StringArray{key, cluster.Partition, cluster.Region, cluster.AccountID}.ToStringArrayOutput().ApplyT(func(known []string) (string, error) {
		key, partition, region, account := known[0], known[1], known[2], known[3]
		arn, isARN := check.ParseARN(key)
		if !isARN {
			return fmt.Sprintf("arn:%s:kms:%s:%s:key/%s", partition, region, account, key), nil
		}
		if arn.Region != region {
			return "", f.Errorf("KMSKey", "is in %s but the cluster is in %s; give a key of that region", arn.Region, region)
		}
		return key, nil
	}).(pulumi.StringOutput)
}
