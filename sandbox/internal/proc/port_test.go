package proc

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNobodyElseIsGivenAFreePort(t *testing.T) {
	port, err := FreePort()
	require.NoError(t, err)
	require.Less(t, port+portCount, 32768, "Linux gives out ports from here on, and macOS higher ones")

	require.ErrorContains(t, claim(port), "address already in use", "another sandbox asks before the server has started")

	server, err := net.Listen("tcp", Loopback(port))
	require.NoError(t, err)
	require.NoError(t, server.Close())
}
