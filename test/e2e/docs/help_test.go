package docs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

var listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]+) +[A-Z][a-z]`)

// commands returns the help of a command and of each below it, by the words that name them.
func commands(n *e2e.Node, words string, helps map[string]string) map[string]string {
	helps[words] = n.Run(append(strings.Fields(words), "--help")...)
	for _, match := range listedCommand.FindAllStringSubmatch(helps[words], -1) {
		if name := match[1]; name != "syncline" && name != "help" && name != "completion" {
			commands(n, strings.TrimSpace(words+" "+name), helps)
		}
	}
	return helps
}

func TestEveryCommandExplainsItself(t *testing.T) {
	n := e2e.NewNode(t, "")
	helps := commands(n, "", map[string]string{})
	if helps["token create"] == "" {
		t.Fatalf("found only %d commands", len(helps))
	}
	for words, help := range helps {
		if strings.Contains(help, "(default 0s)") {
			t.Errorf("%s shows a default that means none:\n%s", words, help)
		}
		required := regexp.MustCompile(`Usage:\n  syncline ` + words + ` ([A-Z]+)`).FindStringSubmatch(help)
		if required != nil {
			n.Fail("missing "+required[1], strings.Fields(words)...)
		}
	}
}

func TestMistakesInArgumentsNameTheirCause(t *testing.T) {
	n := e2e.NewNode(t, "")
	for command, want := range map[string]string{
		"put prices peak":                  "missing JSON",
		"refetch river":                    "give --from",
		"status now":                       "too many arguments",
		"token create a":                   "give --admin, --allow or --monitor",
		"token create a --admin --monitor": "--admin and --monitor cannot be combined",
		"sync --follow --json":             "--follow and --json cannot be combined",
	} {
		if result := n.Fail(want, strings.Fields(command)...); result.Code != 2 {
			t.Errorf("%s: %s", command, result)
		}
	}
}

func TestAnUnknownNameHasOneExitCode(t *testing.T) {
	n := e2e.NewNode(t, "sources: {river: {url: 'https://platform.example/', time: .ts, device: .id}}")
	for _, command := range []string{"poll --once", "devices", "aside", "poll-now", "flow plan", "sink deliver"} {
		if result := n.Fail("typo", append(strings.Fields(command), "typo")...); result.Code != 3 {
			t.Errorf("%s: %s", command, result)
		}
	}
}

func TestCommonMixUpsAreNamed(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	n := e2e.NewNode(t, "")
	n.Env = []string{"SYNCLINE_TOKEN=" + n.Run("token", "create", "me", "--admin")}
	n.Fail("no Syncline node answers", "sync", other.URL)

	n.WriteFile("syncline.yaml", "sources: {river: {url: '"+other.URL+"/{device}', time: .ts, devices: dam-1}}")
	n.Fail("devices go in brackets", "check")
}

func TestADraftStartsAtTheURLsTimeInTheZoneThatIsFilledIn(t *testing.T) {
	platform := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `[{"device":"a","time":"2020-01-01 10:00:00","level":1}]`)
	}))
	defer platform.Close()
	n := e2e.NewNode(t, "")
	draft := n.Run("init", platform.URL+"/?start=2020-01-01T00:00:00")
	n.WriteFile("syncline.yaml", strings.Replace(draft, "FILL_IN", "Asia/Shanghai", 1))
	if asked := n.Try(
		"", "poll", "--dry-run",
	); !strings.Contains(
		asked.Stderr, "start=2019-12-31T23%3A00%3A00",
	) { // with a period's margin
		t.Errorf("%s\n%s", draft, asked)
	}
}

// Under go run, the binary is not on PATH.
func TestTheDemosSuggestionsWorkWithoutInstalling(t *testing.T) {
	n := e2e.NewNode(t, "")
	n.Env = []string{"PATH=", "TMPDIR=" + n.Dir}
	for flags, want := range map[string]string{"--platform": "records: .data[]", "": "Node edge (serving)"} {
		demo := n.Start(strings.Fields("demo --listen 127.0.0.1:0 " + flags)...)
		commands, err := demo.Await(`try:\n((?:  export .*\n)+  syncline .*\n)`)
		if err != nil {
			t.Fatal(err)
		}
		if output := n.Shell(commands); !strings.Contains(output, want) {
			t.Errorf("%sprinted:\n%s", commands, output)
		}
	}
}

func TestAnEmptyAnswerSaysWhy(t *testing.T) {
	n := e2e.NewNode(t, "")
	says := func(want string, args ...string) {
		t.Helper()
		if result := n.Try("", args...); result.Code != 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("syncline %q should note %q: %s", args, want, result)
		}
	}
	says("give --config or --data", "status")
	says("Nothing has been written to rivr", "export", "rivr")
	says("Nothing has been written to rivr", "conflicts", "rivr")
	// The other spelling of the file's name counts too.
	n.WriteFile("syncline.yml", "sinks: {levels: {sql: {url: 'sqlite:levels.db'}}}")
	says("Nothing has been written to levels", "sink", "deliver")
}
