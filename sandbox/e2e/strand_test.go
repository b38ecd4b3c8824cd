package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

// kubectlFor signs in with the kubeconfig that a stack exports. Its result is kubectl's standard output.
func (w *world) kubectlFor(up *sandbox.Result) func(args ...string) string {
	file := filepath.Join(w.t.TempDir(), "kubeconfig")
	require.NoError(w.t, os.WriteFile(file, []byte(up.Outputs["kubeconfig"].(string)), 0o600))
	return func(args ...string) string {
		w.t.Helper()
		var stderr strings.Builder
		cmd := w.Command(w.t.Context(), "kubectl", append([]string{"--kubeconfig", file}, args...)...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(w.t, err, "kubectl %s: %s", args, &stderr)
		return string(out)
	}
}

// addForeignBalancers makes an Ingress and a LoadBalancer Service with kubectl, and waits for what they get in AWS.
func (w *world) addForeignBalancers(kubectl func(...string) string, namespace string) {
	w.t.Helper()
	before := len(w.inventory().LoadBalancers)
	kubectl("create", "--namespace", namespace, "--filename", "testdata/balancers.yaml")
	w.eventually(func(t *assert.CollectT) {
		assert.Len(t, w.inventory().LoadBalancers, before+2)
		for _, host := range []string{"web", "tcp"} {
			assert.Contains(t, strings.Join(w.records(t, w.Region()), "\n"), host+".shop."+domain+" A ")
		}
	})
}

// addForeignClass makes the EC2NodeClass "theirs" with kubectl, for the stack's node role, and waits until it is ready.
func (w *world) addForeignClass(kubectl func(...string) string) {
	w.t.Helper()
	inventory, file := w.inventory(), filepath.Join(w.t.TempDir(), "class.yaml")
	require.NoError(w.t, os.WriteFile(file, fmt.Appendf(nil, `apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: theirs}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {kubernetes.io/role/internal-elb: "*"}}]
  securityGroupSelectorTerms: [{id: %s}]
  instanceProfile: %s
`, only(w.t, inventory.Clusters).SecurityGroupID, only(w.t, inventory.InstanceProfiles).Name), 0o600))
	kubectl("create", "--filename", file)
	kubectl("wait", "--filename", file, "--for=condition=Ready", "--timeout="+patience.String())
}

// `make soak RUN=TestSoak/elsewhere` runs the last round alone.
func TestSoak(t *testing.T) {
	onlyInSoak(t)
	round := func(name, namespace string) {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			s := w.newStack("programs/strand", w.config("parts", "alb dns team site"))
			kubectl := w.kubectlFor(s.up())
			w.expectHTTPS("app." + domain)
			w.addForeignBalancers(kubectl, namespace)
			s.destroy()
			w.expectNothingLeft()
			assert.Empty(t, w.Denied())
		})
	}
	for i := range *soak {
		round(fmt.Sprint(i+1), "shop")
	}
	round("elsewhere", "default")
}

