package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/ekskit/sandbox/internal/proc"
)

// folderPrefix starts the name of each sandbox's folder.
const folderPrefix = "ekskit-sandbox-"

// answerTimeout keeps a suspended run from holding up the search for ever.
const answerTimeout = 10 * time.Second

// terminalVariables describe the terminal, and so are the only ones that an entering command brings along.
var terminalVariables = []string{"COLORTERM", "NO_COLOR", "TERM"}

var errNotRunning = errors.New("no sandbox is running")

// session is what a run tells a command that wants to enter it.
type session struct {
	Started time.Time
	Dir     string
	Command []string
	Env     []string

	// folder is where the asker found it.
	folder string
}

// enter runs a command in a sandbox that is running already. The command ends when that does.
func enter(args []string) error {
	flags := flag.NewFlagSet("sandbox enter", flag.ExitOnError)
	folder := flags.String("in", "", "the sandbox's `folder`; the default is that of your only run")
	_ = flags.Parse(args) // exits on error
	command := flags.Args()
	if len(command) == 0 {
		command = []string{"bash"}
	}
	if os.Getenv(socketVariable) != "" {
		return errInside
	}
	var s session
	var err error
	if *folder == "" {
		s, err = onlySession(os.TempDir(), os.Getuid())
	} else {
		s, err = sessionIn(*folder, os.Getuid())
	}
	if err != nil {
		return err
	}

	held, err := clientOf(filepath.Join(s.folder, socketName), 0).Get("http://sandbox/stay")
	if err != nil {
		return fmt.Errorf("the sandbox has ended: %w", err)
	}
	defer func() { _ = held.Body.Close() }()
	signals := catchSignals()
	var ended atomic.Bool
	go func() {
		_, _ = held.Body.Read(make([]byte, 1)) // a run that is killed sends nothing, and the read fails
		ended.Store(true)
		signals <- syscall.SIGHUP
	}()
	if err = runCommand(command, withThisTerminal(s.Env), signals); ended.Load() {
		return errors.New("the sandbox has ended, because the command that started it has")
	}
	return err
}

// stay holds an entered command's connection, sends a byte when the run is ending, and returns once the command has gone.
func stay(ending <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A write fails only if the command has gone already.
		_ = http.NewResponseController(w).Flush()
		select {
		case <-ending:
			_, _ = w.Write([]byte{0})
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case <-r.Context().Done():
		}
	}
}

// onlySession finds the user's one run. It passes over other users' folders, and those that a killed run has left.
func onlySession(temp string, user int) (session, error) {
	entries, err := os.ReadDir(temp)
	if err != nil {
		return session{}, err
	}
	var running []session
	for _, entry := range entries {
		folder := filepath.Join(temp, entry.Name())
		if !strings.HasPrefix(entry.Name(), folderPrefix) || checkPrivate(folder, user) != nil {
			continue
		}
		if s, err := sessionIn(folder, user); err == nil {
			running = append(running, s)
		} else if !errors.Is(err, errNotRunning) {
			return session{}, fmt.Errorf("%w\nResume or end that run, or choose another with -in FOLDER", err)
		}
	}
	switch len(running) {
	case 0:
		return session{}, fmt.Errorf("no sandbox of yours is running in %s; start one with `make demo-shell` or `sandbox run -- bash`, and wait until it is ready. "+
			"If it has another TMPDIR, set the same here", temp)
	case 1:
		return running[0], nil
	}
	slices.SortFunc(running, func(a, b session) int { return a.Started.Compare(b.Started) })
	var choices strings.Builder
	for _, s := range running {
		fmt.Fprintf(&choices, "\n  sandbox enter -in %s   # %q, started at %s in %q",
			proc.Quote(s.folder), strings.Join(s.Command, " "), s.Started.Format(time.TimeOnly), s.Dir)
	}
	return session{}, fmt.Errorf("%d sandboxes of yours are running; choose one:%s", len(running), &choices)
}

func sessionIn(folder string, user int) (session, error) {
	s := session{folder: filepath.Clean(folder)}
	err := checkPrivate(s.folder, user)
	if err == nil {
		err = callAt(filepath.Join(s.folder, socketName), answerTimeout, "/session", struct{}{}, &s)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return s, fmt.Errorf("%w in %s; leave out -in to look for yours", errNotRunning, s.folder)
	case err != nil:
		return s, fmt.Errorf("cannot enter %s: %w", s.folder, err)
	}
	return s, nil
}

// checkPrivate comes before any connection. Whoever could put a socket in the folder would choose the command's PATH.
func checkPrivate(folder string, user int) error {
	info, err := os.Lstat(folder)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("it is a file or a link; give the sandbox's own folder")
	case int(info.Sys().(*syscall.Stat_t).Uid) != user:
		return errors.New("it belongs to another user, and only the user who started a sandbox can enter it")
	case info.Mode().Perm()&0o077 != 0:
		return errors.New("other users can open it, and a sandbox's folder has the mode 700")
	}
	return nil
}

func withThisTerminal(env []string) []string {
	env = slices.Clone(env)
	for _, name := range terminalVariables {
		env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
