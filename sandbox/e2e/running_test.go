package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/ekskit/sandbox"
)

// The steps are those of docs/guides/take-over-what-runs.md.
func TestTakingOverAPlatformUnderTraffic(t *testing.T) {
	onlyWithAll(t)
	w := newWorld(t)
	p := w.newHandMade()
	s := w.newStack("programs/running", map[string]string{"aws:region": w.Region()})
	before, visitors, mostWriters := p.identity(), w.newCrowd("https://"+shopHost, 1), p.countWriters()

	refused := func(bare string, remedies ...string) string {
		require.NoError(t, s.SetConfig(t.Context(), map[string]string{"bare": bare, "facts": string(must(json.Marshal(p.facts)))}))
		_, err := s.Preview(t.Context())
		require.Error(t, err, bare)
		for _, remedy := range remedies {
			assert.Regexp(t, remedy, err.Error(), bare)
		}
		return err.Error()
	}
	refusal := refused("role", `Role.Path .*"/apps/"`, `MaxSessionDuration .*43200`, `PermissionsBoundary .*ReadOnlyAccess`, `Tags\["team"\] .*"shop"`, `ManagedPolicies .*AmazonS3ReadOnlyAccess`)
	for fact, field := range map[string]string{"ReportsTrust": `OtherTrust`, "ReportsPolicy": `InlinePolicies\["queue"\]`} {
		printed := regexp.MustCompile(field + " .*set it to `(.*)`").FindStringSubmatch(refusal)
		require.NotNil(t, printed, "%s in %s", field, refusal)
		p.facts[fact] = printed[1]
	}
	refused("nodes", `InstanceTypes .*\["t3.large"\]`)
	refused("controller", `replicaCount`, `ServiceWebhook`)
	refused("dns", `OwnerID .*"legacy"`, `TXTPrefix .*"own."`, `Sources .*\["ingress"\]`, `Interval .*10 \*`)
	refused("ingress", `CertificateARN .*`+p.facts["Certificate"].(string), `DrainTime .*300 \*`, `HealthCheck.Path .*"/healthz"`, `Labels\["app"\]`, `TLSPolicy .*2016-08`)

	s.set("bare", "none")
	preview, up := s.preview(), s.up()
	assert.Empty(t, describe(where(slices.Concat(preview.Changes(), up.Changes()), func(step sandbox.Step) bool {
		return !slices.Contains([]apitype.OpType{apitype.OpImport, apitype.OpCreate, apitype.OpUpdate}, step.Op)
	})), "nothing is replaced or deleted")
	t.Logf("imported: %s", describe(where(up.Changes(), func(step sandbox.Step) bool { return step.Op == apitype.OpImport })))
	s.expectEmptyPreview()
	assert.Equal(t, before, p.identity())
	assert.Equal(t, "0", p.kubectl("-n", "dns", "get", "deployment", "records", "-o=jsonpath={.spec.replicas}"))
	assert.NotEmpty(t, p.kubectl("-n", "dns", "get", "endpointslices", "-l=kubernetes.io/service-name=external-dns-dns", "-o=jsonpath={.items[*].endpoints[*].addresses}"), "the metrics' Service")
	w.expectAccountAssumes(legacyName, "default", "reports", "arn:aws:iam::"+sandbox.Account+":role/apps/reports")
	s.expectEmptyPreview("--refresh")

	// The old instance goes, as the preview's warning says, and what was taken over can be changed.
	p.kubectl("-n", "dns", "delete", "deployment", "records")
	p.kubectl("-n", "dns", "delete", "secret", "-l", "owner=helm,name=records")
	s.set("later", "true")
	s.up()
	w.awaitOutcome(`^200 pod default/shop-`, visit{url: "https://www." + domain})
	after := p.identity()
	assert.Equal(t, before["load balancer"], after["load balancer"])
	assert.Equal(t, before["association"], after["association"])
	assert.Regexp(t, `made by hand 7200 .* \[\] \[queue\]$`, after["role reports"])
	assert.NotContains(t, after["role reports"], "lambda")
	assert.NotContains(t, p.kubectl("get", "ingress", "storefront", "-o=jsonpath={.metadata.annotations}"), "/healthz", "kubectl's fields are the stack's now")

	w.eventually(func(t *assert.CollectT) { assert.GreaterOrEqual(t, visitors.answeredBy("shop"), 1000) })
	visitors.stop()
	t.Logf("answers: %v; failures: %v", visitors.answers, visitors.failures)
	assert.Empty(t, visitors.failures)
	assert.Equal(t, 1, mostWriters(), "ExternalDNS pods at one time")
	assert.Empty(t, w.Denied(), "no pod lacked a right at any time")
}

// identity describes all that the take-over must leave as it is.
func (p *handMade) identity() map[string]string {
	ctx, roles := p.t.Context(), iam.NewFromConfig(p.AWSConfig())
	uids := func(args ...string) string {
		return p.kubectl(append([]string{"get", "-o=jsonpath={.items[*].metadata.uid}"}, args...)...)
	}
	associations := must(eks.NewFromConfig(p.AWSConfig()).ListPodIdentityAssociations(ctx, &eks.ListPodIdentityAssociationsInput{ClusterName: aws.String(legacyName), Namespace: aws.String("default")}))
	var groups []string
	for _, group := range must(p.TargetGroups(ctx)) {
		groups = append(groups, group.ARN)
	}
	facts := map[string]string{
		"load balancer": only(p.t, p.inventory().LoadBalancers).ARN, "target groups": fmt.Sprint(groups), "records": fmt.Sprint(p.records(p.t, p.Region())),
		"association": *only(p.t, associations.Associations).AssociationId,
		"objects":     uids("nodes,pods,serviceaccounts,ingresses,ingressclasses"),
		"controllers": p.kubectl("get", "serviceaccounts", "-A", `-o=jsonpath={.items[?(@.metadata.name=="lb-controller")].metadata.uid} {.items[?(@.metadata.name=="records")].metadata.uid}`),
	}
	for _, name := range []string{"reports", "jobs"} {
		role := must(roles.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})).Role
		var managed []string
		for _, attached := range must(roles.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &name})).AttachedPolicies {
			managed = append(managed, *attached.PolicyName)
		}
		var trust any
		require.NoError(p.t, json.Unmarshal([]byte(must(url.PathUnescape(*role.AssumeRolePolicyDocument))), &trust))
		facts["role "+name] = strings.TrimSpace(fmt.Sprintln(*role.RoleId, *role.Arn, aws.ToString(role.Description), aws.ToInt32(role.MaxSessionDuration), trust, managed,
			must(roles.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: &name})).PolicyNames))
	}
	return facts
}

// countWriters watches how many pods of ExternalDNS exist at once, including those that are ending.
func (p *handMade) countWriters() (most func() int) {
	watching, stop := context.WithCancel(p.t.Context())
	pods, highest := p.admin(legacyName).CoreV1().Pods("dns"), 0
	var wg sync.WaitGroup
	wg.Go(func() {
		for ; watching.Err() == nil; time.Sleep(250 * time.Millisecond) {
			if list, err := pods.List(watching, meta.ListOptions{}); err == nil {
				highest = max(highest, len(where(list.Items, func(pod core.Pod) bool { return strings.Contains(pod.Spec.Containers[0].Image, "external-dns") })))
			}
		}
	})
	return func() int {
		stop()
		wg.Wait()
		return highest
	}
}
