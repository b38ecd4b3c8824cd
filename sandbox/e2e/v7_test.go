package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authentication "k8s.io/api/authentication/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/awsplugin"
	"example.com/ekskit/sandbox/internal/cloud"
	"example.com/ekskit/sandbox/internal/proc"
)

const awsV7 = "7.51.1"

func TestAProgramOnV7WithAChainOfRoles(t *testing.T) {
	onlyWithAll(t)
	const cluster = "plain"
	w, ctx := newWorld(t), t.Context()
	hop := w.roleInProfile("hop", w.DeployerARN(), "default")
	last := w.roleInProfile("last", hop, "hop")
	config := map[string]string{"aws:region": w.Region(), "awsVersion": awsV7, "aws:assumeRoles[0].roleArn": hop, "aws:assumeRoles[1].roleArn": last}
	defaults, err := ec2.NewFromConfig(w.AWSConfig()).DescribeSubnets(ctx, nil)
	require.NoError(t, err)
	for i, subnet := range defaults.Subnets[:2] {
		config[fmt.Sprintf("subnets[%d]", i)], config[fmt.Sprintf("zones[%d]", i)] = *subnet.SubnetId, *subnet.AvailabilityZone
	}
	before := w.inventory().Lines()
	s := w.newV7Stack("programs/v7", config)

	// The stack's settings are v7's, so anything that reached v6's default provider would fail this preview.
	assert.Contains(t, strings.Join(s.preview().Messages("warning"), "\n"), "assumes "+hop+" and then "+last+", which the command can do only through a profile")
	_, err = s.Preview(ctx, "--config", "forgetProvider=true")
	assert.ErrorContains(t, err, "pass it to every component with pulumi.Provider")
	require.NoError(t, s.SetConfig(ctx, map[string]string{"forgetProvider": "false", "profile": "last"}))

	stopOperator := w.playSecretsOperator(cluster)
	up := s.up()
	stopOperator()
	assert.Empty(t, up.Messages("warning"))
	admin := w.admin(cluster)
	entries := w.awsCLI("eks", "list-access-entries", "--cluster-name", cluster)
	assert.Contains(t, entries, last)
	assert.NotContains(t, entries, w.DeployerARN(), "so the objects can only have been made through the chain")

	quotas, err := admin.CoreV1().ResourceQuotas("lab").List(ctx, meta.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, quotas.Items)
	_, err = admin.CoreV1().Pods("lab").Create(ctx, &core.Pod{
		ObjectMeta: meta.ObjectMeta{Name: "on-the-host"}, Spec: core.PodSpec{HostNetwork: true, Containers: []core.Container{{Name: "web", Image: "web"}}},
	}, meta.CreateOptions{DryRun: []string{meta.DryRunAll}})
	assert.True(t, apierrors.IsForbidden(err) && strings.Contains(err.Error(), "PodSecurity"), "a pod on the host's network got: %v", err)

	shopRole := up.Outputs["shop"].(string)
	assert.NoError(t, w.assumeAs(ctx, admin, "shop", "aws-secret-store", shopRole))
	assert.ErrorContains(t, w.assumeAs(ctx, admin, "lab", "aws-secret-store", shopRole), "AccessDenied")

	files := up.Outputs["fileSystem"].(string)
	w.expectSharedFiles(files, admin, up)
	s.expectEmptyPreview("--refresh")

	_, err = s.Preview(ctx, "--config", "key=arn:aws:kms:"+w.Region()+":"+sandbox.Account+":key/1234abcd-12ab-34cd-56ef-1234567890ab")
	assert.ErrorContains(t, err, "marked for protection", "a new key would replace the file system")
	require.NoError(t, s.SetConfig(ctx, map[string]string{"key": "", "throughput": "bursting", "disposable": "true"}))
	assert.Equal(t, files, s.up().Outputs["fileSystem"])
	assert.Contains(t, w.awsCLI("efs", "describe-file-systems"), `"ThroughputMode": "bursting"`)

	s.destroy()
	assert.NotContains(t, w.awsCLI("efs", "describe-file-systems"), files)
	assert.ElementsMatch(t, before, w.inventory().Lines())
}

// newV7Stack installs the sandbox's plugin as v7 too, and has the stack's CLI choose plugins by their versions.
func (w *world) newV7Stack(dir string, config map[string]string) stack {
	plugin := func(version string) string {
		return filepath.Join(w.Dir(), "pulumi", "plugins", "resource-aws-v"+version, "pulumi-resource-aws")
	}
	require.NoError(w.t, proc.WriteScript(plugin(awsV7), "export EKSKIT_AWS_V7="+awsV7, "exec "+proc.Quote(plugin(awsplugin.Version))+` "$@"`))
	st, err := w.NewStack(w.t.Context(), sandbox.StackOptions{Dir: dir, Config: config, Env: []string{"PULUMI_ENABLE_LEGACY_PLUGIN_SEARCH="}})
	require.NoError(w.t, err)
	return stack{st, w}
}

