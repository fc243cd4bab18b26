// Package web serves the status page. The page is static files that anyone may
// fetch; all that it shows comes from the API, with a token.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/syncline/syncline/internal/server/rest"
)

//go:embed page
var files embed.FS

// policy lets the page load only its own files, and never turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes is fixed, where package mime would ask the machine.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",
}

// Page returns the routes of the page's files.
func Page() rest.Feature {
	return rest.Feature{Routes: []rest.Route{
		{
			Method: http.MethodGet,
			Path:   "/{$}",
			Access: rest.Public,
			Handle: func(w http.ResponseWriter, r *rest.Request) error {
				return serveFile(w, r, "index.html")
			},
		},
		{
			Method: http.MethodGet,
			Path:   "/-/page/{file...}",
			Access: rest.Public,
			Handle: func(w http.ResponseWriter, r *rest.Request) error {
				return serveFile(w, r, r.PathValue("file"))
			},
		},
	}}
}

func serveFile(w http.ResponseWriter, r *rest.Request, name string) error {
	content, err := files.ReadFile("page/" + name)
	if err != nil {
		return rest.Errorf(http.StatusNotFound, "the status page has no such file")
	}
	sum := sha256.Sum256(content)
	header := w.Header()
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`W/"%x"`, sum[:12]))
	http.ServeContent(w, r.Request, "", time.Time{}, bytes.NewReader(content))
	return nil
}
