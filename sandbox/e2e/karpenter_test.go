package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
	"example.com/ekskit/sandbox/internal/programs"
	"example.com/ekskit/sandbox/internal/toolchain"
)

var (
	nodePools   = schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodepools"}
	nodeClaims  = schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodeclaims"}
	nodeClasses = schema.GroupVersionResource{Group: "karpenter.k8s.aws", Version: "v1", Resource: "ec2nodeclasses"}
)

// karpenterFiles is the source of the version that the library installs.
func karpenterFiles(t *testing.T) fs.FS {
	t.Helper()
	if testing.Short() {
		t.Skip("downloads Karpenter's source; run `make e2e`")
	}
	source, err := toolchain.Source(t.Context(), programs.Karpenter, karpenter.DefaultVersion)
	require.NoError(t, err)
	return os.DirFS(source)
}

// everyKarpenterOption sets each field of a pool and a class under mocks, on an IPv6 cluster with no NAT.
func everyKarpenterOption(t *testing.T) *ekskittest.Stack {
	t.Helper()
	const instance = "karpenter.k8s.aws/instance-"
	ids := func(texts ...string) pulumi.StringArray { return pulumi.ToStringArray(texts) }
	return ekskittest.Run(t, ekskittest.Options{}, func(ctx *pulumi.Context) error {
		cluster := ekskittest.Vary(must(ekskittest.NewCluster(ctx, "prod")), func(c *components.ClusterInfo) {
			c.IPFamily = components.IPv6
			c.Connectivity = components.Connectivity{Isolated: true, Endpoints: []components.Endpoint{"ec2", "ecr.api", "ecr.dkr", "eks", "s3", "sqs", "ssm", "sts"}}
			c.Mirrors = components.Mirrors{Images: pulumi.String("mirror.example.com/images"), Charts: "oci://mirror.example.com/charts"}
		})
		_, err := karpenter.New(ctx, "k", &karpenter.Args{
			Cluster: cluster, Tags: pulumi.StringMap{"team": pulumi.String("shop: web")},
			NodeClasses: map[string]karpenter.NodeClass{
				"default": {},
				"own": {
					ImageIDs: ids("ami-1", "ami-2"), UserData: pulumi.String("#!/bin/sh\necho \"$HOME\"\n"), DiskGiB: 16384,
					Metadata: karpenter.Metadata{HopLimit: 2, AllowV1: true}, DetailedMonitoring: true, OwnRole: true,
					Disks: map[string]karpenter.Disk{"/dev/xvdf": {GiB: 100, SnapshotID: pulumi.String("snap-1"), IOPS: 4000, ThroughputMiBps: 250}},
				},
				"bottlerocket": {
					ImageAlias: "bottlerocket@1.53.0", InstanceStore: true, SubnetIDs: ids("subnet-1"), SecurityGroupIDs: ids("sg-1"),
					Kubelet: karpenter.Kubelet{
						MaxPods: 110, KubeReserved: map[string]string{"cpu": "100m", "pid": "1000"}, SystemReserved: map[string]string{"memory": "1.5Gi"},
						EvictionHard: map[string]string{"memory.available": "500Mi", "nodefs.available": "10%", "nodefs.inodesFree": "7.5%"},
					},
				},
			},
			NodePools: map[string]karpenter.NodePool{
				"never": {Class: "own", InstanceTypes: []string{"g5.xlarge"}, GPU: true, MaxGPUs: 8, ConsolidateAfter: karpenter.Never, ExpireAfter: karpenter.Never},
				"everything": {
					Class: "bottlerocket", Spot: true, Architectures: []karpenter.Architecture{karpenter.AMD64, karpenter.ARM64}, Weight: 100, MaxMemoryGiB: 512,
					Labels: map[string]string{"example.com/team": "shop", "empty": ""},
					Taints: []karpenter.Taint{{Key: "batch"}}, StartupTaints: []karpenter.Taint{{Key: "example.com/agent", Value: "starting", Effect: karpenter.NoExecute}},
					Requirements: []karpenter.Requirement{
						{Key: instance + "family", Values: []string{"m7g", "m7i"}, MinValues: 2}, {Key: instance + "size", Operator: karpenter.NotIn, Values: []string{"metal"}},
						{Key: instance + "cpu", Operator: karpenter.Lt, Values: []string{"33"}}, {Key: instance + "local-nvme", Operator: karpenter.Exists},
						{Key: instance + "gpu-count", Operator: karpenter.DoesNotExist},
					},
					Consolidation: karpenter.Balanced, ConsolidateAfter: 90 * time.Second, ExpireAfter: 7 * 24 * time.Hour, TerminationGracePeriod: time.Hour,
					Budgets: []karpenter.Budget{
						{Nodes: "100%", Reasons: []karpenter.Reason{karpenter.Empty, karpenter.Drifted, karpenter.Underutilized, karpenter.Empty}},
						{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: 8 * time.Hour},
						{Nodes: "1", Schedule: "@daily", Duration: 90 * time.Minute}, {Nodes: "2", Schedule: "*/30 * 1,15 * *", Duration: time.Minute},
					},
				},
			},
		})
		return err
	})
}

