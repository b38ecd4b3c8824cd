package ekscluster_test

import (
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"example.com/ekskit/components"
	"example.com/ekskit/components/ekscluster"
	"example.com/ekskit/components/ekskittest"
	"example.com/ekskit/components/network"
)

const (
	ownImage      = pulumi.String("ami-0123456789abcdef0")
	ownNodeConfig = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    config:\n      podPidsLimit: 500\n"
)

var tuned = ekscluster.Kubelet{
	MaxPods: 58, KubeReserved: map[string]string{"cpu": "250m", "memory": "1 GiB"}, SystemReserved: map[string]string{"pid": "1000"},
	EvictionHard: map[string]string{"memory.available": "200Mi", "nodefs.available": "10%"},
}

func userDataOf(t *testing.T, stack *ekskittest.Stack) string {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(stack.Get(t, "LaunchTemplate", "prod-nodes-web").Text("userData"))
	require.NoError(t, err)
	return string(data)
}

// archiveOf returns the media types and the bodies of a MIME archive's parts.
func archiveOf(t *testing.T, stack *ekskittest.Stack) (kinds, bodies []string) {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(userDataOf(t, stack)))
	require.NoError(t, err)
	kind, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	require.Equal(t, "multipart/mixed", kind)
	for reader := multipart.NewReader(message.Body, parameters["boundary"]); ; {
		part, err := reader.NextPart()
		if err != nil {
			require.Equal(t, io.EOF, err)
			return kinds, bodies
		}
		var content io.Reader = part
		if part.Header.Get("Content-Transfer-Encoding") == "base64" {
			content = base64.NewDecoder(base64.StdEncoding, part)
		}
		body, err := io.ReadAll(content)
		require.NoError(t, err)
		kind, _, _ := strings.Cut(part.Header.Get("Content-Type"), ";")
		kinds, bodies = append(kinds, kind), append(bodies, string(body))
	}
}

func nodeConfigOf(t *testing.T, stack *ekskittest.Stack) (config ekskittest.Resource) {
	t.Helper()
	kinds, bodies := archiveOf(t, stack)
	require.Equal(t, "application/node.eks.aws", kinds[0])
	require.NoError(t, yaml.Unmarshal([]byte(bodies[0]), &config.Inputs))
	require.Equal(t, "node.eks.aws/v1alpha1 NodeConfig", config.Text("apiVersion")+" "+config.Text("kind"))
	return config
}

func settingsOf(t *testing.T, stack *ekskittest.Stack) (settings ekskittest.Resource) {
	t.Helper()
	var document struct{ Settings map[string]any }
	_, err := toml.Decode(userDataOf(t, stack), &document)
	require.NoError(t, err)
	return ekskittest.Resource{Inputs: document.Settings}
}

func onIPv6(change edit) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		vpc, err := network.New(ctx, "prod", &network.Args{Zones: []string{"eu-west-1a", "eu-west-1b"}, IPv6: true})
		if err != nil {
			return err
		}
		args := &ekscluster.Args{Network: vpc, Version: "1.35", Admins: []string{deployer}, IPFamily: components.IPv6}
		change(args)
		_, err = ekscluster.New(ctx, "prod", args)
		return err
	}
}

func TestAPlainGroupHasNoUserData(t *testing.T) {
	for _, system := range []ekscluster.OS{ekscluster.AL2023, ekscluster.Bottlerocket} {
		assert.NotContains(t, run(t, group(ekscluster.NodeGroup{OS: system})).Get(t, "LaunchTemplate", "prod-nodes-web").Inputs, "userData")
	}
}

