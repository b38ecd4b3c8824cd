package clusterref

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// nodeSecurityGroupID is looked up beside the rest of the program. Few programs use it, so a
// failure stops only the resources that do.
func (l *lookup) nodeSecurityGroupID() pulumi.StringOutput {
	if l.NodeSecurityGroupID != nil {
		return l.NodeSecurityGroupID.ToStringOutput()
	}
	return l.fact(l.cluster.Name).ApplyT(func(string) (string, error) { return l.soleNodeSecurityGroup() }).(pulumi.StringOutput)
}

func (l *lookup) soleNodeSecurityGroup() (string, error) {
	id, err := l.findNodeSecurityGroup()
	if err != nil {
		return "", l.faults.Errorf("NodeSecurityGroupID", "is needed, so set it to the group that the nodes use: %w", err)
	}
	return id, nil
}

// findNodeSecurityGroup does not assume the group that EKS made: nodes lack it if their launch
// template names others, as those of Terraform's EKS module and eksctl's self-managed ones do.
func (l *lookup) findNodeSecurityGroup() (string, error) {
	own, tagged := l.cluster.VPC.SecurityGroupID, filter("tag-key", "kubernetes.io/cluster/"+l.cluster.Name)
	others, err := l.ids(securityGroups, tagged)
	if err != nil {
		return "", err
	}
	others = slices.DeleteFunc(others, func(id string) bool { return id == own })
	nodes, err := l.ids(instances, tagged)
	switch {
	case err != nil:
		return "", err
	case len(nodes) > 0:
		return l.groupOfAll(nodes, tagged, append([]string{own}, others...))
	case len(others) == 0:
		return own, nil
	case len(others) == 1:
		return others[0], nil
	}
	return "", fmt.Errorf("no node is running, and the groups %q all have the cluster's tag", others)
}

// groupOfAll returns the first candidate that every node has.
func (l *lookup) groupOfAll(nodes []string, tagged map[string]any, candidates []string) (string, error) {
	shared, err := l.ids(securityGroups, filter("tag:alpha.eksctl.io/cluster-name", l.cluster.Name), filter("tag:aws:cloudformation:logical-id", "ClusterSharedNodeSecurityGroup"))
	if err != nil {
		return "", err
	}
	// The group that eksctl shares among nodes goes before the tagged ones, which eksctl replaces along with their node groups.
	for _, group := range slices.Insert(candidates, 1, shared...) {
		members, err := l.ids(instances, tagged, filter("instance.group-id", group))
		if err != nil {
			return "", err
		}
		outside := func(node string) bool { return !slices.Contains(members, node) }
		if len(members) > 0 && slices.ContainsFunc(nodes, outside) {
			// A node may have stopped since they were listed.
			running, err := l.ids(instances, tagged)
			if err != nil {
				return "", err
			}
			nodes = slices.DeleteFunc(nodes, func(node string) bool { return !slices.Contains(running, node) })
		}
		if len(members) > 0 && !slices.ContainsFunc(nodes, outside) {
			return group, nil
		}
	}
	return "", errors.New("neither the group that EKS made nor one with the cluster's tag is on every running node")
}

const (
	instances      = "aws:ec2/getInstances:getInstances"
	securityGroups = "aws:ec2/getSecurityGroups:getSecurityGroups"
)

func filter(name, value string) map[string]any {
	return map[string]any{"name": name, "values": []string{value}}
}

// ids lists, sorted, the running instances or the security groups of the cluster's VPC that pass the filters.
func (l *lookup) ids(token string, filters ...map[string]any) ([]string, error) {
	var found struct {
		IDs []string `pulumi:"ids"`
	}
	err := l.call(token, map[string]any{"filters": append(filters, filter("vpc-id", l.cluster.VPC.ID))}, &found)
	slices.Sort(found.IDs)
	return found.IDs, err
}
