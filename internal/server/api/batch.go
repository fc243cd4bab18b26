package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// A batch is the body of a PUT to a log: changes, each with the fingerprint
// that it expects to replace.
type batch struct {
	changes []store.Change
	bases   []string
}

var errTooMany = rest.Errorf(http.StatusRequestEntityTooLarge,
	"a batch may hold %d entries; send smaller batches", maxBatch)

// parseBatch reads {"entries":[...]}. It takes a page of a log as it is, so
// that a client can put what it got. The batch shares the bytes of body.
func parseBatch(body []byte) (*batch, error) {
	p := batchParser{
		body:    body,
		Decoder: jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true)),
	}
	err := p.object(p.bodyField)
	if err == nil && !p.sawEntries {
		err = errors.New("entries is missing")
	}
	if err == nil {
		if _, end := p.ReadToken(); !errors.Is(end, io.EOF) {
			err = errors.New("text follows the closing brace")
		}
	}
	if problem := refusal(err); problem != nil {
		return nil, problem
	} else if err != nil {
		return nil, rest.BadRequest(`the body must be {"entries":[{"itemId":...,"data":{...}}]}: %.400v`, err)
	}
	return &p.batch, nil
}

type batchParser struct {
	*jsontext.Decoder
	batch
	body       []byte
	sawEntries bool
	unquoted   []byte

	// The entry being read.
	change  store.Change
	base    string
	deleted bool
}

// object calls field before each value of an object.
func (p *batchParser) object(field func(name []byte) error) error {
	if err := p.expect('{', "an object"); err != nil {
		return err
	}
	for p.PeekKind() != '}' {
		quoted, err := p.ReadValue()
		if err != nil {
			return err
		}
		p.unquoted, err = jsontext.AppendUnquote(p.unquoted[:0], quoted)
		if err != nil {
			return err
		}
		if err := field(p.unquoted); err != nil {
			return err
		}
	}
	_, err := p.ReadToken()
	return err
}

func (p *batchParser) expect(kind jsontext.Kind, what string) error {
	next, err := p.ReadToken()
	if err == nil && next.Kind() != kind {
		return fmt.Errorf("expected %s at byte %d", what, p.InputOffset())
	}
	return err
}

func (p *batchParser) bodyField(name []byte) error {
	switch string(name) {
	case "entries":
		p.sawEntries = true
		return p.entries()
	case "cursor", "more", "restarted":
		return p.SkipValue()
	}
	return fmt.Errorf("unknown field %.80q", name)
}

func (p *batchParser) entries() error {
	if err := p.expect('[', "an array"); err != nil {
		return err
	}
	for p.PeekKind() != ']' {
		if len(p.changes) == maxBatch {
			return errTooMany
		}
		if err := p.entry(); err != nil {
			if p.change.ID != "" {
				return &store.RecordError{ID: p.change.ID, Err: err}
			}
			return fmt.Errorf("entry %d: %w", len(p.changes)+1, err)
		}
		p.changes, p.bases = append(p.changes, p.change), append(p.bases, p.base)
	}
	_, err := p.ReadToken()
	return err
}

func (p *batchParser) entry() error {
	p.change, p.base, p.deleted = store.Change{}, "", false
	switch err := p.object(p.entryField); {
	case err != nil:
		return err
	case p.change.ID == "":
		return errors.New("itemId is missing or empty")
	case p.deleted && p.change.Data != nil:
		return errors.New(`an entry has data or "deleted":true, not both`)
	case !p.deleted && p.change.Data == nil:
		return errors.New(`data is missing; to delete, send "deleted":true`)
	}
	return nil
}

func (p *batchParser) entryField(name []byte) error {
	value, err := p.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	switch string(name) {
	case "itemId":
		p.change.ID, err = p.text(value, "itemId")
	case "data":
		end := int(p.InputOffset()) // value itself lasts only until the next read
		p.change.Data, err = record.FromValidJSON(p.body[end-len(value) : end])
	case "base":
		p.base, err = p.text(value, "base")
	case "deleted":
		p.deleted = value.Kind() == 't'
		if !p.deleted && value.Kind() != 'f' {
			err = errors.New("deleted must be true or false")
		}
	case "updatedAt":
		p.change.UpdatedAt, err = p.instant(value)
	case "fingerprint", "itemURI", "priority", "conflict":
	default:
		err = fmt.Errorf("unknown field %.80q", name)
	}
	return err
}

func (p *batchParser) text(value jsontext.Value, field string) (_ string, err error) {
	p.unquoted, err = jsontext.AppendUnquote(p.unquoted[:0], value)
	if err != nil {
		return "", fmt.Errorf("%s must be a string", field)
	}
	return string(p.unquoted), nil
}

func (p *batchParser) instant(value jsontext.Value) (time.Time, error) {
	text, err := p.text(value, "updatedAt")
	if err != nil {
		return time.Time{}, err
	}
	t, err := timetext.Parse(text)
	if err != nil {
		return t, fmt.Errorf("updatedAt must be a time such as 2026-01-02T03:04:05Z: %w", err)
	}
	return t, nil
}