func TestAL2023GetsKubeletSettingsBeforeTheUsersScript(t *testing.T) {
	const script = "#!/bin/bash\necho 'é \"$HOME\"' >/etc/motd\n--//\n"
	stack := run(t, group(ekscluster.NodeGroup{Kubelet: tuned, UserData: pulumi.Sprintf("\n%s", strings.ReplaceAll(script, "\n", "\r\n"))}))
	kinds, bodies := archiveOf(t, stack)
	assert.Equal(t, []string{"application/node.eks.aws", "text/x-shellscript"}, kinds)
	assert.Equal(t, script, bodies[1])
	assert.NotContains(t, userDataOf(t, stack), "é", "cloud-init garbles what is not ASCII")
	assert.Equal(t, map[string]any{"kubelet": map[string]any{"config": map[string]any{
		"maxPods": 58.0, "kubeReserved": map[string]any{"cpu": "250m", "memory": "1Gi"}, "systemReserved": map[string]any{"pid": "1000"},
		"evictionHard": map[string]any{"memory.available": "200Mi", "nodefs.available": "10%"},
	}}}, nodeConfigOf(t, stack).Input("spec"), "EKS adds the cluster itself")
}

func TestAL2023TakesEachFormOfUserData(t *testing.T) {
	const cloudConfig = "#cloud-config\npackages: [jq]\n"
	archive := "Content-Type: multipart/mixed; boundary=\"//\"\nMIME-Version: 1.0\n\n--//\nContent-Type: text/cloud-config\n\n" + cloudConfig +
		"\n--//\nContent-Type: application/node.eks.aws\n\n" + ownNodeConfig + "\n--//--\n"
	for given, want := range map[string][2][]string{
		cloudConfig:   {{"text/cloud-config"}, {cloudConfig}},
		ownNodeConfig: {{"application/node.eks.aws"}, {ownNodeConfig}},
		archive:       {{"text/cloud-config", "application/node.eks.aws"}, {cloudConfig, ownNodeConfig}},
	} {
		kinds, bodies := archiveOf(t, run(t, group(ekscluster.NodeGroup{UserData: pulumi.String(given)})))
		assert.Equal(t, want, [2][]string{kinds, bodies})
	}
}

func TestBottlerocketGetsOneDocument(t *testing.T) {
	settings := settingsOf(t, run(t, group(ekscluster.NodeGroup{OS: ekscluster.Bottlerocket, Kubelet: tuned, UserData: pulumi.String(`
		[settings]
		motd = "say \"hi\"\n[not.a.table]"
		[settings.kubernetes.kube-reserved]
		cpu = "1"
		[settings.kernel.sysctl]
		"vm.max_map_count" = "262144"`)})))
	assert.Equal(t, "say \"hi\"\n[not.a.table]", settings.Text("motd"))
	assert.Equal(t, map[string]any{"vm.max_map_count": "262144"}, settings.Input("kernel.sysctl"))
	assert.Equal(t, map[string]any{
		"max-pods": 58.0, "kube-reserved": map[string]any{"cpu": "1", "memory": "1Gi"}, "system-reserved": map[string]any{"pid": "1000"},
		"eviction-hard": map[string]any{"memory.available": "200Mi", "nodefs.available": "10%"},
	}, settings.Input("kubernetes"))
}

func TestBottlerocketsTextKeepsToTheTOMLThatEKSReads(t *testing.T) {
	with := func(kubelet ekscluster.Kubelet, text string) edit {
		return group(ekscluster.NodeGroup{OS: ekscluster.Bottlerocket, Kubelet: kubelet, UserData: pulumi.String(text)})
	}
	const quoted = "[settings]\nmotd = 'say \"hi\"'\nlist = ['\"', '''\"it's\"''']\n"
	merged := run(t, with(tuned, quoted))
	assert.NotContains(t, userDataOf(t, merged), `\"`)
	assert.Equal(t, `say "hi"`, settingsOf(t, merged).Text("motd"))
	assert.Equal(t, []string{`"`, `"it's"`}, settingsOf(t, merged).Texts("list"))

	const dotted = "[settings.kernel]\nmodules.\"a.b\".allowed = true\n"
	assert.Equal(t, dotted, userDataOf(t, run(t, with(ekscluster.Kubelet{}, dotted))))
	_, err := ekskittest.Try(ekskittest.Options{}, program(with(tuned, dotted)))
	assert.ErrorContains(t, err, "move Kubelet's settings into the text")
}

