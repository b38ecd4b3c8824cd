package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const goldenAdvice = "a changed or missing line can replace or delete a resource of a deployed stack; docs/dev/releases.md says when to run `make golden`"

// inPlace lists the inputs that a provider changes without a replacement. Every other input counts as
// create-only, so a new input or type of resource shows up in the golden files until it is listed here.
var inPlace = map[string]string{
	"*": "tags metadata.annotations metadata.labels metadata.finalizers",

	"aws:cloudwatch/logGroup:LogGroup":                      "retentionInDays",
	"aws:ec2/instance:Instance":                             "userData metadataOptions instanceType iamInstanceProfile vpcSecurityGroupIds rootBlockDevice.tags rootBlockDevice.volumeSize",
	"aws:ec2/launchTemplate:LaunchTemplate":                 "blockDeviceMappings imageId metadataOptions tagSpecifications userData vpcSecurityGroupIds",
	"aws:ec2/vpc:Vpc":                                       "enableDnsHostnames enableDnsSupport",
	"aws:efs/backupPolicy:BackupPolicy":                     "backupPolicy",
	"aws:efs/fileSystem:FileSystem":                         "lifecyclePolicies provisionedThroughputInMibps throughputMode",
	"aws:efs/fileSystemPolicy:FileSystemPolicy":             "policy",
	"aws:efs/mountTarget:MountTarget":                       "securityGroups",
	"aws:eks/accessEntry:AccessEntry":                       "kubernetesGroups",
	"aws:eks/addon:Addon":                                   "addonVersion configurationValues podIdentityAssociations resolveConflictsOnCreate resolveConflictsOnUpdate serviceAccountRoleArn",
	"aws:eks/cluster:Cluster":                               "version enabledClusterLogTypes upgradePolicy vpcConfig.endpointPrivateAccess vpcConfig.endpointPublicAccess vpcConfig.publicAccessCidrs",
	"aws:eks/nodeGroup:NodeGroup":                           "version launchTemplate.version labels taints nodeRepairConfig scalingConfig updateConfig",
	"aws:eks/podIdentityAssociation:PodIdentityAssociation": "roleArn",
	"aws:iam/role:Role":                                     "assumeRolePolicy permissionsBoundary",
	"aws:iam/rolePolicy:RolePolicy":                         "policy",
	"aws:kms/key:Key":                                       "deletionWindowInDays description enableKeyRotation policy",
	"aws:route53/record:Record":                             "allowOverwrite records ttl",

	"aws:lb/trustStore:TrustStore":                                         "caCertificatesBundleS3Bucket caCertificatesBundleS3Key",
	"aws:s3/bucketLifecycleConfigurationV2:BucketLifecycleConfigurationV2": "rules",
	"aws:s3/bucketObjectv2:BucketObjectv2":                                 "content",
	"aws:s3/bucketPolicy:BucketPolicy":                                     "policy",
	"aws:s3/bucketV2:BucketV2":                                             "forceDestroy",

	"command:local:Command": "delete environment",

	"kubernetes:apps/v1:Deployment":                              "spec.replicas spec.strategy spec.template",
	"kubernetes:apps/v1:DaemonSet":                               "spec.template spec.updateStrategy",
	"kubernetes:apps/v1:DeploymentPatch":                         "spec.template",
	"kubernetes:argoproj.io/v1alpha1:Application":                "spec",
	"kubernetes:core/v1:LimitRange":                              "spec",
	"kubernetes:core/v1:ConfigMapPatch":                          "data",
	"kubernetes:core/v1:SecretPatch":                             "data",
	"kubernetes:core/v1:ResourceQuota":                           "spec",
	"kubernetes:elbv2.k8s.aws/v1beta1:TargetGroupBinding":        "spec.networking spec.serviceRef",
	"kubernetes:helm.sh/v3:Release":                              "atomic maxHistory repositoryOpts timeout values version",
	"kubernetes:networking.k8s.io/v1:Ingress":                    "spec.rules",
	"kubernetes:rbac.authorization.k8s.io/v1:ClusterRole":        "rules",
	"kubernetes:rbac.authorization.k8s.io/v1:ClusterRoleBinding": "subjects",
	"kubernetes:rbac.authorization.k8s.io/v1:Role":               "rules",
	"kubernetes:rbac.authorization.k8s.io/v1:RoleBinding":        "subjects",
	"kubernetes:storage.k8s.io/v1:StorageClass":                  "allowVolumeExpansion",
	"pulumi:providers:kubernetes":                                "kubeconfig",

	"kubernetes:admissionregistration.k8s.io/v1:ValidatingAdmissionPolicy": "spec",
	"kubernetes:gateway.k8s.aws/v1:ListenerRuleConfiguration":              "spec",
	"kubernetes:gateway.k8s.aws/v1:LoadBalancerConfiguration":              "spec",
	"kubernetes:gateway.k8s.aws/v1:TargetGroupConfiguration":               "spec",
	"kubernetes:gateway.networking.k8s.io/v1:GRPCRoute":                    "spec",
	"kubernetes:gateway.networking.k8s.io/v1:Gateway":                      "spec.infrastructure spec.listeners",
	"kubernetes:gateway.networking.k8s.io/v1:HTTPRoute":                    "spec",
	"kubernetes:external-secrets.io/v1:SecretStore":                        "spec",
	"kubernetes:vpcresources.k8s.aws/v1beta1:SecurityGroupPolicy":          "spec",
}

func TestURNsAndCreateOnlyInputsAreKept(t *testing.T) {
	stale, err := filepath.Glob("testdata/*.golden")
	require.NoError(t, err)
	for _, s := range constructors {
		file := filepath.Join("testdata", s.String()+".golden")
		stale = slices.DeleteFunc(stale, func(other string) bool { return other == file })
		t.Run(s.String(), func(t *testing.T) {
			got := stored(s.usual(t).Resources)
			require.NotEmpty(t, got)
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
			}
			want, err := os.ReadFile(file)
			require.NoError(t, err, "run `make golden`")
			assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), got, goldenAdvice)
		})
	}
	assert.Empty(t, stale, "these have lost their specimens")
}

// stored lists what decides whether a deployed resource is kept.
func stored(resources []ekskittest.Resource) string {
	var text strings.Builder
	short := strings.NewReplacer("urn:pulumi:stack::project::", "")
	for _, r := range resources {
		fmt.Fprintln(&text, short.Replace(r.URN))
		if r.Provider != "" {
			fmt.Fprintln(&text, "    (provider)", short.Replace(r.Provider))
		}
		for _, path := range slices.Sorted(slices.Values(r.IgnoreChanges)) {
			fmt.Fprintln(&text, "    (ignores)", path)
		}
		for _, line := range createOnly("", r.Inputs, strings.Fields(inPlace["*"]+" "+inPlace[r.Type])) {
			fmt.Fprintln(&text, "    "+line)
		}
	}
	return text.String()
}

func createOnly(prefix string, inputs map[string]any, skipped []string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		if slices.Contains(skipped, prefix+key) {
			continue
		}
		if object, ok := inputs[key].(map[string]any); ok {
			lines = append(lines, createOnly(prefix+key+".", object, skipped)...)
		} else if text, _ := inputs[key].(string); strings.Contains(text, "PRIVATE KEY") {
			lines = append(lines, prefix+key+" = (a new key)")
		} else {
			lines = append(lines, fmt.Sprintf("%s%s = %s", prefix, key, must(json.Marshal(inputs[key]))))
		}
	}
	return lines
}
