package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The ports lie below those that the kernel gives out itself, so that no listener on port 0 and no outgoing
// connection takes one before its server has bound it. Their twins, which follow them, do too.
const firstPort, portCount = 11000, 10500

// claims holds the twin of each port that was handed out, for as long as this process lives. That keeps the port
// from every other caller, also in another process.
var claims sync.Map

// FreePort returns a loopback port that is unused, by TCP and by UDP, and that no running sandbox was given before.
func FreePort() (int, error) {
	var last error
	start := rand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		if last = claim(port); last == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", last)
}

func claim(port int) error {
	twin, err := net.ListenPacket("udp", Loopback(port+portCount))
	if err != nil {
		return err
	}
	if err := errors.Join(release(net.Listen("tcp", Loopback(port))), release(net.ListenPacket("udp", Loopback(port)))); err != nil {
		return errors.Join(err, twin.Close())
	}
	claims.Store(port, twin)
	return nil
}

func release(socket io.Closer, err error) error {
	if err != nil {
		return err
	}
	return socket.Close()
}

// Loopback returns "127.0.0.1:port".
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// Listening is a readiness check that passes once the loopback port accepts connections.
func Listening(port int) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", Loopback(port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
