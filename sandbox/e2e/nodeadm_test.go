package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/network"
	"example.com/ekskit/sandbox/internal/toolchain"
)

// checkWithNodeadm has AL2023's own program read, decode and merge the NodeConfigs of some user data.
func checkWithNodeadm(t *testing.T, userData []byte) error {
	t.Helper()
	nodeadm, err := must(toolchain.Open(os.Stderr)).Nodeadm(t.Context())
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "user-data")
	require.NoError(t, os.WriteFile(file, userData, 0o600))
	check := exec.CommandContext(t.Context(), nodeadm, "config", "check", "-c", "file://"+file)
	check.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	if output, err := check.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s\nfor:\n%s", err, output, userData)
	}
	return nil
}

// Karpenter merges a class's user data with its own, so TestKarpenterLaunchesDrainsAndLeavesNoInstance checks that on the instances.
func TestNodeadmAcceptsTheUserDataOfNodeGroups(t *testing.T) {
	onlyWithAll(t)
	const (
		image      = pulumi.String("ami-0123456789abcdef0")
		script     = pulumi.String("#!/bin/bash\necho \"note: grüß\"\n")
		nodeConfig = pulumi.String("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    config:\n      podPidsLimit: 500\n")
	)
	kubelet := ekscluster.Kubelet{MaxPods: 58, KubeReserved: map[string]string{"cpu": "250m"}, EvictionHard: map[string]string{"nodefs.available": "10%"}}
	groups := map[string]ekscluster.NodeGroup{
		"kubelet": {Kubelet: kubelet},
		"config":  {UserData: nodeConfig},
		"script":  {UserData: script, Kubelet: kubelet},
		"both":    {UserData: script, NodeConfig: nodeConfig},
		"all":     {UserData: script, NodeConfig: nodeConfig, Kubelet: kubelet, Image: image},
		"image":   {Image: image, Labels: map[string]string{"example.com/team": "shop"}, Taints: []ekscluster.Taint{{Key: "batch"}}},
	}
	stack := ekskittest.Run(t, ekskittest.Options{}, func(ctx *pulumi.Context) error {
		_, err := ekscluster.New(ctx, "prod", &ekscluster.Args{
			Network: must(network.New(ctx, "prod", &network.Args{Zones: []string{"eu-west-1a", "eu-west-1b"}})),
			Version: "1.35", Admins: []string{ownRoles + "admin"}, NodeGroups: groups,
		})
		return err
	})
	for key := range groups {
		userData := must(base64.StdEncoding.DecodeString(stack.Get(t, "LaunchTemplate", "prod-nodes-"+key).Text("userData")))
		assert.NoError(t, checkWithNodeadm(t, userData), key)
		misspelt := strings.ReplaceAll(string(userData), "NodeConfig", "NodeConfg")
		assert.ErrorContains(t, checkWithNodeadm(t, []byte(misspelt)), `no kind \"NodeConfg\" is registered`, "%s: nodeadm reads the parts", key)
	}
}
