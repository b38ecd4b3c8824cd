package main

import (
	"errors"
	"net/url"
	"os"
	"strings"
	"syscall"

	"example.com/ekskit/sandbox"
)

const fromUsage = `from needs an origin and a command, as in: sandbox from 198.51.100.7 -- curl https://app.example.com
The origin is "internet", an IP address, or the ID of a VPC or an instance`

// from becomes a command whose requests come from an origin.
func from(args []string) error {
	if len(args) < 3 || args[1] != "--" || strings.HasPrefix(args[0], "-") {
		return errors.New(fromUsage)
	}
	var proxies []string
	if err := call("/from", args[0], &proxies); err != nil {
		return err
	}
	return syscall.Exec("/usr/bin/env", append(append([]string{"env"}, proxies...), args[2:]...), os.Environ())
}

// chosenOrigin is the origin that `sandbox from` has given this process, or empty.
func chosenOrigin() sandbox.Origin {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil {
		return ""
	}
	origin, _ := proxy.User.Password()
	return sandbox.Origin(origin)
}
