package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/ekskit/sandbox"
)

// socketVariable tells commands inside a run where its control server listens.
const socketVariable = "EKSKIT_SANDBOX_SOCKET"

// socketName is that socket's name in the sandbox's folder, which only its owner can open.
const socketName = "control.sock"

// control answers the sandbox commands that are started inside a run, and those that enter it.
type control struct {
	box         *sandbox.Sandbox
	seededZones []string
	session     session

	mu       sync.Mutex
	projects map[string]*sandbox.Project
}

// serve starts to answer. stop ends the commands that have entered, and waits for them, since they may write to the sandbox's folder.
func (c *control) serve(socket string) (stop func(), err error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /project", handler(c.project))
	mux.Handle("POST /status", handler(c.status))
	mux.Handle("POST /diagram", handler(c.diagram))
	mux.Handle("POST /from", handler(c.box.ProxyEnv))
	mux.Handle("POST /session", handler(func(context.Context, struct{}) (session, error) { return c.session, nil }))
	ending := make(chan struct{})
	mux.Handle("GET /stay", stay(ending))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return func() {
		close(ending)
		ctx, cancel := context.WithTimeout(context.Background(), grace+time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // Close deals with whoever outlasts it
		_ = server.Close()
	}, nil
}

func handler[Request, Response any](answer func(context.Context, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response, err := answer(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(response)
	}
}

func call(path string, request, response any) error {
	socket := os.Getenv(socketVariable)
	if socket == "" {
		return errors.New("this works only inside a run, as in: sandbox run -- bash; to join one from this terminal, use: sandbox enter")
	}
	return callAt(socket, 0, path, request, response)
}

// clientOf connects to a control server. A timeout of zero is none.
func clientOf(socket string, timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
}

func callAt(socket string, timeout time.Duration, path string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	reply, err := clientOf(socket, timeout).Post("http://sandbox"+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("the sandbox does not answer: %w", err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(reply.Body)
		return errors.New(strings.TrimSpace(string(message)))
	}
	return json.NewDecoder(reply.Body).Decode(response)
}
