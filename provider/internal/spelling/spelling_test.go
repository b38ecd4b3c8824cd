package spelling

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNames(t *testing.T) {
	for name, spelt := range map[string][2]string{
		"MinSize": {"minSize", "min_size"}, "DNS": {"dns", "dns"}, "DNS64": {"dns64", "dns64"}, "SubnetIDs": {"subnetIds", "subnet_ids"},
		"OIDCProviderARN": {"oidcProviderArn", "oidc_provider_arn"}, "WebACLARN": {"webAclArn", "web_acl_arn"}, "IPv6": {"ipv6", "ipv6"},
		"NATElasticIPs": {"natElasticIps", "nat_elastic_ips"}, "DiskGiB": {"diskGib", "disk_gib"}, "S3Read": {"s3Read", "s3_read"},
		"DynamoDBRead": {"dynamoDbRead", "dynamo_db_read"}, "FSxOpenZFSCSI": {"fsxOpenZfsCsi", "fsx_open_zfs_csi"}, "Class": {"class", "class_"},
	} {
		assert.Equal(t, spelt, [2]string{Camel(name), Snake(name)})
	}
}

func TestNoMessageOfTheLibraryKeepsARemedyThatOnlyGoHas(t *testing.T) {
	inGo := regexp.MustCompile(`\btime\.[A-Z]|\bpulumi\.[A-Z]|\bnil\b|policies\.(Allow|Deny)|above th(is|at)|Pod identity`)
	// The plugin gives the library none of the values that these two complain of.
	unreachable := regexp.MustCompile(`pulumi\.MapOutput|nil or unassigned`)
	verb, seen := regexp.MustCompile(`%(\[\d\])?[dgs]`), 0
	require.NoError(t, filepath.WalkDir("../../../components", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "ekskittest") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			if literal, is := node.(*ast.BasicLit); is && literal.Kind == token.STRING && strings.Contains(literal.Value, " ") && !unreachable.MatchString(literal.Value) {
				format, _ := strconv.Unquote(literal.Value)
				message := strings.NewReplacer("%q", `"a"`, "%[1]q", `"a"`).Replace(verb.ReplaceAllString(format, "5"))
				assert.NotRegexp(t, inGo, Speller{Property: Camel}.Spell(message), name)
				seen++
			}
		}
		return err
	}))
	assert.Greater(t, seen, 1000)
}

func TestMessages(t *testing.T) {
	constants := map[string]string{"OwnPlugin": "Own", "Public": "internet-facing"}
	for _, c := range []struct{ given, typescript, python string }{
		{
			`ekscluster "a": NodeGroups["MinSize"].MinSize is 5 but MaxSize is 3; raise MaxSize`,
			`ekscluster "a": nodeGroups["MinSize"].minSize is 5 but maxSize is 3; raise maxSize`,
			`ekscluster "a": node_groups["MinSize"].min_size is 5 but max_size is 3; raise max_size`,
		},
		{
			`httpsingress "a": Service is missing; pass a Service, and the result of externaldns.New as DNS. Set the cluster's Mirrors.Images`,
			`httpsingress "a": service is missing; pass a Service, and the ExternalDns as DNS. Set the cluster's mirrors.images`, "",
		},
		{
			"allow ec2:DescribeTags and eks:Name, read /var/Name/x and ${Cluster}, run `kubectl get Namespace`, or set SkipCheck",
			"allow ec2:DescribeTags and eks:Name, read /var/Name/x and ${Cluster}, run `kubectl get Namespace`, or set skipCheck", "",
		},
		{
			`on Pod Identity, pass Identity a Secret, give 90 * time.Second, or pass it that one's Options`,
			`on Pod Identity, pass identity a Secret, give "90s", or list that one in its dependsOn`,
			`on Pod Identity, pass identity a Secret, give "90s", or list that one in its depends_on`,
		},
		{
			`set it to OwnPlugin, components.NoLimit or httpsingress.Public. Public means all`,
			`set it to "Own", -1 or "internet-facing". public means all`, "",
		},
		{
			`call addon.NewEFSCSI above this, or add pulumi.Aliases([]pulumi.Alias{{Name: pulumi.String("Old")}}), or use policies.S3Read`,
			`list Addon with efsCsi in this one's after, or add the option aliases with the name "Old", or use s3Read`, "",
		},
	} {
		spelt := Speller{Camel, constants}.Spell(c.given)
		assert.Equal(t, c.typescript, spelt)
		assert.Equal(t, spelt, Speller{Camel, constants}.Spell(spelt), "a message passes through twice")
		if c.python != "" {
			assert.Equal(t, c.python, Speller{Snake, constants}.Spell(c.given))
		}
	}
}
