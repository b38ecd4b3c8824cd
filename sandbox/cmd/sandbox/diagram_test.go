package main

import (
	"errors"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	apps "k8s.io/api/apps/v1"
	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/ekskit/sandbox"
	"example.com/ekskit/sandbox/internal/cloud"
	"example.com/ekskit/sandbox/internal/edge"
)

func TestTheDiagramPutsEachHopInItsFrameAndMarksWhatIsBroken(t *testing.T) {
	pod := &sandbox.Hop{Lines: []string{"target 10.0.0.2:80"}, VPC: "vpc-1", Target: "10.0.0.2", Fault: "timed out"}
	group := &sandbox.Hop{Lines: []string{"target group web"}, VPC: "vpc-1", Next: []edge.Step{{To: pod}}}
	client := &sandbox.Hop{Lines: []string{"client"}, Next: []edge.Step{{To: group, Label: "weight 1"}}}
	web := meta.ObjectMeta{Namespace: "shop", Name: "web"}
	served := networking.Ingress{}
	served.Status.LoadBalancer.Ingress = []networking.IngressLoadBalancerIngress{{Hostname: "web.elb"}}
	region := regionView{
		name: "eu-west-1",
		inventory: &cloud.Inventory{
			VPCs:          []cloud.VPC{{ID: "vpc-1", CIDR: "10.0.0.0/16"}},
			Subnets:       []cloud.Subnet{{ID: "a", VPCID: "vpc-1"}, {ID: "b", VPCID: "vpc-1"}, {ID: "c", VPCID: "vpc-2"}},
			NATGateways:   []cloud.NATGateway{{SubnetID: "a"}, {SubnetID: "c"}},
			LoadBalancers: []cloud.LoadBalancer{{DNSName: "web.elb"}},
		},
		clusters: []clusterView{{
			name: "main", vpc: "vpc-1", nodes: []string{"one"},
			deployments: []apps.Deployment{{ObjectMeta: web, Spec: apps.DeploymentSpec{Replicas: new(int32(2))}}},
			pods:        map[podAddress]string{{"vpc-1", "10.0.0.2"}: "shop/web-1", {"vpc-1", ""}: "shop/pending"},
			ingresses:   []networking.Ingress{served, {ObjectMeta: web, Spec: networking.IngressSpec{Rules: []networking.IngressRule{{Host: "shop.test"}}}}},
		}, {name: "down", unreadable: errors.New("refused")}},
	}
	assert.Equal(t, `flowchart TB
  n1["client"]
  subgraph g1["VPC vpc-1 in eu-west-1"]
    n2["network 10.0.0.0/16<br>2 subnets, 1 NAT gateway"]
    n3["target group web"]
    subgraph g2["EKS cluster main"]
      n4["1 node"]
      n5["Deployment shop/web<br>0 of 2 ready<br>BROKEN: no pod is ready"]:::broken
      n6["Ingress shop/web<br>for shop.test<br>BROKEN: it has no load balancer"]:::broken
      n7["pod shop/web-1<br>target 10.0.0.2:80<br>BROKEN: timed out"]:::broken
    end
  end
  subgraph g3["EKS cluster down"]
    n8["API server<br>BROKEN: refused"]:::broken
  end
  n1 -->|"weight 1"| n3
  n3 -.-x n7
  classDef broken fill:#fdd,stroke:#c00,stroke-width:2px,color:#600
`, draw([]regionView{region}, []*sandbox.Hop{client, group, pod}))

	assert.Contains(t, draw(nil, nil), "no VPC, cluster or load balancer exists")
}

func TestALabelStaysText(t *testing.T) {
	for text, want := range map[string]string{
		`"] --> x["`:         `"#34;#93; --#62; x#91;#34;"`,
		"<b>&amp;#35;":       `"#60;b#62;#38;amp#59;#35;35#59;"`,
		"`*.a_b`\n%%|":       `"#96;#42;.a#95;b#96;#10;#37;#37;#124;"`,
		"https://www.é.test": `"https#58;//#119;ww.é.test"`,
	} {
		assert.Equal(t, want, label(text))
	}
}

func TestTheDiagramTakesItsOriginFromTheProxy(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	assert.Empty(t, chosenOrigin())
	t.Setenv("HTTPS_PROXY", sandbox.FromAddress("2001:db8::7").ProxyURL(&url.URL{Scheme: "http", Host: "127.0.0.1:1"}).String())
	assert.EqualValues(t, "2001:db8::7", chosenOrigin())
}
