// Command ml-platform runs JupyterHub with homes on EFS. GPU nodes start when a notebook or a training job asks
// for one, and pods take their addresses from a secondary range.
package main

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/filesystem"
	"example.com/ekskit/components/helmaddon"
	"example.com/ekskit/components/karpenter"
	"example.com/ekskit/components/network"
	"example.com/ekskit/components/stackconfig"
)

func main() {
	pulumi.Run(deploy)
}

func paidBy(team string) pulumi.StringMap {
	return pulumi.StringMap{"cost-center": pulumi.String(team)}
}

func deploy(ctx *pulumi.Context) error {
	var s struct {
		Zones, Admins []string `config:",required"`
		Disposable    bool
	}
	if err := stackconfig.Read(ctx, &s); err != nil {
		return err
	}
	vpc, err := network.New(ctx, "ml", &network.Args{Zones: s.Zones, SubnetSets: map[string]network.SubnetSet{"pods": {SecondaryCIDRs: []string{"100.64.0.0/16"}}}})
	if err != nil {
		return err
	}
	cluster, err := ekscluster.New(ctx, "ml", &ekscluster.Args{
		Network: vpc, Version: "1.35", Admins: s.Admins, Disposable: s.Disposable, PodNetwork: ekscluster.PodNetwork{SubnetSet: "pods"},
		NodeGroups: map[string]ekscluster.NodeGroup{
			"system":  {InstanceTypes: []string{"m6i.xlarge"}, Size: 2, Tags: paidBy("platform")},
			"serving": {GPU: true, InstanceTypes: []string{"g5.xlarge"}, Size: 1, Tags: paidBy("serving")},
		},
	})
	if err != nil {
		return err
	}
	_, ebsErr := addon.NewEBSCSI(ctx, "ebs", &addon.EBSCSIArgs{Cluster: cluster}) // For the hub's database.
	_, efsErr := addon.NewEFSCSI(ctx, "efs", &addon.EFSCSIArgs{Cluster: cluster})
	_, poolsErr := karpenter.New(ctx, "karpenter", &karpenter.Args{
		Cluster: cluster,
		NodeClasses: map[string]karpenter.NodeClass{
			"default":  {DiskGiB: 200, Tags: paidBy("research")},
			"training": {DiskGiB: 200, InstanceStore: true, Tags: paidBy("training")},
		},
		NodePools: map[string]karpenter.NodePool{
			// Consolidation would otherwise move pods, and a notebook or a job would lose its work.
			"cpu":       {Consolidation: karpenter.WhenEmpty},
			"notebooks": {Consolidation: karpenter.WhenEmpty, GPU: true, MaxGPUs: 8, InstanceTypes: []string{"g5.xlarge", "g6.xlarge"}},
			"training":  {Consolidation: karpenter.WhenEmpty, GPU: true, MaxGPUs: 16, MaxCPUs: 400, Spot: true, Class: "training"},
		},
	})
	if err := errors.Join(ebsErr, efsErr, poolsErr); err != nil {
		return err
	}
	homes, err := filesystem.New(ctx, "homes", &filesystem.Args{Cluster: cluster, Zones: s.Zones, Owner: &filesystem.Owner{UID: 1000, GID: 100}})
	if err != nil {
		return err
	}
	ctx.Export("clusterName", cluster.Name)
	ctx.Export("fileSystemId", homes.ID)
	_, err = helmaddon.New(ctx, "jupyterhub", &helmaddon.Args{
		Cluster: cluster, Repository: "https://hub.jupyter.org/helm-chart", Chart: "jupyterhub", Version: "4.4.0",
		ValuesFiles: []components.ValuesFile{{Path: "jupyterhub.yaml"}},
		Values:      pulumi.Map{"singleuser": pulumi.Map{"storage": pulumi.Map{"dynamic": pulumi.Map{"storageClass": homes.StorageClass}}}},
	})
	return err
}
