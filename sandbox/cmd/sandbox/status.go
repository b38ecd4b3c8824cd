package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	networking "k8s.io/api/networking/v1"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
)

type statusResponse struct {
	Lines []string
	// Left is what exists besides the seeded zones and certificate validation records.
	Left []string
}

func status(args []string) error {
	flags := flag.NewFlagSet("sandbox status", flag.ExitOnError)
	expectEmpty := flags.Bool("expect-empty", false, "fail if anything exists besides the seeded zones and certificate validation records")
	mermaid := flags.Bool("mermaid", false, "draw the stack and the way of each request as a Mermaid diagram, instead of the list")
	if err := parseWithoutArgs(flags, args); err != nil {
		return err
	}
	if *mermaid && *expectEmpty {
		return errors.New("-mermaid only draws, and cannot be given with -expect-empty; run the two one after the other")
	}
	if *mermaid {
		return printDiagram()
	}
	var response statusResponse
	if err := call("/status", struct{}{}, &response); err != nil {
		return err
	}
	fmt.Println(strings.Join(response.Lines, "\n"))
	if !*expectEmpty {
		return nil
	}
	if len(response.Left) > 0 {
		return fmt.Errorf("expected nothing, but found:\n  %s", strings.Join(response.Left, "\n  "))
	}
	fmt.Println("Nothing is left besides the seeded zones and certificate validation records.")
	return nil
}

func (c *control) status(ctx context.Context, _ struct{}) (statusResponse, error) {
	var r statusResponse
	section := func(title string, lines []string) {
		r.Lines = append(r.Lines, title)
		if len(lines) == 0 {
			lines = []string{"nothing"}
		}
		for _, line := range lines {
			r.Lines = append(r.Lines, "  "+line)
		}
	}
	pods := map[podAddress]string{}
	for _, region := range c.box.Regions() {
		inventory, err := c.box.InventoryIn(ctx, region)
		if err != nil {
			return r, err
		}
		section("AWS in "+region, inventory.Lines())
		for _, line := range leftovers(*inventory, c.seededZones) {
			if !slices.Contains(r.Left, line) { // IAM and Route 53 appear in each region
				r.Left = append(r.Left, line)
			}
		}
		for _, cluster := range inventory.Clusters {
			view := c.viewCluster(ctx, cluster, region, inventory)
			maps.Copy(pods, view.pods)
			section("Cluster "+cluster.Name, view.lines())
			for _, ingress := range view.ingresses {
				section("Ingress "+ingress.Namespace+"/"+ingress.Name, chain(ingress, inventory))
			}
		}
	}
	groups, err := c.box.TargetGroups(ctx)
	if err != nil {
		return r, err
	}
	if len(groups) > 0 {
		section("Targets", targetLines(groups, pods))
	}
	var denied []string
	for _, d := range c.box.Denied() {
		denied = append(denied, fmt.Sprintf("%s: %s on %s", d.Principal, d.Action, d.Resource))
	}
	if slices.Sort(denied); len(denied) > 0 {
		section("Denied calls", slices.Compact(denied))
	}
	return r, nil
}

func leftovers(inventory sandbox.Inventory, seededZones []string) []string {
	inventory.Zones = slices.DeleteFunc(slices.Clone(inventory.Zones), func(z cloud.Zone) bool { return slices.Contains(seededZones, z.ID) })
	inventory.Records = slices.DeleteFunc(slices.Clone(inventory.Records), func(r cloud.Record) bool {
		return r.Type == "CNAME" && len(r.Values) == 1 && strings.Contains(r.Values[0], ".acm-validations.")
	})
	return inventory.Lines()
}

// serves reports whether the Ingress has the load balancer's address.
func serves(balancer cloud.LoadBalancer, ingress networking.Ingress) bool {
	return slices.ContainsFunc(ingress.Status.LoadBalancer.Ingress, func(address networking.IngressLoadBalancerIngress) bool {
		return strings.EqualFold(address.Hostname, balancer.DNSName)
	})
}

// chain follows an Ingress to its load balancer, listeners, certificates and DNS records.
func chain(ingress networking.Ingress, inventory *sandbox.Inventory) []string {
	var lines []string
	for _, balancer := range inventory.LoadBalancers {
		if !serves(balancer, ingress) {
			continue
		}
		lines = append(lines, fmt.Sprintf("→ ALB %s (%s)", balancer.DNSName, balancer.Scheme))
		if balancer.WebACLARN != "" {
			lines = append(lines, "  → web ACL "+balancer.WebACLARN)
		}
		for _, listener := range balancer.Listeners {
			lines = append(lines, listenerLines(listener, inventory.Certificates)...)
		}
	}
	if len(lines) == 0 {
		lines = []string{"→ no load balancer"}
	}
	for _, host := range hosts(ingress) {
		lines = append(lines, recordLines(host, inventory.Records)...)
	}
	return lines
}

func listenerLines(listener cloud.Listener, certificates []cloud.Certificate) []string {
	line := strings.TrimRight(fmt.Sprintf("  → listener %s:%d %s", listener.Protocol, listener.Port, listener.SSLPolicy), " ")
	for _, action := range listener.DefaultActions {
		if action.Type == "redirect" {
			line += " redirects to " + action.RedirectPort
		}
	}
	lines := []string{line}
	for _, certificate := range certificates {
		if slices.Contains(listener.CertificateARNs, certificate.ARN) {
			lines = append(lines, fmt.Sprintf("    → certificate for %s (%s)", certificate.Domain, certificate.Status))
		}
	}
	return lines
}

func hosts(ingress networking.Ingress) []string {
	var names []string
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" && !slices.Contains(names, rule.Host) {
			names = append(names, rule.Host)
		}
	}
	return names
}

// recordLines shows a host's records, and ExternalDNS's ownership records, whose names end in the host's.
func recordLines(host string, records []cloud.Record) []string {
	var lines []string
	for _, record := range records {
		if record.Name == host || record.Type == "TXT" && strings.HasSuffix(record.Name, strings.TrimPrefix(host, "*")) {
			lines = append(lines, fmt.Sprintf("→ DNS %s %s %s%s", record.Type, record.Name, record.AliasTarget, strings.Join(record.Values, " ")))
		}
	}
	if len(lines) == 0 {
		return []string{"→ no DNS record for " + host}
	}
	return lines
}
