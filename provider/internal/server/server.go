// Package server speaks Pulumi's plugin protocol.
package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"example.com/ekskit/provider/internal/spelling"
)

type server struct {
	pulumirpc.UnimplementedResourceProviderServer

	schema, version string
	speller         spelling.Speller
	engine          *grpc.ClientConn
	// address is this server's own.
	address string
	objects placements

	mutex sync.Mutex
	// runs has one for each resource monitor, since a preview and its update may share the plugin.
	runs map[string]*run
}

// Serve writes its port, and answers on loopback until the engine has gone.
func Serve(engineAddress, schema string, port io.Writer) error {
	s := &server{schema: schema, runs: map[string]*run{}}
	err := s.readSchema()
	if err != nil {
		return err
	}
	if s.engine, err = dial(engineAddress); err != nil {
		return err
	}
	alive, gone := context.WithCancel(context.Background())
	defer gone()
	if err := rpcutil.Healthcheck(alive, engineAddress, time.Minute, gone); err != nil {
		return err
	}
	stop := make(chan bool)
	context.AfterFunc(alive, func() { close(stop) })
	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Cancel: stop, Init: func(g *grpc.Server) error {
		pulumirpc.RegisterResourceProviderServer(g, s)
		pulumirpc.RegisterCallbacksServer(g, &s.objects)
		return nil
	}})
	if err != nil {
		return err
	}
	s.address = fmt.Sprint("127.0.0.1:", handle.Port)
	if _, err := fmt.Fprintln(port, handle.Port); err != nil {
		return err
	}
	return <-handle.Done
}

func dial(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), rpcutil.GrpcChannelOptions())
}

// readSchema takes from the schema what reflection cannot tell.
func (s *server) readSchema() error {
	var schema struct {
		Version string
		Types   map[string]struct {
			Enum []struct{ Name, Value string }
		}
	}
	err := json.Unmarshal([]byte(s.schema), &schema)
	s.version, s.speller = schema.Version, spelling.Speller{Property: propertySpelling(), Constants: map[string]string{}}
	for _, t := range schema.Types {
		for _, constant := range t.Enum {
			s.speller.Constants[constant.Name] = constant.Value
		}
	}
	return err
}

// propertySpelling goes by the project that Pulumi starts the plugin in, since no request names the language.
func propertySpelling() func(string) string {
	file, _ := workspace.DetectProjectPath()
	if file == "" {
		return spelling.Camel
	}
	if project, err := workspace.LoadProject(file); err == nil && project.Runtime.Name() == "python" {
		return spelling.Snake
	}
	return spelling.Camel
}

func (s *server) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: s.version}, nil
}

func (s *server) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	return &pulumirpc.GetSchemaResponse{Schema: s.schema}, nil
}

func (*server) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, AcceptResources: true, AcceptOutputs: true, SupportsPreview: true}, nil
}

// Cancel ends the components' waits, as the end of a Go program would.
func (s *server) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, r := range s.runs {
		r.cancel()
	}
	return &emptypb.Empty{}, nil
}
