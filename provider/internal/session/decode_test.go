package session_test

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/provider/internal/catalog"
	"example.com/ekskit/provider/internal/session"
	"example.com/ekskit/provider/internal/spelling"
)

func TestWrongValuesAreRefusedWithTheirPathAndARemedy(t *testing.T) {
	const role = "IrsaRole r: {cluster: $cluster, namespace: a, serviceAccount: b, "
	for mistake, refusal := range map[string]string{
		"EksCluster c: {network: $vpc, version: 1.30}":                   `EksCluster "c": version is the number 1.3; give a text, in quotes`,
		"EksCluster c: {network: $vpc, nodeGroups: {web: {size: two}}}":  `nodeGroups["web"].size is a text; give a whole number`,
		"EksCluster c: {network: $vpc, nodeGroups: {web: {size: 1.5}}}":  `nodeGroups["web"].size is the number 1.5; give a whole number`,
		"EksCluster c: {network: $vpc, nodeGroups: {web: {minsize: 1}}}": `nodeGroups["web"] has no property "minsize"; write minSize`,
		"EksCluster c: {network: $vpc, admins: me}":                      `admins is a text; give a list`,
		"EksCluster c: {network: $vpc, disposable: 'yes'}":               `disposable is a text; give true or false`,
		"EksCluster c: {network: $vpc, version: $unknown}":               `version is not known yet, but it decides which resources there are; give a plain value`,
		"EksCluster c: {network: $vpc, name: $secret sesame}":            `name is a secret, but it would be stored and shown as it is`,
		"EksCluster c: {network: $vpc, access: {a: {view: {}}}}":         `access["a"].view has 0 of the properties clusterWide, inNamespaces; give exactly one`,
		"EksCluster c: {access: {a: {view: {clusterWide: false}}}}":      `access["a"].view has clusterWide set to false`,
		"EksCluster c: {network: $cluster}":                              `network is the ekskit:index:EksCluster "cluster"; pass this program's ekskit:index:Network`,
		"AlbController a: {cluster: $cluster.name}":                      `cluster is a text; pass this program's ekskit:index:EksCluster or ekskit:index:ClusterRef`,
		"AlbController a: {cluster: $cluster, values: {a: [$vpc]}}":      `values["a"][0] is a resource, which JSON cannot hold`,
		"AlbController a: {cluster: $cluster, after: [cluster]}":         `after[0] is a text; pass a component or a resource`,
		"AlbController a: {}":                                            `albcontroller "a": cluster is missing`,
		"Karpenter k: {nodePools: {a: {maxGpus: 0}}}":                    `nodePools["a"].maxGpus is 0, which would stand for the default`,
		"Karpenter k: {nodePools: {a: {consolidateAfter: 0s}}}":          `consolidateAfter is "0s", which would stand for the default; give "1s" or more`,
		"Karpenter k: {nodePools: {a: {expireAfter: 30d}}}":              `expireAfter is "30d"; give a length of time in h, m and s`,
		"Karpenter k: {nodePools: {a: {expireAfter: 60}}}":               `expireAfter is the number 60; give a text`,
		"Addon a: {cluster: $cluster}":                                   `the component has no property "cluster"; use byName, ebsCsi, efsCsi`,
		"ClusterRef a: {byName: {name: a}, fromStack: {stack: b}}":       `has 2 of the properties byName, fromOutputs, fromStack; give exactly one`,
		"HttpsIngress a: {service: {resource: $cluster}}":                `service.resource is the ekskit:index:EksCluster "cluster"; pass a resource of the type kubernetes:core/v1:Service`,
		"OnCluster a: {after: [$vpc]}":                                   `after has nothing that names a cluster`,
		role + "policies: {a: {statements: [{patterns: ['*']}]}}}":       `policies["a"].statements[0] has 0 actions in allow and 0 in deny`,
		role + "policies: {a: {}}}":                                      `policies["a"] has 0 of the properties assumeRole, `,
		role + "tags: {team: 7}}":                                        `tags["team"] is the number 7; give a text, in quotes`,
		"ArgoCd a: {cluster: $cluster}\nCertificate c: {dns: $a}":        `dns is the ekskit:index:ArgoCd "a", which was given none to pass on`,
		"OnCluster a: {after: [null]}":                                   `after has nothing that names a cluster`,
		"a:b:C own: {}\nOnCluster a: {after: [$cluster, $own]}":          `after has the a:b:C "own", but takes only ekskit's components; list that in the option dependsOn`,
		"a:b:C own: {}\nAlbController a: {imageRepository: $own.none}":   `imageRepository is an output that has no value`,
		"Teapot a: {}": `this plugin has no component ekskit:index:Teapot`,
	} {
		_, err := try(t, ekskittest.Options{Preview: true}, base+mistake, 0)
		if assert.ErrorContains(t, err, refusal, mistake) {
			assert.NotContains(t, err.Error(), "sesame")
		}
	}
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	_, err := try(t, ekskittest.Options{}, "Network vpc: {zones: a, ipv6: 6, colour: red}", 0)
	for _, fault := range []string{`has no property "colour"`, "ipv6 is the number 6", "zones is a text"} {
		assert.ErrorContains(t, err, fault)
	}
}