func TestDestroyStrandsNothing(t *testing.T) {
	onlyWithAll(t)
	w, ctx := newWorld(t), t.Context()
	s := w.newStack("programs/strand", w.config("parts", "private karpenter alb dns ebs efs", "imageMirror", sandbox.Account+".dkr.ecr.us-west-2.amazonaws.com/mirror"))
	kubectl := w.kubectlFor(s.up())
	s.expectEmptyPreview("--refresh")
	w.addForeignBalancers(kubectl, "default")
	w.addForeignClass(kubectl)
	kubectl("create", "--filename", "testdata/volumes-and-nodes.yaml")
	kubectl("wait", "nodeclaim/theirs-1", "--for=condition=Initialized", "--timeout="+patience.String())
	objects := func() string {
		return kubectl("get", "ingresses,services,persistentvolumes,persistentvolumeclaims,statefulsets,nodepools,nodeclaims",
			"--output", `jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}`)
	}
	theirs := objects()

	// The cluster is disposable, but it stays: each guard stops, lists and removes nothing.
	s.set("parts", "private")
	refused, err := s.Up(ctx, "--continue-on-error")
	require.Error(t, err)
	for title, list := range map[string]string{
		"the load balancer controller":       "ingress.networking.k8s.io default/web\n  service default/tcp",
		"ExternalDNS":                        "ingress.networking.k8s.io default/web\n  service default/tcp",
		"the storage driver ebs.csi.aws.com": "persistentvolumeclaim default/data-db-0",
		"the storage driver efs.csi.aws.com": "persistentvolumeclaim default/files",
	} {
		assert.ErrorContains(t, err, title+" is not removed, because these still need it:\n  "+list+"\nDelete each")
	}
	for _, step := range refused.Changes() {
		assert.NotRegexp(t, "^aws:|:(Release|Deployment)$", step.Type, "%s", step)
	}

	// Karpenter goes after the other controllers, so its guard has not run yet.
	s.set("parts", "private alb dns ebs efs")
	assert.ErrorContains(t, errorOf(s.Up(ctx)), "Karpenter is not removed, because these still need it:\n  nodeclaim.karpenter.sh theirs-1\nDelete each")

	// A handover and a rename run no guard.
	s.set("parts", "private karpenter alb renamed handover dns ebs efs")
	for _, step := range s.up().OfType("command:local:Command") {
		assert.Contains(t, []string{"same", "update"}, string(step.Op), step.Name)
	}

	// The way out lets one driver go, and leaves its volume.
	s.set("parts", "private karpenter alb renamed dns ebs")
	leave := s.Command(ctx, "pulumi", "up", "--yes", "--skip-preview")
	leave.Env = append(leave.Env, "EKSKIT_LEAVE_BEHIND=true")
	out, err := leave.CombinedOutput()
	require.NoError(t, err, "%s", out)

	// With no node to run the controllers, a deletion would only hang.
	kubectl("patch", "node", kubectl("get", "nodeclaim/theirs-1", "--output", "jsonpath={.status.nodeName}"),
		"--subresource=status", "--patch", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	w.resizeNodes(0)
	_, err = s.Destroy(ctx)
	assert.ErrorContains(t, err, "The cluster has no ready node")
	assert.Equal(t, theirs, objects())
	w.resizeNodes(2)

	// That destroy has left its markers, but the cluster stays after all.
	s.set("parts", "private")
	_, err = s.Up(ctx, "--continue-on-error")
	assert.ErrorContains(t, err, "is not removed, because these still need it")
	assert.Equal(t, theirs, objects())
	s.set("parts", "private karpenter alb renamed dns ebs")
	s.up()

	// No driver runs in the sandbox, so the test deletes the volume whose claim has gone, and notes what is left then.
	var driver sync.WaitGroup
	var claims, volumes []string
	core := w.admin(w.onlyCluster()).CoreV1()
	driver.Go(func() {
		assert.NoError(t, wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 2*patience, true, func(ctx context.Context) (bool, error) {
			_, err := core.PersistentVolumeClaims("default").Get(ctx, "data-db-0", meta.GetOptions{})
			return apierrors.IsNotFound(err), nil
		}))
		assert.NoError(t, core.PersistentVolumes().Delete(ctx, "scratch", meta.DeleteOptions{}))
		for _, claim := range must(core.PersistentVolumeClaims("default").List(ctx, meta.ListOptions{})).Items {
			claims = append(claims, fmt.Sprint(claim.Name, " ", claim.DeletionTimestamp == nil))
		}
		for _, name := range []string{"files", "precious"} {
			volumes = append(volumes, fmt.Sprint(name, " ", must(core.PersistentVolumes().Get(ctx, name, meta.GetOptions{})).DeletionTimestamp == nil))
		}
	})
	s.destroy()
	driver.Wait()
	assert.Equal(t, []string{"files true", "precious true"}, claims)
	assert.Equal(t, claims, volumes)
	// Nothing deletes another's class, so a launch template of it stays unless Karpenter has let that expire.
	for _, template := range where(w.inventory().LaunchTemplates, func(l cloud.LaunchTemplate) bool { return strings.HasPrefix(l.Name, "karpenter.k8s.aws/") }) {
		must(ec2.NewFromConfig(w.AWSConfig()).DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &template.ID}))
	}
	w.expectNothingLeft()
}

// resizeNodes sets the size of the one node group behind Pulumi's back, and waits for that many nodes.
func (w *world) resizeNodes(size int32) {
	w.t.Helper()
	ctx, cluster := w.t.Context(), w.onlyCluster()
	must(eks.NewFromConfig(w.AWSConfig()).UpdateNodegroupConfig(ctx, &eks.UpdateNodegroupConfigInput{
		ClusterName: &cluster, NodegroupName: aws.String(only(w.t, w.inventory().NodeGroups).Name),
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: &size, DesiredSize: &size, MaxSize: aws.Int32(2)},
	}))
	require.NoError(w.t, w.WaitForEKS(ctx))
	w.eventually(func(t *assert.CollectT) {
		assert.Len(t, must(w.admin(cluster).CoreV1().Nodes().List(ctx, meta.ListOptions{LabelSelector: "eks.amazonaws.com/nodegroup"})).Items, int(size))
	})
}
