package api

import (
	"io"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/test/e2e"
)

func TestTheWalkThroughSyncsBothWays(t *testing.T) {
	section := e2e.ReadPage(t, "docs/api.md").Section("A two-way sync with curl")
	blocks, promised := section.Code("sh"), strings.TrimSpace(section.Code("json")[0])

	n := e2e.NewNode(t, "")
	_, url := n.Serve()
	whole := strings.ReplaceAll(strings.Join(blocks, ""), "http://127.0.0.1:7380", url)
	fourSteps := strings.Join(blocks[len(blocks)-4:], "")
	const onNode = `api "$NODE/prices/records?include=data" | jq -c '.entries | INDEX(.itemId) | map_values(.data.price)'` + "\n"

	// A second round carries a delete each way.
	lines := strings.Split(shell(t, n, whole+onNode+`
syncline delete prices day
jq '.records.peak += {data: null, edited: true}' local.json > edited && mv edited local.json
`+fourSteps+onNode), "\n")
	if len(lines) != 7 {
		t.Fatalf("the script printed %q", lines)
	}
	want(t, lines[2], promised)
	want(t, lines[3], promised)
	want(t, lines[5], `{"day":null,"night":0.11,"peak":null,"weekend":0.18}`)
	want(t, lines[6], `{"night":0.11,"weekend":0.18}`)
}

// The server refuses to describe features whose routes and descriptions differ.
func TestTheWholeNodeHasAValidOpenAPIDocument(t *testing.T) {
	n := e2e.NewNode(t, "")
	_, url := n.Serve()
	link, err := auth.Dial(url, n.Run("token", "create", "reader", "--allow", "c:r"), auth.DialOptions{})
	if err != nil {
		t.Fatal(err)
	}
	response, err := link.Client.Get(url + "/-/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	document, err := openapi3.NewLoader().LoadFromData(body)
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil || document.Paths.Value("/-/status") == nil {
		t.Fatalf("%v: %.300s", err, body)
	}
}