func TestZeroIsTakenWhereItIsAValue(t *testing.T) {
	stack := run(t, strings.Replace(base, `version:`, `nodeGroups: {a: {}, b: {minSize: 0, maxSize: 3}}, version:`, 1))
	assert.EqualValues(t, 0, stack.OfType("aws:eks/nodeGroup:NodeGroup")[1].Input("scalingConfig.minSize"))
}

func TestEachComponentRefusesEmptyArguments(t *testing.T) {
	for _, c := range catalog.Components {
		_, err := ekskittest.Try(ekskittest.Options{}, func(ctx *pulumi.Context) error {
			_, err := session.New(spelling.Speller{Property: spelling.Camel}).Construct(ctx, session.Request{Token: catalog.TokenPrefix + c.Name, Name: "x"})
			return err
		})
		assert.Error(t, err, c.Name)
	}
}

func TestUnknownValuesPassInAPreview(t *testing.T) {
	stack, err := try(t, ekskittest.Options{Preview: true}, base+`
IrsaRole web: {cluster: $cluster, namespace: a, serviceAccount: b, tags: {a: $unknown}, policies: {a: {sqsSend: [$unknown]}}}
PodSecurityGroup pods: {cluster: $other, namespace: $unknown, allPods: true, securityGroupIds: $unknown}
ClusterRef other: {fromOutputs: {name: $unknown, podNetwork: {securityGroups: true}}}
AlbController alb: {cluster: $cluster, values: {podLabels: $unknown}}
`, 0)
	require.NoError(t, err)
	assert.NotContains(t, stack.Exports, "web.roleArn")
	assert.Len(t, stack.OfType("kubernetes:helm.sh/v3:Release"), 1)
}

func TestAnOutputKeepsItsSourceAndItsIdentity(t *testing.T) {
	stack := run(t, base+`
test:index:Role dev: {value: "arn:aws:iam::123456789012:role/dev"}
Team a: {cluster: $cluster, noQuota: true, members: {dev: {principal: $dev.value, access: Edit}}}
Team b: {cluster: $cluster, noQuota: true, members: {dev: {principal: $dev.value, access: View}}, after: [$a]}
`)
	var entries []ekskittest.Resource
	for _, entry := range stack.OfType("aws:eks/accessEntry:AccessEntry") {
		if strings.HasSuffix(entry.Text("principalArn"), "/dev") {
			entries = append(entries, entry)
		}
	}
	require.Len(t, entries, 1, "EKS allows a principal one entry")
	assert.Contains(t, entries[0].Dependencies, stack.Get(t, "test:index:Role", "dev").URN)
}
