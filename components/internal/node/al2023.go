package node

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"example.com/ekskit/components/internal/naming"
)

const nodeConfigType, nodeConfigVersion = "application/node.eks.aws", "node.eks.aws/v1alpha1"

// bootstrapCall is how Amazon Linux 2 joined. A comment may mention it.
var bootstrapCall = regexp.MustCompile(`(?m)^[^#\n]*/etc/eks/bootstrap\.sh`)

type part struct {
	header textproto.MIMEHeader
	body   string
}

func partOf(contentType, body string) part {
	return part{textproto.MIMEHeader{"Content-Type": {contentType}}, body}
}

// inASCII encodes a part of cloud-init's that has other characters, which it would garble or fail to write.
func (p part) inASCII() part {
	const encoding = "Content-Transfer-Encoding"
	if strings.HasPrefix(p.header.Get("Content-Type"), nodeConfigType) || !strings.ContainsFunc(p.body, func(r rune) bool { return r > unicode.MaxASCII }) {
		return p
	}
	if strings.EqualFold(p.header.Get(encoding), "quoted-printable") {
		return p
	}
	var lines []string
	for chunk := range slices.Chunk([]byte(p.body), 57) {
		lines = append(lines, base64.StdEncoding.EncodeToString(chunk))
	}
	p.header.Set(encoding, "base64")
	return part{p.header, strings.Join(lines, "\n")}
}

// al2023 returns the archive that EKS demands. The user's own text comes last, so that its NodeConfig wins.
func (n Boot) al2023(own string) (string, error) {
	parts, err := partsOf(own)
	if err != nil {
		return "", err
	}
	if n.NodeConfig != "" {
		parts = slices.Insert(parts, 0, partOf(nodeConfigType, n.NodeConfig))
	}
	if spec := n.nodeConfigSpec(); len(spec) > 0 {
		config, err := yaml.Marshal(map[string]any{"apiVersion": nodeConfigVersion, "kind": "NodeConfig", "spec": spec})
		if err != nil {
			return "", err
		}
		parts = slices.Insert(parts, 0, partOf(nodeConfigType, string(config)))
	}
	if len(parts) == 0 {
		return "", nil
	}

	// Derived from the text, so that it is the same in each run and cannot be in the text by chance.
	boundary := "ekskit-" + naming.Hash(own+n.NodeConfig)
	var archive strings.Builder
	fmt.Fprintf(&archive, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%q\n\n", boundary)
	for _, p := range parts {
		p = p.inASCII()
		fmt.Fprintf(&archive, "--%s\n", boundary)
		for _, key := range slices.Sorted(maps.Keys(p.header)) {
			fmt.Fprintf(&archive, "%s: %s\n", key, p.header.Get(key))
		}
		fmt.Fprintf(&archive, "\n%s\n", p.body)
	}
	fmt.Fprintf(&archive, "--%s--\n", boundary)
	return withinLimit(archive.String())
}

func (n Boot) nodeConfigSpec() map[string]any {
	spec, kubelet := map[string]any{}, map[string]any{}
	if config := n.KubeletConfig(); len(config) > 0 {
		kubelet["config"] = config
	}
	if j := n.Join; j != nil {
		spec["cluster"] = map[string]string{"name": j.Cluster, "apiServerEndpoint": j.Endpoint, "certificateAuthority": j.CertificateAuthority, "cidr": j.ServiceCIDR}
		if flags := j.flags(); len(flags) > 0 {
			kubelet["flags"] = flags
		}
	}
	if len(kubelet) > 0 {
		spec["kubelet"] = kubelet
	}
	return spec
}

func (j Join) flags() []string {
	var flags, labels, taints []string
	for _, key := range slices.Sorted(maps.Keys(j.Labels)) {
		labels = append(labels, key+"="+j.Labels[key])
	}
	for _, t := range j.Taints {
		taints = append(taints, t.Key+"="+t.Value+":"+string(t.Effect))
	}
	if labels != nil {
		flags = append(flags, "--node-labels="+strings.Join(labels, ","))
	}
	if taints != nil {
		flags = append(flags, "--register-with-taints="+strings.Join(taints, ","))
	}
	return flags
}

// partsOf tells by its start what the user has written.
func partsOf(own string) ([]part, error) {
	// A Go raw string often starts with a line break, and a file from Windows would end "#!/bin/bash" in a CR.
	own = strings.ReplaceAll(own, "\r\n", "\n")
	text := strings.TrimLeft(own, "\ufeff \t\n")
	start := strings.ToLower(text)
	switch {
	case text == "":
		return nil, nil
	case bootstrapCall.MatchString(text):
		return nil, errors.New("calls /etc/eks/bootstrap.sh, which AL2023 does not have; remove that call, since the node joins by itself, and move its flags to Kubelet or a NodeConfig")
	case strings.HasPrefix(text, "#!"):
		return []part{partOf(`text/x-shellscript; charset="utf-8"`, text)}, nil
	case strings.HasPrefix(text, "#cloud-config"):
		if yaml.Unmarshal([]byte(text), &map[string]any{}) != nil {
			return nil, errors.New("starts with #cloud-config but is not a YAML mapping; mend it, and indent with spaces")
		}
		return []part{partOf(`text/cloud-config; charset="utf-8"`, text)}, nil
	case strings.HasPrefix(start, "mime-version:"), strings.HasPrefix(start, "content-type:"):
		return unpack(text)
	}
	return []part{partOf(nodeConfigType, own)}, checkNodeConfig(own)
}

// checkNodeConfig quotes nothing, since user data may be a secret.
func checkNodeConfig(text string) error {
	var config struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
	}
	if yaml.Unmarshal([]byte(text), &config) != nil || config.Kind != "NodeConfig" || !strings.HasPrefix(config.APIVersion, "node.eks.aws/") {
		return errors.New(`is not what AL2023 reads; give a script that starts with "#!", a "#cloud-config", a NodeConfig of ` +
			nodeConfigVersion + " in valid YAML, or a MIME archive of those. TOML needs OS: Bottlerocket")
	}
	return nil
}

func unpack(archive string) ([]part, error) {
	malformed := errors.New(`is not a whole MIME archive; it needs "Content-Type: multipart/mixed" with a boundary, a blank line after each header, and the closing boundary`)
	message, err := mail.ReadMessage(strings.NewReader(archive))
	if err != nil {
		return nil, malformed
	}
	kind, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil || kind != "multipart/mixed" {
		return nil, malformed
	}
	var parts []part
	for reader := multipart.NewReader(message.Body, parameters["boundary"]); ; {
		next, err := reader.NextRawPart()
		if err == io.EOF && len(parts) > 0 { //nolint:errorlint // A wrapped EOF means that the archive was cut short.
			return parts, nil
		}
		if err != nil {
			return nil, malformed
		}
		body, err := io.ReadAll(next)
		if err != nil {
			return nil, malformed
		}
		if strings.HasPrefix(next.Header.Get("Content-Type"), nodeConfigType) && next.Header.Get("Content-Transfer-Encoding") != "base64" {
			if err := checkNodeConfig(string(body)); err != nil {
				return nil, fmt.Errorf("has a part that %w", err)
			}
		}
		parts = append(parts, part{next.Header, string(body)})
	}
}
