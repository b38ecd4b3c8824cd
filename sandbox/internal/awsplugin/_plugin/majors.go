package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// otherRoleKey is how the other major version of pulumi-aws names the roles to assume.
var otherRoleKey = "assumeRoles"

// With EKSKIT_AWS_V7 set to a version, the plugin passes for that release, and takes a chain of roles as v7 does.
// The Terraform provider has had chains since before v6 ended. All resources stay v6's.
func init() {
	if v7 := os.Getenv("EKSKIT_AWS_V7"); v7 != "" {
		version, otherRoleKey = v7, "assumeRole"
		names = strings.Replace(names, "field "+providerToken+" assume_role assumeRole one", "field "+providerToken+" assume_role assumeRoles many", 1)
	}
}

// CheckConfig refuses the other version's key, as the released plugins do. Ignoring it would deploy as another identity.
func (s *server) CheckConfig(ctx context.Context, req *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	if _, given := req.GetNews().GetFields()[otherRoleKey]; given {
		return nil, fmt.Errorf("`aws:%s` is not a valid configuration key for pulumi-aws v%s", otherRoleKey, version)
	}
	return s.ResourceProviderServer.CheckConfig(ctx, req)
}
