package decode

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"mime"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/syncline/syncline/internal/config"
)

// noContent is the document of an empty response.
const noContent = "null"

var (
	htmlStart = regexp.MustCompile(
		`(?is)^(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|h1|script|br|center|meta)[\s/>]`,
	)
	htmlTitle   = regexp.MustCompile(`(?is)<(?:title|h1)[^>]*>([^<]+)<`)
	xmlEncoding = regexp.MustCompile(`^<\?xml[^>]*encoding\s*=\s*["']([\w-]+)`)
)

// Parse returns a response whole, as compact JSON, and names its format, even if it
// is malformed. NDJSON and CSV become an array of rows, and an empty response is null.
func (d *Decoder) Parse(body []byte, contentType string) (json []byte, format string, err error) {
	whole := *d
	whole.sizes.large = math.MaxInt
	doc, err := whole.Open(bytes.Clone(body), contentType)
	if doc == nil {
		return nil, "", err
	}
	return doc.json, doc.format, err
}

// Open is Parse that takes little memory. The document takes over the body, and may overwrite it.
func (d *Decoder) Open(body []byte, contentType string) (*Document, error) {
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // a malformed type says nothing
	body, err := d.unpack(body)
	if err != nil {
		return nil, err
	}
	charset := parameters["charset"]
	if charset != "" && !strings.EqualFold(charset, "utf-8") && d.isUTF8JSON(body, mediaType) {
		charset = ""
	}
	text, err := d.utf8Text(body, charset)
	if err != nil {
		return nil, err
	}
	trimmed := bytes.TrimSpace(text)
	switch {
	case len(trimmed) == 0:
		return &Document{json: []byte(noContent), format: config.FormatJSON}, nil
	case trimmed[0] == '<' && htmlStart.Match(trimmed[:min(len(trimmed), 1024)]):
		return nil, htmlError(trimmed)
	case !utf8.Valid(text):
		return nil, errors.New(
			"the response is not UTF-8 and names no other charset: set encoding, such as gbk or windows-1252, or utf-8 to replace the bad bytes",
		)
	}
	doc := &Document{format: d.formatOf(trimmed, mediaType)}
	switch doc.format {
	case config.FormatNDJSON:
		err = d.fromLines(doc, text, fromNDJSON)
	case config.FormatJSONP:
		doc.json, err = fromJSONP(trimmed)
	case config.FormatCSV:
		err = d.fromLines(doc, text, d.fromCSV)
	case config.FormatXML:
		doc.json, err = fromXML(text, d.lists)
	default:
		doc.json, err = fromJSON(text)
	}
	return doc, err
}

// isUTF8JSON recognises JSON for which a header's charset is to be ignored, since
// many servers add their default to whatever they send. UTF-16 and ISO-2022 pass
// for UTF-8, but with control characters that JSON cannot have.
func (d *Decoder) isUTF8JSON(body []byte, mediaType string) bool {
	body = bytes.TrimSpace(body)
	if len(body) == 0 {
		return false
	}
	format := d.formatOf(body, mediaType)
	return format != config.FormatCSV && format != config.FormatXML && utf8.Valid(body) &&
		!bytes.ContainsAny(body, "\x00\x1b")
}

func (d *Decoder) utf8Text(body []byte, charset string) ([]byte, error) {
	from := d.encoding
	if charset == "" && bytes.HasPrefix(body, []byte("<?xml")) {
		if m := xmlEncoding.FindSubmatch(body); m != nil && !bytes.EqualFold(m[1], []byte("utf-16")) {
			charset = string(m[1]) // a declaration that reads as ASCII is not in UTF-16, whatever it says
		}
	}
	if from == nil && charset != "" {
		var err error
		from, err = htmlindex.Get(charset)
		if err != nil {
			return nil, fmt.Errorf("the response is in the unknown charset %.40q: set encoding", charset)
		}
	}
	// Only the source itself may ask for bytes that are not UTF-8 to be replaced.
	if from == nil || from == unicode.UTF8 && d.encoding == nil {
		if text, marked := bytes.CutPrefix(body, []byte("\ufeff")); marked && utf8.Valid(text) {
			return text, nil
		}
		if len(body) == 0 || body[0] < utf8.RuneSelf {
			return body, nil
		}
		from = encoding.Nop
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(from.NewDecoder()), body)
	return text, err
}

// formatOf goes by the text before the media type, which is often wrong. A
// platform that serves CSV or XML may still report its errors in JSON.
func (d *Decoder) formatOf(text []byte, mediaType string) string {
	bracket := text[0] == '{' || text[0] == '['
	switch {
	case d.format == config.FormatCSV && text[0] == '{', d.format == config.FormatXML && bracket:
		return config.FormatJSON
	case d.format != "":
		return d.format
	case text[0] == '<':
		return config.FormatXML
	case !bracket && isJSONP(text):
		return config.FormatJSONP
	case strings.HasSuffix(mediaType, "ndjson"), strings.Contains(mediaType, "jsonl"), bracket && hasJSONLines(text):
		return config.FormatNDJSON
	case bracket, string(text) == noContent:
		return config.FormatJSON
	case bytes.IndexByte(text, '\n') < 0 && strings.HasSuffix(mediaType, "json"):
		return config.FormatJSON
	default:
		return config.FormatCSV
	}
}

func htmlError(page []byte) error {
	title := ""
	if m := htmlTitle.FindSubmatch(page[:min(len(page), 64<<10)]); m != nil {
		title = " titled " + Excerpt(m[1])
	}
	return fmt.Errorf("the response is an HTML page%s, not data: check the URL, the login and any proxy", title)
}

// Excerpt shows the start of a platform's text. It cuts between words, so that
// a secret which the platform echoes stays whole and can be masked.
func Excerpt(text []byte) string {
	const limit = 160
	text = bytes.TrimSpace(text)
	if len(text) <= limit {
		return "`" + strings.Join(strings.Fields(string(text)), " ") + "`"
	}
	return Excerpt(text[:max(bytes.LastIndexAny(text[:limit], " \n\t\",<>"), 0)]) + "..."
}