// expectValidPools submits the deployed objects and those with every option to the real schemas, which are seen to refuse a misspelt field.
func expectValidPools(t *testing.T, client dynamic.Interface) {
	generated := everyKarpenterOption(t)
	for kind, resource := range map[string]schema.GroupVersionResource{"NodePool": nodePools, "EC2NodeClass": nodeClasses} {
		specs := map[string]any{}
		for _, object := range must(client.Resource(resource).List(t.Context(), meta.ListOptions{})).Items {
			specs["deployed "+object.GetName()] = object.Object["spec"]
		}
		require.NotEmpty(t, specs)
		for _, r := range generated.OfType(kind) {
			specs[r.Name] = r.Input("spec")
		}
		submit := func(spec any) error {
			trial := &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": resource.GroupVersion().String(), "kind": kind, "metadata": map[string]any{"name": "trial"}, "spec": spec,
			}}
			_, err := client.Resource(resource).Create(t.Context(), trial, meta.CreateOptions{DryRun: []string{meta.DryRunAll}, FieldValidation: meta.FieldValidationStrict})
			return err
		}
		assert.ErrorContains(t, submit(map[string]any{"wieght": 1}), `unknown field "spec.wieght"`)
		for name, spec := range specs {
			assert.NoError(t, submit(spec), name)
		}
	}
}

// expectKarpenterWiring follows a pool to its nodes' access entry, and AWS's events to the controller's queue.
func (w *world) expectKarpenterWiring(up *sandbox.Result, pool string) {
	t := w.t
	t.Helper()
	inventory := w.inventory()
	cluster := only(t, inventory.Clusters)
	client := w.untypedAdmin(cluster.Name)
	read := func(resource schema.GroupVersionResource, name string) ekskittest.Resource {
		return ekskittest.Resource{Inputs: must(client.Resource(resource).Get(t.Context(), name, meta.GetOptions{})).Object}
	}
	class := read(nodeClasses, read(nodePools, pool).Text("spec.template.spec.nodeClassRef.name"))
	assert.Equal(t, cluster.SecurityGroupID, class.Text("spec.securityGroupSelectorTerms[0].id"))
	var private []any
	for _, subnet := range where(inventory.Subnets, func(s cloud.Subnet) bool { return s.Tags["kubernetes.io/role/internal-elb"] != "" }) {
		private = append(private, map[string]any{"id": subnet.ID})
	}
	assert.ElementsMatch(t, private, class.Input("spec.subnetSelectorTerms"))

	profile := must(iam.NewFromConfig(w.AWSConfig()).GetInstanceProfile(t.Context(), &iam.GetInstanceProfileInput{InstanceProfileName: aws.String(class.Text("spec.instanceProfile"))}))
	role := *only(t, profile.InstanceProfile.Roles).Arn
	assert.Equal(t, "EC2_LINUX", only(t, where(inventory.AccessEntries, func(e cloud.AccessEntry) bool { return e.PrincipalARN == role })).Type)

	queue := only(t, inventory.Queues)
	assert.Equal(t, queue.Name, ekskittest.Resource{Inputs: stepNamed(t, up, "karpenter-release").Inputs}.Text("values.settings.interruptionQueue"))
	require.Len(t, inventory.EventRules, 2)
	for _, rule := range inventory.EventRules {
		assert.Equal(t, []string{queue.ARN}, rule.TargetARNs)
		assert.Contains(t, queue.Policy, rule.ARN)
	}
}