func TestACustomImageIsToldHowToJoin(t *testing.T) {
	custom := ekscluster.NodeGroup{
		Image: ownImage, InstanceTypes: []string{"m6i.large", "g5.xlarge"}, DevicePlugin: ekscluster.OwnPlugin, Labels: map[string]string{"example.com/tier": "web", "a": "1"},
		Taints: []ekscluster.Taint{{Key: "CriticalAddonsOnly"}, {Key: "CriticalAddonsOnly", Value: "true", Effect: ekscluster.NoExecute}},
	}
	stack := run(t, group(custom))
	cluster := ekskittest.Resource{Inputs: stack.Get(t, clusterType, "prod-cluster").Outputs}
	services := cluster.Text("kubernetesNetworkConfig.serviceIpv4Cidr")
	require.NotEmpty(t, services)
	nodes := stack.Get(t, "NodeGroup", "prod-nodes-web")
	assert.Equal(t, "CUSTOM", nodes.Text("amiType"))
	assert.NotContains(t, nodes.Inputs, "version")
	assert.EqualValues(t, ownImage, stack.Get(t, "LaunchTemplate", "prod-nodes-web").Text("imageId"))
	assert.Equal(t, map[string]any{
		"cluster": map[string]any{
			"name": cluster.Text("name"), "apiServerEndpoint": cluster.Text("endpoint"), "certificateAuthority": cluster.Text("certificateAuthority.data"), "cidr": services,
		},
		"kubelet": map[string]any{"flags": []any{"--node-labels=a=1,example.com/tier=web", "--register-with-taints=CriticalAddonsOnly=:NoSchedule,CriticalAddonsOnly=true:NoExecute"}},
	}, nodeConfigOf(t, stack).Input("spec"))

	custom.OS = ekscluster.Bottlerocket
	assert.Equal(t, map[string]any{
		"cluster-name": cluster.Text("name"), "api-server": cluster.Text("endpoint"), "cluster-certificate": cluster.Text("certificateAuthority.data"),
		"cluster-dns-ip": strings.Replace(services, ".0/16", ".10", 1), "node-labels": map[string]any{"example.com/tier": "web", "a": "1"},
		"node-taints": map[string]any{"CriticalAddonsOnly": []any{":NoSchedule", "true:NoExecute"}},
	}, settingsOf(t, run(t, group(custom))).Input("kubernetes"))
	assert.Equal(t, stack.URNs(), ekskittest.Run(t, ekskittest.Options{Preview: true}, program(group(custom))).URNs())
}

func TestACustomImageOnIPv6(t *testing.T) {
	stack := ekskittest.Run(t, ekskittest.Options{}, onIPv6(group(ekscluster.NodeGroup{Image: ownImage, OS: ekscluster.Bottlerocket, InstanceTypes: []string{"m7g.large", "m7g.medium"}})))
	services := ekskittest.Resource{Inputs: stack.Get(t, clusterType, "prod-cluster").Outputs}.Text("kubernetesNetworkConfig.serviceIpv6Cidr")
	settings := settingsOf(t, stack)
	assert.Equal(t, strings.Replace(services, "::/108", "::a", 1), settings.Text("kubernetes.cluster-dns-ip"))
	assert.EqualValues(t, 98, settings.Input("kubernetes.max-pods"), "what the smaller type holds")
}

