package ekscluster_test

import (
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
)

func legacyGroup() map[string]any {
	return map[string]any{
		"status": "ACTIVE", "version": "1.34", "amiType": "BOTTLEROCKET_x86_64", "capacityType": "SPOT", "instanceTypes": []any{"t3.large"},
		"nodeRoleArn": legacyRole, "subnetIds": []any{"subnet-z"}, "labels": map[string]any{"tier": "old"}, "tags": map[string]any{"team": "web"},
		"taints":          []any{map[string]any{"key": "old", "value": "", "effect": "NO_SCHEDULE"}},
		"scalingConfigs":  []any{map[string]any{"minSize": 1, "desiredSize": 3, "maxSize": 5}},
		"launchTemplates": []any{map[string]any{"id": "lt-1", "name": "old", "version": "4"}},
	}
}

func asLegacyGroup() ekscluster.NodeGroup {
	return ekscluster.NodeGroup{
		Adopt: true, Name: "ng-1", Version: "1.34", OS: ekscluster.Bottlerocket, Spot: true, InstanceTypes: []string{"t3.large"}, MinSize: 1, MaxSize: 5,
		Labels: map[string]string{"tier": "old"}, Tags: pulumi.StringMap{"team": pulumi.String("web")}, Taints: []ekscluster.Taint{{Key: "old"}},
		LaunchTemplate: &ekscluster.LaunchTemplate{ID: pulumi.String("lt-1"), Version: pulumi.Int(4)},
	}
}

func TestAdoptingAGroupNamesEverySettingThatWouldChange(t *testing.T) {
	deployed := run(t, group(ekscluster.NodeGroup{}))
	options := withGroups(deployed, map[string]map[string]any{"ng-1": legacyGroup()})
	bare := ekscluster.NodeGroup{Adopt: true, Name: "ng-1", RoleARN: pulumi.String(givenRole), SubnetIDs: list("subnet-y")}
	stack, err := ekskittest.Try(options, program(withKeyed(keyed{"web": {}, "old": bare})))
	require.Error(t, err)
	assert.Empty(t, stack.OfType(clusterType))
	for field, value := range map[string]string{
		"InstanceTypes": `["t3.large"]`, "RoleARN": legacyRole, "SubnetIDs": `["subnet-z"]`, "Spot": "true", "OS": "Bottlerocket", "Version": `"1.34"`,
		"LaunchTemplate": `{ID: pulumi.String("lt-1"), Version: pulumi.Int(4), HasImage: false}`, "MinSize": "MinSize to 1 and MaxSize to 5",
		"Labels": `{"tier":"old"}`, "Taints": "old=:NO_SCHEDULE", "Tags": `"team":"web"`,
	} {
		_, rest, _ := strings.Cut(err.Error(), `NodeGroups["old"].`+field+" differs from the running group")
		line, _, _ := strings.Cut(rest, "\n")
		assert.Contains(t, line, value, field)
	}

	latest := asLegacyGroup()
	latest.LaunchTemplate.Version = pulumi.Int(5)
	_, err = ekskittest.Try(options, program(withKeyed(keyed{"web": {}, "old": latest})))
	assert.ErrorContains(t, err, "LaunchTemplate.Version differs from the running group, and adopting it must change no setting; set it to 4")
}

func TestAnAdoptedGroupIsNeverLostByASlip(t *testing.T) {
	first := run(t, group(ekscluster.NodeGroup{}))
	running := inEKS(first)
	running["ng-1"], running["ng-2"] = legacyGroup(), legacyGroup()
	adopted := ekskittest.Run(t, withGroups(first, running), program(withKeyed(keyed{"web": {}, "old": asLegacyGroup()})))
	nodes := adopted.Get(t, "NodeGroup", "prod-nodes-old")
	assert.Equal(t, nodes.Text("clusterName")+":ng-1", nodes.Import)
	assert.Equal(t, legacyRole, nodes.Text("nodeRoleArn"))
	assert.Equal(t, []string{"subnet-z"}, nodes.Texts("subnetIds"))
	assert.Equal(t, map[string]any{"id": "lt-1", "version": "4"}, nodes.Input("launchTemplate"))
	assert.EqualValues(t, 3, nodes.Input("scalingConfig.desiredSize"))
	for _, kept := range []string{"amiType", "capacityType", "nodeGroupNamePrefix", "updateConfig", "nodeRepairConfig"} {
		assert.Nil(t, nodes.Input(kept), kept)
	}
	assert.Len(t, adopted.OfType("LaunchTemplate"), 1)

	running["ng-1"]["tags"] = nodes.Input("tags")
	edited := func(change func(*ekscluster.NodeGroup)) ekscluster.NodeGroup {
		g := asLegacyGroup()
		change(&g)
		return g
	}
	named := func(name string) ekscluster.NodeGroup { return edited(func(g *ekscluster.NodeGroup) { g.Name = name }) }
	try := func(groups keyed) error {
		options := withGroups(adopted, running)
		options.Preview = true
		_, err := ekskittest.Try(options, program(withKeyed(groups)))
		return err
	}
	assert.NoError(t, try(keyed{"web": {}, "old": edited(func(g *ekscluster.NodeGroup) {
		g.Version, g.Labels, g.LaunchTemplate.Version = "", nil, pulumi.Int(5)
	})}), "once adopted, it may be upgraded and rolled")
	for want, groups := range map[string]keyed{
		"an adopted one is never replaced":         {"web": {}, "old": edited(func(g *ekscluster.NodeGroup) { g.Spot = false })},
		"Adopt is missing but the entry has":       {"web": {}, "old": {}},
		`which the entry "old" has adopted`:        {"web": {}, "legacy": asLegacyGroup()},
		"would adopt ng-2 and so delete ng-1":      {"web": {}, "old": named("ng-2")},
		"would adopt ng-2 and so delete web-1":     {"web": named("ng-2"), "old": asLegacyGroup(), "new": {}},
		"this stack created web-1":                 {"new": {}, "old": asLegacyGroup(), "mine": named("web-1")},
		`the cluster has no group "ng-3"`:          {"web": {}, "old": asLegacyGroup(), "other": named("ng-3")},
		`which NodeGroups["old"] adopts too; keep`: {"web": {}, "old": asLegacyGroup(), "twice": asLegacyGroup()},
	} {
		assert.ErrorContains(t, try(groups), want)
	}
}
