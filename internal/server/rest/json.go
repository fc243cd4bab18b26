package rest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
)

// WriteJSON answers with value as JSON.
func WriteJSON(w http.ResponseWriter, status int, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	mediaType := "application/json"
	if _, isProblem := value.(*Problem); isProblem {
		mediaType = ProblemType
	}
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_, err := w.Write(body.Bytes())
	return err
}

// ReadBody returns the whole body, decompressed, and without the byte order mark
// that Windows tools write. Past the server's limits of size and time, the error
// is the problem to answer with.
func (r *Request) ReadBody() ([]byte, error) {
	// The stated length is not to be trusted, so little is allocated for it.
	const most = 1 << 20
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), most)+bytes.MinRead))
	_, err := body.ReadFrom(countedBody{r})
	return bytes.TrimPrefix(body.Bytes(), []byte("\uFEFF")), err
}

type countedBody struct{ *Request }

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.Body.Read(p)
	if b.Reserve != nil {
		if refusal := b.Reserve(n); refusal != nil {
			return n, refusal
		}
	}
	return n, err
}

// ReadJSON decodes the body into the struct that into points to, and refuses
// unknown fields.
func (r *Request) ReadJSON(into any) error {
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return BadRequest("the body is not the JSON that this route takes: %v", err)
	}
	if _, err := decoder.Token(); err != io.EOF {
		return BadRequest("the body goes on after its JSON value")
	}
	return nil
}

// Limit returns the query's limit parameter, cut to most, or else usual.
func (r *Request) Limit(usual, most int) (int, error) {
	text := r.URL.Query().Get("limit")
	if text == "" {
		return usual, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 {
		return 0, BadRequest("limit must be a number from 1 to %d, not %q", most, text)
	}
	return min(limit, most), nil
}

// Answer returns err or, if that is nil, answers with value. A nil value sends no body.
func Answer(w http.ResponseWriter, status int, value any, err error) error {
	if err != nil {
		return err
	}
	if value == nil {
		w.WriteHeader(status)
		return nil
	}
	return WriteJSON(w, status, value)
}
