package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/sandbox/internal/proc"
)

// tutorialBlock matches a fenced block, and the file's name if the sentence before it ends in "as `name`:".
var tutorialBlock = regexp.MustCompile("(?s)(?:as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```")

// lesson is what the reader types, and the lines that the page shows in answer. In those, … stands for any text.
type lesson struct{ typed, shown string }

func TestTheTutorial(t *testing.T) {
	onlyWithAll(t)
	t.Parallel()
	page, err := os.ReadFile("../../docs/start/tutorial.md")
	require.NoError(t, err)
	inSandbox, _, found := strings.Cut(string(page), "\n## Deploy it to AWS\n")
	require.True(t, found, "the steps for AWS must not run")
	lessons := lessonsOf(t, inSandbox)
	require.NotEmpty(t, lessons)

	const done = "-- lesson done --\n"
	var script string
	for _, l := range lessons {
		// Each lesson sets -e, since one of them starts the shell that reads the next.
		script += "set -e\n" + l.typed + "echo " + done
	}
	transcript := typeIntoBash(t, folderBesideAClone(t), script)
	answers := strings.Split(transcript, done)
	require.Len(t, answers, len(lessons)+1, transcript)
	for i, l := range lessons {
		for line := range strings.Lines(l.shown) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), "…", ".*")
			assert.Regexp(t, `(?m)^\s*`+strings.ReplaceAll(pattern, " ", " +")+`\s*$`, answers[i], "after:\n%s", l.typed)
		}
	}
	// A warning that lasts starts its line. Others only report on pods that are starting.
	assert.Empty(t, regexp.MustCompile(`(?m)^ *warning:.*|.*BROKEN.*|.*refused requests.*`).FindAllString(transcript, -1))
}

func lessonsOf(t *testing.T, page string) []lesson {
	var lessons []lesson
	for _, block := range tutorialBlock.FindAllStringSubmatch(page, -1) {
		switch file, language, code := block[1], block[2], block[3]; {
		case file != "":
			lessons = append(lessons, lesson{typed: fmt.Sprintf("printf %%s %s >%s\n", proc.Quote(code), proc.Quote(file))})
		case language == "sh":
			lessons = append(lessons, lesson{typed: code})
		case language == "text" && len(lessons) > 0:
			lessons[len(lessons)-1].shown += code
		default:
			require.Fail(t, "a block is neither a file to save, commands nor their output", code)
		}
	}
	return lessons
}

// folderBesideAClone always has the same path, because Go's build cache and the sandbox's go by it.
func folderBesideAClone(t *testing.T) string {
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := filepath.Join(checkout, "bin", "_tutorial")
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(dir, 0o755))
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Symlink(checkout, filepath.Join(dir, "ekskit")))
	return dir
}

// typeIntoBash returns all output. From a pipe bash reads no further than it must, so a shell that the script starts gets the rest.
func typeIntoBash(t *testing.T, dir, script string) string {
	stdin, keyboard, err := os.Pipe()
	require.NoError(t, err)
	defer func() { _ = stdin.Close() }()
	go func() {
		_, _ = keyboard.WriteString(script) // a shell that ends early fails the test
		_ = keyboard.Close()
	}()
	log := filepath.Join(t.TempDir(), "transcript")
	require.NoError(t, proc.Run(t.Context(), proc.Spec{Path: "bash", Dir: dir, Env: append(os.Environ(), "GOWORK=off"), Stdin: stdin, LogFile: log}))
	transcript, err := os.ReadFile(log)
	require.NoError(t, err)
	return string(transcript)
}
