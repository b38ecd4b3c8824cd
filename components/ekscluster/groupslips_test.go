package ekscluster_test

import (
	"errors"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
)

func fromTemplate(id string) ekscluster.NodeGroup {
	return ekscluster.NodeGroup{MinSize: 1, MaxSize: 3, LaunchTemplate: &ekscluster.LaunchTemplate{ID: pulumi.String(id), Version: pulumi.Int(1)}}
}

func TestTheTemplateThatWasMadeCannotBeGiven(t *testing.T) {
	deployed := run(t, group(ekscluster.NodeGroup{MinSize: 1, MaxSize: 3}))
	made := deployed.Get(t, "LaunchTemplate", "prod-nodes-web").ID
	stack, err := updating(deployed, group(fromTemplate(made)))
	assert.ErrorContains(t, err, "LaunchTemplate.ID is "+made+", which was made for the group and would be deleted")
	assert.Empty(t, stack.OfType("NodeGroup"))

	copied := ekskittest.Run(t, withGroups(deployed, inEKS(deployed)), program(group(fromTemplate("lt-2"))))
	_, err = updating(copied, group(fromTemplate("lt-2")))
	assert.NoError(t, err)
}

func TestAForeignGroupIsNotTakenForOneWithAGivenTemplate(t *testing.T) {
	deployed := run(t, group(fromTemplate("lt-2")))
	running := inEKS(deployed)
	running["web-2024"] = legacyGroup()
	stack := ekskittest.Run(t, withGroups(deployed, running), program(group(fromTemplate("lt-2"))))
	assert.EqualValues(t, 1, stack.Get(t, "NodeGroup", "prod-nodes-web").Input("scalingConfig.desiredSize"))
}

func TestTheRoleOfAGroupWithARespeltKeyCannotBeGiven(t *testing.T) {
	deployed := run(t, withKeyed(keyed{"Web_1": {}}))
	running := inEKS(deployed)
	for _, g := range running {
		g["launchTemplates"].([]any)[0].(map[string]any)["name"] = deployed.Get(t, "LaunchTemplate", "prod-nodes-Web_1").Text("namePrefix") + "1"
	}
	made := pulumi.String(deployed.Get(t, "Role", "prod-node-role").Outputs["arn"].(string))
	_, err := ekskittest.Try(withGroups(deployed, running), program(withKeyed(keyed{"Web_1": {RoleARN: made}})))
	assert.ErrorContains(t, err, "which was made for the cluster and would be deleted")
}

// New limits are refused with a roll and not with a replacement, which tells the two apart.
func TestARoleFromATransformIsNoReplacement(t *testing.T) {
	sized := ekscluster.NodeGroup{MinSize: 1, MaxSize: 3}
	rolled := group(ekscluster.NodeGroup{MinSize: 1, MaxSize: 5, ReleaseVersion: "1.35.0-20260120"})
	deployed := run(t, group(sized))
	running := inEKS(deployed)
	running["web-1"]["nodeRoleArn"] = givenRole
	_, err := ekskittest.Try(withGroups(deployed, running), program(rolled))
	assert.ErrorContains(t, err, "gets new limits in an update that rolls its nodes")

	own, given := sized, sized
	own.OwnRole, given.RoleARN = true, pulumi.String(givenRole)
	for _, before := range []ekscluster.NodeGroup{own, given} {
		_, err = updating(run(t, group(before)), rolled)
		assert.NoError(t, err)
	}
}

func TestOnlyAGPUGroupThatRanWithoutOurPluginNeedsNone(t *testing.T) {
	with := func(plugin ekscluster.DevicePlugin) edit {
		return withKeyed(keyed{"web": {}, "gpu": {InstanceTypes: []string{"g6.xlarge"}, DevicePlugin: plugin}})
	}
	stack, err := updating(run(t, with(ekscluster.OwnPlugin)), with(""))
	assert.NoError(t, err)
	assert.Empty(t, stack.Warnings)

	_, err = updating(run(t, with(ekscluster.NVIDIAPlugin)), with(""))
	assert.ErrorContains(t, err, "DevicePlugin is missing")
}

func TestNoDiskInheritsANumberFromAnother(t *testing.T) {
	disks := group(ekscluster.NodeGroup{Disks: map[string]ekscluster.Disk{"/dev/xvdc": {SnapshotID: pulumi.String("snap-1")}}})
	template := func(result map[string]any, err error) ekskittest.Resource {
		return ekskittest.Run(t, ekskittest.Options{Invoke: answering("getSnapshot", result, err)}, program(disks)).Get(t, "LaunchTemplate", "prod-nodes-web")
	}
	stated, usual := template(map[string]any{"volumeSize": 80}, nil), map[string]any{"iops": 3000.0, "throughput": 125.0}
	assert.Subset(t, stated.Input("blockDeviceMappings[0].ebs"), usual)
	assert.Subset(t, stated.Input("blockDeviceMappings[1].ebs"), usual)
	assert.EqualValues(t, 80, stated.Input("blockDeviceMappings[1].ebs.volumeSize"))
	assert.Nil(t, template(nil, errors.New("UnauthorizedOperation")).Input("blockDeviceMappings[1].ebs.volumeSize"))

	plain := run(t, group(ekscluster.NodeGroup{})).Get(t, "LaunchTemplate", "prod-nodes-web")
	for key := range usual {
		assert.Nil(t, plain.Input("blockDeviceMappings[0].ebs."+key), "a group without Disks is launched as before")
	}
}

func TestClusterPoliciesMayNameTheOneForPodGroups(t *testing.T) {
	stack := run(t, func(args *ekscluster.Args) {
		args.PodNetwork.SecurityGroups, args.ClusterPolicies = true, pulumi.StringMap{"pods": pulumi.String("AmazonEKSVPCResourceController")}
	})
	stack.Get(t, "RolePolicyAttachment", "prod-cluster-role-managed-AmazonEKSVPCResourceController")
}
