package clusterref

import (
	"fmt"
	"net/url"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
)

// The exported object is read by programs built with other versions of this library. A new key
// must be optional, and leaves format as it is. Only a change that older readers would misread raises it.
const (
	format = 1

	formatKey   = "ekskitFormat"
	agentKey    = "podIdentityAgent"
	addonsKey   = "addons"
	rolesKey    = "roles"
	pathKey     = "path"
	boundaryKey = "permissionsBoundary"
	sessionKey  = "maxSessionSeconds"
)

// facts are the keys that every exported object has. Region, partition, account and issuer follow from the ARNs.
var facts = []struct {
	key  string
	rule check.Rule[string]
	in   func(*components.ClusterInfo) *pulumi.StringOutput
}{
	{"name", check.NotBlank, func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.Name }},
	{"arn", clusterARN, func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.ARN }},
	{"endpoint", endpoint, func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.Endpoint }},
	{"certificateAuthority", check.NotBlank, func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.CertificateAuthority }},
	{"kubernetesVersion", check.NotBlank, func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.Version }},
	{"vpcId", check.ID("vpc"), func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.VpcID }},
	{"nodeSecurityGroupId", check.ID("sg"), func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.NodeSecurityGroupID }},
	{"oidcProviderArn", check.ARNOf("iam", "oidc-provider/"), func(c *components.ClusterInfo) *pulumi.StringOutput { return &c.OIDCProviderARN }},
}

var clusterARN = check.ARNOf("eks", "cluster/")

func endpoint(text string) (string, error) {
	if address, err := url.Parse(text); err != nil || address.Scheme != "https" || address.Host == "" {
		return "", fmt.Errorf("is %q; give the API server's https:// address", text)
	}
	return text, nil
}
