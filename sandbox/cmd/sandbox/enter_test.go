package main

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ownTemp keeps a test away from every other sandbox on the machine. t.TempDir is too long for a socket's path.
func ownTemp(t *testing.T) string {
	t.Helper()
	temp, err := os.MkdirTemp("", "enter")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(temp)) })
	t.Setenv("TMPDIR", temp)
	return temp
}

// serveSession starts a control server that has no cloud behind it.
func serveSession(t *testing.T, command string) (folder string) {
	t.Helper()
	folder, err := os.MkdirTemp("", folderPrefix)
	require.NoError(t, err)
	c := &control{session: session{Dir: "/shop", Command: []string{command}, Env: []string{"PATH=" + os.Getenv("PATH"), "RUN=" + command, "TERM=first"}}}
	stop, err := c.serve(filepath.Join(folder, socketName))
	require.NoError(t, err)
	t.Cleanup(stop)
	return folder
}

func entering(args ...string) (output string, code int) {
	cmd := exec.Command(os.Args[0], append([]string{"enter"}, args...)...)
	out, _ := cmd.CombinedOutput() // the code is returned
	return string(out), cmd.ProcessState.ExitCode()
}

func TestEnterNeedsOneRunOrAChoice(t *testing.T) {
	temp := ownTemp(t)
	killed := filepath.Join(temp, folderPrefix+"killed")
	require.NoError(t, os.Mkdir(killed, 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(temp, folderPrefix+"kept"), 0o700))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(killed, socketName)})
	require.NoError(t, err)
	listener.SetUnlinkOnClose(false)
	require.NoError(t, listener.Close())

	out, code := entering("true")
	assert.Contains(t, out, "no sandbox of yours is running in "+temp)
	assert.Equal(t, 1, code)
	out, _ = entering("-in", killed, "true")
	assert.Contains(t, out, "no sandbox is running in "+killed)

	first := serveSession(t, "one")
	t.Setenv("TERM", "second")
	out, code = entering("--", "sh", "-c", "echo $RUN $TERM; exit 7")
	assert.Equal(t, "one second\n", out)
	assert.Equal(t, 7, code)

	second := serveSession(t, "two")
	out, code = entering("true")
	assert.Contains(t, out, "2 sandboxes of yours are running")
	assert.Contains(t, out, "sandbox enter -in '"+first+`'   # "one", started at`)
	assert.Contains(t, out, "sandbox enter -in '"+second+`'   # "two", started at`)
	assert.Equal(t, 1, code)
	out, _ = entering("-in", second, "--", "printenv", "RUN")
	assert.Equal(t, "two\n", out)

	t.Setenv(socketVariable, filepath.Join(first, socketName))
	out, _ = entering("true")
	assert.Contains(t, out, "already inside a sandbox")
}

func TestOnlyAPrivateFolderOfOnesOwnIsEntered(t *testing.T) {
	temp, me := ownTemp(t), os.Getuid()
	folder := serveSession(t, "bash")
	_, err := sessionIn(folder, me)
	require.NoError(t, err)

	_, err = sessionIn(folder, me+1)
	assert.ErrorContains(t, err, "belongs to another user")
	_, err = onlySession(temp, me+1)
	assert.ErrorContains(t, err, "no sandbox of yours")

	link := filepath.Join(temp, folderPrefix+"link")
	require.NoError(t, os.Symlink(folder, link))
	_, err = sessionIn(link+"/", me)
	assert.ErrorContains(t, err, "a file or a link")

	require.NoError(t, os.Chmod(folder, 0o770))
	_, err = sessionIn(folder, me)
	assert.ErrorContains(t, err, "other users can open it")
}

func TestAnEnteredCommandSharesTheRunAndEndsWithIt(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			ownTemp(t)
			r := startRehearsal(t, `dirname "$HOME"; sleep 600`, "-zone", "example.com")
			folder, err := r.stdout.ReadString('\n')
			require.NoError(t, err)
			folder = strings.TrimSpace(folder)

			for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "KUBECONFIG", "PULUMI_ACCESS_TOKEN", "HOME"} {
				t.Setenv(name, "the-real-one")
			}
			out, code := entering("--", "sh", "-ec", "env; sandbox status")
			require.Zero(t, code, out)
			assert.NotContains(t, out, "the-real-one")
			assert.Contains(t, out, "\nKUBECONFIG="+folder)
			assert.Regexp(t, `(?s)AWS in us-west-2.*example\.com`, out)

			var stderr strings.Builder
			guest := exec.CommandContext(t.Context(), os.Args[0], "enter", "--", "sh", "-c", "echo in; sleep 600")
			guest.Stderr = &stderr
			stdout, err := guest.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, guest.Start())
			_, err = bufio.NewReader(stdout).ReadString('\n')
			require.NoError(t, err)

			require.NoError(t, r.Process.Signal(sig))
			require.NotZero(t, r.finish(t))
			_, err = io.ReadAll(stdout) // ends only once sleep has
			require.NoError(t, err)
			require.Error(t, guest.Wait())
			assert.Contains(t, stderr.String(), "the sandbox has ended")
			if sig != syscall.SIGKILL {
				assert.NoDirExists(t, folder)
			}
		})
	}
}
