package toolchain

import (
	"context"

	"example.com/ekskit/sandbox/internal/patch"
)

const conformanceModule = "sigs.k8s.io/gateway-api/conformance"

// The suite's echo server listens on every interface, at fixed ports. This one serves HTTP on the port that the kubelet gives it,
// which is all that the HTTP profile asks of it. Its other listeners get a free port on loopback, or never start.
var echoOnLoopback = patch.Patch{
	Module: conformanceModule,
	Edits: patch.In("echo-basic/echo-basic.go",
		patch.Edit{From: `fmt.Sprintf(":%s", httpPort)`, To: `"127.0.0.1:" + os.Getenv("PORT")`},
		patch.Edit{From: `fmt.Sprintf(":%s", h2cPort)`, To: `"127.0.0.1:0"`},
		patch.Edit{From: `fmt.Sprintf(":%s", httpsPort)`, To: `"127.0.0.1:0"`},
		patch.Edit{From: `os.Getenv("GRPC_ECHO_SERVER") != ""`, To: "false"},
		patch.Edit{From: `os.Getenv("TCP_ECHO_SERVER") != ""`, To: "false"},
		patch.Edit{From: `os.Getenv("UDP_ECHO_SERVER") != ""`, To: "false"},
	),
}

// GatewayConformance builds the Gateway API's conformance suite and the server of its pods, which only `make conformance` needs.
func (c *Cache) GatewayConformance(ctx context.Context) (suite, echo string, err error) {
	suite, err = c.build(ctx, goBuild{
		binary: "gateway-conformance", title: "the Gateway API's conformance suite", module: "conformance",
		source: recipes, sourceDir: "recipes/_conformance",
	})
	if err != nil {
		return "", "", err
	}
	echo, err = c.build(ctx, goBuild{
		binary: "echo-basic", title: "the conformance suite's echo server", module: "conformance",
		pkg: conformanceModule + "/echo-basic", patches: []patch.Patch{echoOnLoopback},
	})
	return suite, echo, err
}
