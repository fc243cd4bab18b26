//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/syncline/syncline/internal/testkit/proc"
)

const module = "github.com/syncline/syncline"

var (
	clockCall     = regexp.MustCompile(`\btime\.(Now|Since|Until)\b`)
	packageClause = regexp.MustCompile(`(?m)^package \w+`)
)

// build compiles syncline into dir through an overlay, which gives it a clock
// that can be set and, if one is named, a planted bug. The tree is not changed.
func build(dir, plantName string) (binary string, err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	sources, err := readSources()
	if err != nil {
		return "", err
	}
	if bug, planted := plants[plantName]; planted {
		if err := bug.apply(sources); err != nil {
			return "", err
		}
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, text := range sources {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		if err := os.WriteFile(overlay.Replace[path], []byte(withWallClock(text)), 0o600); err != nil {
			return "", err
		}
	}
	binary, overlayPath := filepath.Join(dir, "syncline"), filepath.Join(dir, "overlay.json")
	encoded, _ := json.Marshal(overlay) // strings always encode
	if err := os.WriteFile(overlayPath, encoded, 0o600); err != nil {
		return "", err
	}
	return binary, proc.Build(binary, "-overlay", overlayPath)
}

// readSources returns the module's files that go into the binary, by path.
func readSources() (map[string]string, error) {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", format, module+"/cmd/syncline")
	list.Stderr = os.Stderr
	paths, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("list the sources: %w", err)
	}
	sources := map[string]string{}
	for path := range strings.SplitSeq(strings.TrimSpace(string(paths)), "\n") {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources[path] = string(text)
	}
	return sources, nil
}

// withWallClock keeps each line's number, for the sake of stack traces.
func withWallClock(text string) string {
	if !clockCall.MatchString(text) || !strings.Contains(text, `"time"`) {
		return text
	}
	end := packageClause.FindStringIndex(text)[1]
	return text[:end] + `; import "` + module + `/test/soak/wallclock"` +
		clockCall.ReplaceAllString(text[end:], "wallclock.$1") + "\nvar _, _ = time.Now, wallclock.Now\n"
}