func TestACustomImageIsLookedUp(t *testing.T) {
	try := func(image map[string]any, failure error) (*ekskittest.Stack, error) {
		return ekskittest.Try(ekskittest.Options{Preview: true, Invoke: func(call ekskittest.Invoke) (map[string]any, error) {
			if strings.HasSuffix(call.Token, ":getAmi") {
				return image, failure
			}
			return nil, nil
		}}, program(group(ekscluster.NodeGroup{Image: ownImage})))
	}
	_, err := try(map[string]any{"architecture": "arm64"}, nil)
	assert.ErrorContains(t, err, "is for arm64, and cannot run on m6i.large")
	_, err = try(map[string]any{"architecture": "x86_64", "name": "bottlerocket-aws-k8s-1.35-x86_64"}, nil)
	assert.ErrorContains(t, err, "but OS is AL2023")
	for name, fault := range map[string]string{
		"amazon-eks-node-1.32-v20250807":                        "joins by bootstrap.sh",
		"amazon-eks-node-al2023-x86_64-standard-1.36-v20260714": "nodes may not be newer than the control plane",
	} {
		_, err = try(map[string]any{"name": name}, nil)
		assert.ErrorContains(t, err, fault)
	}
	_, err = try(map[string]any{"name": "amazon-eks-node-al2023-x86_64-standard-1.35-v20260714", "rootDeviceName": "/dev/sda1"}, nil)
	assert.ErrorContains(t, err, `would go to a spare disk; set RootDevice to "/dev/sda1"`)
	disks := run(t, group(ekscluster.NodeGroup{Image: ownImage, RootDevice: "/dev/sda1"})).Get(t, "LaunchTemplate", "prod-nodes-web")
	assert.Equal(t, "/dev/sda1", disks.Text("blockDeviceMappings[0].deviceName"))
	assert.Equal(t, "true", disks.Text("blockDeviceMappings[0].ebs.encrypted"))
	stack, err := try(nil, io.EOF)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(stack.Warnings, "\n"), "was not found, so new nodes may not start")
}

func TestFaultsOfImagesAndUserData(t *testing.T) {
	data := func(system ekscluster.OS, text string) ekscluster.NodeGroup {
		return ekscluster.NodeGroup{OS: system, UserData: pulumi.String(text)}
	}
	for want, g := range map[string]ekscluster.NodeGroup{
		"TOML needs OS: Bottlerocket":   data("", "[settings.kubernetes]\nmax-pods = 3"),
		"is not what AL2023 reads":      data("", "echo hunter2"),
		"which AL2023 does not have":    data("", "#!/bin/sh\n/etc/eks/bootstrap.sh prod"),
		"is not a YAML mapping":         data("", "#cloud-config\n\tpackages: ["),
		"is not a whole MIME archive":   data("", "Content-Type: multipart/mixed; boundary=x\n\n--x\n\nhunter2\n"),
		"EC2 takes 16384":               data("", "#!"+strings.Repeat("x", 16300)),
		"is not valid TOML at line 2":   data(ekscluster.Bottlerocket, "#!/bin/sh\necho hunter2"),
		"outside [settings]":            data(ekscluster.Bottlerocket, "[kubernetes]\nmax-pods = 3"),
		"give an ID such as ami-":       {Image: pulumi.String("my-image")},
		"but Image is set":              {Image: ownImage, ReleaseVersion: "1.35.0-20260120"},
		"an Image has one architecture": {Image: ownImage, InstanceTypes: []string{"m6i.large", "m7g.large"}},
		"MaxPods is -1":                 {Kubelet: ekscluster.Kubelet{MaxPods: -1}},
		`has the key "ram"`:             {Kubelet: ekscluster.Kubelet{KubeReserved: map[string]string{"ram": "1Gi"}}},
		`["memory"] is "512m"`:          {Kubelet: ekscluster.Kubelet{SystemReserved: map[string]string{"memory": "512m"}}},
		"or a percentage":               {Kubelet: ekscluster.Kubelet{EvictionHard: map[string]string{"memory.available": "<10%"}}},
	} {
		stack, err := ekskittest.Try(ekskittest.Options{}, program(group(g)))
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), "hunter2", "user data may be a secret")
		}
		assert.Empty(t, stack.OfType("EksCluster"), want)
	}
}
