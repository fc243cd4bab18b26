// Package docs holds the manual to what the product does.
package docs

import (
	"regexp"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

var (
	// lastingCommand ends a block that the reader runs in a terminal of its own.
	lastingCommand = regexp.MustCompile(`(syncline (?:serve|demo --platform))\n$`)
	// quantity is what differs from run to run: a count, a size or a part of a time.
	quantity = regexp.MustCompile(`\d+([.,]\d+)*( k?B)?`)
)

func TestTheTutorialRunsAsWritten(t *testing.T) {
	servers.Program(t, "sqlite3")
	reader := e2e.NewNode(t, "")
	reader.Env = []string{"HOME=" + reader.Dir}

	// Each server takes a free port, which then stands for the page's.
	unstarted := []string{"http://127.0.0.1:7390", "http://127.0.0.1:7380", "http://127.0.0.1:7381"}
	var started []string
	var output string
	for _, block := range e2e.ReadPage(t, "docs/tutorial.md").Blocks() {
		text := strings.NewReplacer(started...).Replace(block.Text)
		switch {
		case block.Language == "sh" && lastingCommand.MatchString(text):
			server := reader.StartShell(lastingCommand.ReplaceAllString(text, "exec $1 --listen 127.0.0.1:0"))
			url, err := server.Await(`listening on (http://\S+)\n`)
			if err != nil {
				t.Fatal(err)
			}
			started, unstarted = append(started, unstarted[0], url), unstarted[1:]
		case block.Language == "sh":
			for _, url := range unstarted {
				if strings.Contains(text, url) {
					t.Fatalf("the page uses %s before it starts a server there", url)
				}
			}
			output = reader.Shell(text)
		case block.Language == "text":
			for line := range strings.Lines(text) {
				if !strings.Contains(shape(output+"\n"), shape(line)) {
					t.Fatalf("the page shows\n%s\nbut the commands printed\n%s", line, output)
				}
			}
		}
	}

	// With the gateway left running, a reading made after now reaches the table.
	const query = `sqlite3 -cmd '.timeout 5000' ~/syncline-tutorial/hub/levels.db "SELECT count(*) > 0 FROM levels WHERE unixepoch(time) >= `
	now := reader.Shell("date +%s")
	e2e.Eventually(t, "a new reading is in the table", func() bool { return reader.Shell(query+now+`"`) == "1" })
}

// shape is text without its quantities and their plurals.
func shape(text string) string {
	return strings.ReplaceAll(quantity.ReplaceAllString(text, "N"), "N requests", "N request")
}
