package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

// regionView is what exists in one region.
type regionView struct {
	name      string
	inventory *sandbox.Inventory
	clusters  []clusterView
}

func printDiagram() error {
	var diagram string
	if err := call("/diagram", chosenOrigin(), &diagram); err != nil {
		return err
	}
	fmt.Print(diagram)
	return nil
}

func (c *control) diagram(ctx context.Context, origin sandbox.Origin) (string, error) {
	var regions []regionView
	for _, name := range c.box.Regions() {
		inventory, err := c.box.InventoryIn(ctx, name)
		if err != nil {
			return "", err
		}
		region := regionView{name: name, inventory: inventory}
		for _, cluster := range inventory.Clusters {
			region.clusters = append(region.clusters, c.viewCluster(ctx, cluster, name, inventory))
		}
		regions = append(regions, region)
	}
	hops, err := c.box.Ways(ctx, origin)
	if err != nil {
		return "", err
	}
	return draw(regions, hops), nil
}

// draw frames each VPC and each cluster, and puts every hop into the innermost frame that holds it.
func draw(regions []regionView, hops []*sandbox.Hop) string {
	type pod struct {
		name    string
		cluster *frame
	}
	all, vpcs, pods := new(frame), map[string]*frame{}, map[podAddress]pod{}
	for _, region := range regions {
		for _, vpc := range region.inventory.VPCs {
			vpcs[vpc.ID] = all.nest(fmt.Sprintf("VPC %s in %s", vpc.ID, region.name))
			vpcs[vpc.ID].add(networkBox(vpc, region.inventory))
		}
		for _, cluster := range region.clusters {
			within := cmp.Or(vpcs[cluster.vpc], all).nest("EKS cluster " + cluster.name)
			within.add(clusterBoxes(cluster, region.inventory.LoadBalancers)...)
			for address, name := range cluster.pods {
				pods[address] = pod{name, within}
			}
		}
	}
	boxes := map[*sandbox.Hop]*box{}
	for _, hop := range hops {
		b, within := &box{lines: hop.Lines, fault: hop.Fault}, cmp.Or(vpcs[hop.VPC], all)
		if p, ok := pods[podAddress{hop.VPC, hop.Target}]; ok && hop.Target != "" {
			b.lines, within = append([]string{"pod " + p.name}, b.lines...), p.cluster
		}
		boxes[hop] = b
		within.add(b)
	}
	var arrows []arrow
	for _, hop := range hops {
		for _, next := range hop.Next {
			arrows = append(arrows, arrow{boxes[hop], boxes[next.To], next.Label})
		}
	}
	if len(all.frames) == 0 && len(all.boxes) == 0 {
		all.add(&box{lines: []string{"no VPC, cluster or load balancer exists"}})
	}
	return flowchart(all, arrows)
}

func networkBox(vpc cloud.VPC, inventory *sandbox.Inventory) *box {
	var subnets, gateways int
	for _, subnet := range inventory.Subnets {
		if subnet.VPCID != vpc.ID {
			continue
		}
		subnets++
		for _, gateway := range inventory.NATGateways {
			if gateway.SubnetID == subnet.ID {
				gateways++
			}
		}
	}
	return &box{lines: []string{"network " + vpc.CIDR, counted(subnets, "subnet") + ", " + counted(gateways, "NAT gateway")}}
}

// clusterBoxes has a box for an Ingress only if it lacks a load balancer, since the ways of requests show the others.
func clusterBoxes(cluster clusterView, balancers []cloud.LoadBalancer) []*box {
	if cluster.unreadable != nil {
		return []*box{{lines: []string{"API server"}, fault: cluster.unreadable.Error()}}
	}
	boxes := []*box{{lines: []string{counted(len(cluster.nodes), "node")}}}
	for _, d := range cluster.deployments {
		b := &box{lines: []string{"Deployment " + d.Namespace + "/" + d.Name, readiness(d)}}
		if d.Status.ReadyReplicas == 0 && *d.Spec.Replicas > 0 {
			b.fault = "no pod is ready"
		}
		boxes = append(boxes, b)
	}
	for _, ingress := range cluster.ingresses {
		if !slices.ContainsFunc(balancers, func(balancer cloud.LoadBalancer) bool { return serves(balancer, ingress) }) {
			lines := []string{"Ingress " + ingress.Namespace + "/" + ingress.Name}
			if names := hosts(ingress); len(names) > 0 {
				lines = append(lines, "for "+strings.Join(names, ", "))
			}
			boxes = append(boxes, &box{lines: lines, fault: "it has no load balancer"})
		}
	}
	return boxes
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