func expectKarpenterGoesInOrder(t *testing.T, removal *sandbox.Result, pool string) {
	t.Helper()
	for _, pair := range [][2]string{
		{"pool-" + pool, "class-default"}, {"class-default", "release"},
		{"release", "crds"}, {"release", "policy"}, {"release", "node-access"}, {"release", "node-profile"}, {"release", "queue"},
	} {
		first, later := stepNamed(t, removal, "karpenter-"+pair[0]), stepNamed(t, removal, "karpenter-"+pair[1])
		assert.Less(t, first.Finished, later.Started, "%s goes before %s", first.Name, later.Name)
	}
}

func TestKarpenterChangesAndLeavesItsCRDs(t *testing.T) {
	onlyWithAll(t)
	w := newWorld(t)
	s := w.newStack("programs/karpenter", w.config("kubernetes", "1.35", "pools", "apps batch", "namespace", "karpenter"))
	w.expectKarpenterWiring(s.up(), "batch")
	cluster := only(t, w.inventory().Clusters).Name
	assert.NotEmpty(t, variable(w.podsOf(cluster, "karpenter", "karpenter")[0], podIdentityVariable))

	require.NoError(t, s.SetConfig(t.Context(), map[string]string{"kubernetes": "1.36", "version": "1.12.2"}))
	_, err := s.Preview(t.Context())
	assert.ErrorContains(t, err, "is 1.36, which needs Karpenter 1.13 or later")

	require.NoError(t, s.SetConfig(t.Context(), map[string]string{"kubernetes": "1.35", "version": "", "pools": "apps", "image": "bottlerocket@v1.53.0"}))
	var changed []string
	for _, step := range s.up().Changes() {
		changed = append(changed, string(step.Op)+" "+step.Name)
	}
	assert.ElementsMatch(t, []string{"update karpenter-class-default", "update karpenter-deployed", "delete karpenter-pool-batch", "delete pools-kubernetes-nodepool-batch"}, changed)
	s.expectEmptyPreview("--refresh")

	for _, apart := range []string{"true", "false"} {
		s.set("apart", apart)
		for _, step := range s.up().Changes() {
			assert.NotRegexp(t, ":(NodePool|EC2NodeClass)$", step.Type, "a pool that moves to NewPools, or back, stays")
		}
	}

	s.set("pools", "")
	expectKarpenterGoesInOrder(t, s.up(), "apps")
	assert.Empty(t, must(w.untypedAdmin(cluster).Resource(nodePools).List(t.Context(), meta.ListOptions{})).Items)

	require.NoError(t, s.SetConfig(t.Context(), map[string]string{"pools": "again", "namespace": "kube-system"}))
	w.expectKarpenterWiring(s.up(), "again")
	s.destroy()
	w.expectNothingLeft()
}

func TestKarpenterChartDocumentsEveryValueThatIsSet(t *testing.T) {
	var defaults map[string]any
	require.NoError(t, yaml.Unmarshal(must(fs.ReadFile(karpenterFiles(t), "charts/karpenter/values.yaml")), &defaults))
	eachChange("", everyKarpenterOption(t).Get(t, "Release", "k-release").Input("values"), nil, func(path string) {
		// Below these, the keys are Kubernetes's.
		for _, open := range []string{".controller.env", ".controller.resources", ".podAnnotations"} {
			if strings.HasPrefix(path, open) {
				path = open
			}
		}
		_, found, _ := unstructured.NestedFieldNoCopy(defaults, strings.Split(path[1:], ".")...)
		assert.True(t, found, path)
	})
}

func TestKarpenterGetsEveryEventThatItParses(t *testing.T) {
	source := karpenterFiles(t)
	parsers, err := fs.Glob(source, "pkg/controllers/interruption/messages/*/parser.go")
	require.NoError(t, err)
	returned := regexp.MustCompile(`(?s)Source\(\) string \{\s+return "(.*?)".*DetailType\(\) string \{\s+return "(.*?)"`)
	var parsed, sent []string
	for _, parser := range parsers {
		if match := returned.FindStringSubmatch(string(must(fs.ReadFile(source, parser)))); match != nil {
			parsed = append(parsed, match[1]+": "+match[2])
		}
	}
	for _, rule := range everyKarpenterOption(t).OfType("EventRule") {
		var pattern map[string][]string
		require.NoError(t, json.Unmarshal([]byte(rule.Text("eventPattern")), &pattern))
		for _, event := range pattern["detail-type"] {
			sent = append(sent, only(t, pattern["source"])+": "+event)
		}
	}
	require.NotEmpty(t, parsed)
	assert.ElementsMatch(t, parsed, sent)
}