// roleInProfile makes a role that trusts one principal, and a profile of the same name that assumes it from another.
func (w *world) roleInProfile(name, trusted, source string) (arn string) {
	role, err := iam.NewFromConfig(w.AWSConfig()).CreateRole(w.t.Context(), &iam.CreateRoleInput{
		RoleName:                 &name,
		AssumeRolePolicyDocument: aws.String(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"AWS":"` + trusted + `"}}]}`),
	})
	require.NoError(w.t, err)
	file, err := os.OpenFile(filepath.Join(w.Dir(), "home", ".aws", "config"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(w.t, err)
	_, err = fmt.Fprintf(file, "\n[profile %s]\nrole_arn = %s\nsource_profile = %s\n", name, *role.Role.Arn, source)
	require.NoError(w.t, err)
	require.NoError(w.t, file.Close())
	return *role.Role.Arn
}

// awsCLI returns what the CLI prints for the deployer.
func (w *world) awsCLI(args ...string) string {
	out, err := w.Command(w.t.Context(), "aws", append(args, "--output", "json")...).CombinedOutput()
	assert.NoError(w.t, err, "%s", out)
	return string(out)
}

func (w *world) assumeAs(ctx context.Context, admin *kubernetes.Clientset, namespace, account, roleARN string) error {
	request := &authentication.TokenRequest{Spec: authentication.TokenRequestSpec{Audiences: []string{"sts.amazonaws.com"}}}
	token, err := admin.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, account, request, meta.CreateOptions{})
	if err == nil {
		_, err = sts.NewFromConfig(w.AWSConfig()).AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
			RoleArn: &roleARN, RoleSessionName: aws.String("operator"), WebIdentityToken: &token.Status.Token,
		})
	}
	return err
}

// playSecretsOperator stands in for the operator, which the sandbox does not run, until the result is called.
func (w *world) playSecretsOperator(cluster string) (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			if config, err := w.AdminConfig(cluster, w.Region()); err == nil {
				w.validateStores(ctx, kubernetes.NewForConfigOrDie(config))
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(stop)
	return stop
}

// validateStores reports a store ready, as the operator does, if its service account can assume the role that it names.
// Whatever fails is tried again in the next round.
func (w *world) validateStores(ctx context.Context, admin *kubernetes.Clientset) {
	const group = "/apis/external-secrets.io/v1"
	var stores struct {
		Items []struct {
			Metadata meta.ObjectMeta
			Status   any
			Spec     struct {
				Provider struct {
					AWS struct {
						Auth struct {
							JWT struct{ ServiceAccountRef struct{ Name string } }
						}
					}
				}
			}
		}
	}
	api := admin.CoreV1().RESTClient()
	if listed, err := api.Get().AbsPath(group, "secretstores").DoRaw(ctx); err != nil || json.Unmarshal(listed, &stores) != nil {
		return
	}
	for _, store := range stores.Items {
		namespace := store.Metadata.Namespace
		account, err := admin.CoreV1().ServiceAccounts(namespace).Get(ctx, store.Spec.Provider.AWS.Auth.JWT.ServiceAccountRef.Name, meta.GetOptions{})
		if store.Status == nil && err == nil && w.assumeAs(ctx, admin, namespace, account.Name, account.Annotations["eks.amazonaws.com/role-arn"]) == nil {
			api.Patch(types.MergePatchType).AbsPath(group, "namespaces", namespace, "secretstores", store.Metadata.Name).
				Body([]byte(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)).Do(ctx)
		}
	}
}

func (w *world) expectSharedFiles(id string, admin *kubernetes.Clientset, up *sandbox.Result) {
	t := w.t
	assert.Contains(t, w.awsCLI("efs", "describe-file-systems"), `"Encrypted": true`)
	assert.Contains(t, w.awsCLI("efs", "describe-backup-policy", "--file-system-id", id), `"ENABLED"`)
	assert.Equal(t, 2, strings.Count(w.awsCLI("efs", "describe-mount-targets", "--file-system-id", id), `"MountTargetId"`))

	inventory, group := w.inventory(), stepCalled(t, up, "shared-mounts").ID
	assert.Equal(t, []cloud.Permission{{Protocol: "tcp", FromPort: 2049, ToPort: 2049, GroupIDs: only(t, inventory.Instances).SecurityGroupIDs}},
		only(t, where(inventory.SecurityGroups, func(g cloud.SecurityGroup) bool { return g.ID == group })).Ingress)
	class, err := admin.StorageV1().StorageClasses().Get(t.Context(), "efs", meta.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, id, class.Parameters["fileSystemId"])
}
