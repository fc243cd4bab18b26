package api

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/syncline/syncline/internal/server/rest"
)

func exchangeName(operation *openapi3.Operation, status int) string {
	return fmt.Sprint(operation.OperationID, " ", status)
}

// The harness holds each answer to the document; this holds the document to
// the answers.
func TestEveryDocumentedAnswerCanBeHad(t *testing.T) {
	c := start(t)
	document, err := openapi3.NewLoader().LoadFromData([]byte(c.do("GET /-/openapi.json", "").want(200).body))
	must(t, err)
	must(t, document.Validate(t.Context()))

	for _, step := range [][]string{
		{"GET /-/healthy", ""},
		{"GET /c/records/a", ""},
		{"PUT /c/records/a", "{}"},
		{"PUT /c/records/a", "{}"},
		{"PUT /c/records/a", "{}", "If-None-Match: *"},
		{"GET /c/records/a", ""},
		{"GET /c/records/a", "", "If-None-Match: *"},
		{"GET /c/records/a", "", "If-Match: other"},
		{"DELETE /c/records/a", "", "If-Match: other"},
		{"DELETE /c/records/b", ""},
		{"GET /-/collections", ""},
		{"GET /c/records?include=data", ""},
		{"GET /c/transactions", ""},
		{"PUT /c/transactions", entries()},
		{"PUT /c/transactions", entries(edit("b", "{}", "{}"))},
		{"GET /c/conflicts", ""},
		{"POST /c/resolve", `{"id":"a"}`},
		{"POST /c/resolve", `{"id":"b"}`},
		{"POST /c/resolve", `{"id":"a","seen":"old"}`},
	} {
		c.do(step[0], step[1], step[2:]...)
	}
	release, err := c.server.store.ReadLock(t.Context(), "c")
	must(t, err)
	location := c.queue("c", entries())
	c.do("GET "+location, "")
	release()
	c.outcome(location)
	c.outcome(c.queue("c", entries(edit("b", "{}", "{}"))))

	for _, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			for code := range operation.Responses.Map() {
				status, err := strconv.Atoi(code)
				if _, seen := c.seen.Load(exchangeName(operation, status)); err == nil && !seen {
					t.Errorf("%s never answered %s", operation.OperationID, code)
				}
			}
		}
	}
}

func TestFeatureMustDescribeExactlyItsRoutes(t *testing.T) {
	extra := rest.Route{Method: http.MethodDelete, Path: "/-/status"}
	for cause, features := range map[string][]rest.Feature{
		"lacks DELETE": {{Routes: []rest.Route{status.Routes[0], extra}, OpenAPI: status.OpenAPI}},
		"no route":     {{OpenAPI: status.OpenAPI}},
		"twice":        {status, status},
	} {
		if _, err := describe(features, "test"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
