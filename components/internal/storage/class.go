// Package storage has the StorageClasses that come with a CSI driver or a file system.
package storage

import (
	"maps"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/components"
	"example.com/ekskit/components/internal/check"
	"example.com/ekskit/components/internal/cluster"
	"example.com/ekskit/components/internal/kube"
	"example.com/ekskit/components/internal/ledger"
	"example.com/ekskit/components/internal/rename"
)

const (
	defaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"
	builtInClass           = "gp2"
)

// Class is a StorageClass whose arguments have been checked.
type Class struct {
	Name, Provisioner string
	Parameters        pulumi.StringMap
	Default           bool
	Reclaim           Reclaim
	// Zonal volumes are made only once a pod has a node, and can grow.
	Zonal bool
	// AutoMode keeps the class's pods to Auto Mode's nodes, the only ones that have its driver.
	AutoMode bool
}

// classClaim names, for a fault, a class or the place of the default one.
type classClaim string

// Claim takes what a cluster can have only one of. A second copy of a driver has been reported already.
func (c *Class) Claim(f *check.Faults, info components.ClusterInfo) {
	if c == nil || f.Refused() {
		return
	}
	if c.Name == builtInClass {
		f.Add("StorageClass", "is %q, the class that EKS puts on a cluster, whose driver cannot change; choose another name", c.Name)
	}
	claims := []classClaim{classClaim("the StorageClass " + c.Name)}
	if c.Default {
		claims = append(claims, "a default StorageClass")
	}
	for _, claim := range claims {
		if owner, taken := ledger.Of(f, info).Claim(claim); taken {
			f.Add("Cluster", "already has %s, from %q; give each class its own StorageClass, and set NotDefault on all but one", claim, owner)
		}
	}
}

func (c Class) metadata() pulumi.Map {
	metadata := pulumi.Map{"name": pulumi.String(c.Name)}
	if c.Default {
		metadata["annotations"] = pulumi.StringMap{defaultClassAnnotation: pulumi.String("true")}
	}
	return metadata
}

func (c Class) settings() pulumi.Map {
	settings := pulumi.Map{"parameters": c.Parameters, "reclaimPolicy": c.Reclaim.policy}
	if c.Zonal {
		settings["volumeBindingMode"], settings["allowVolumeExpansion"] = pulumi.String("WaitForFirstConsumer"), pulumi.Bool(true)
	}
	if c.AutoMode {
		settings["allowedTopologies"] = pulumi.Array{pulumi.Map{"matchLabelExpressions": pulumi.Array{
			pulumi.Map{"key": pulumi.String("eks.amazonaws.com/compute-type"), "values": pulumi.ToStringArray([]string{"auto"})},
		}}}
	}
	return settings
}

// InChart is an entry of the storageClasses value, which the charts of both drivers have.
func (c Class) InChart() pulumi.Map {
	entry := c.settings()
	maps.Copy(entry, c.metadata())
	return entry
}

// Create registers the class as a child of the component, after the given resources.
func (c Class) Create(f *check.Faults, info components.ClusterInfo, component pulumi.Resource, after []pulumi.Resource) (pulumi.Resource, error) {
	reserved := rename.Reserve(f, component, rename.Thing{Name: "StorageClass " + c.Name, In: info.Provider})
	object := c.settings()
	object["apiVersion"], object["kind"] = pulumi.String("storage.k8s.io/v1"), pulumi.String("StorageClass")
	object["metadata"], object["provisioner"] = c.metadata(), pulumi.String(c.Provisioner)
	var resource pulumi.CustomResourceState
	// Kubernetes can change neither, and the provider knows that only of the first. Volumes outlast their class.
	err := kube.Register(f.Context(), "kubernetes:storage.k8s.io/v1:StorageClass", f.Name()+"-class", object, &resource,
		pulumi.Parent(component), reserved, cluster.Options(info, after),
		c.Reclaim.keepDeployed(), pulumi.ReplaceOnChanges([]string{"parameters", "reclaimPolicy"}), pulumi.DeleteBeforeReplace(true))
	return &resource, err
}
