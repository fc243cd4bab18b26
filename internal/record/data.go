// Package record holds the record model: ids, data, versions and their merge.
// It is pure, so every node computes the same result from the same versions.
package record

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits of one record.
const (
	MaxIDBytes     = 512
	DefaultMaxData = 4 << 20
	MaxNesting     = 200
)

// CheckID reports why id cannot name a record.
func CheckID(id string) error {
	switch {
	case id == "":
		return errors.New("the id is empty")
	case len(id) > MaxIDBytes:
		return fmt.Errorf("the id has %d bytes; the limit is %d", len(id), MaxIDBytes)
	case !utf8.ValidString(id):
		return errors.New("the id is not UTF-8 text")
	}
	return nil
}

// Data is a compact JSON object. Nil stands for a deleted record. Convert
// bytes to Data directly only when they are compact and valid by construction.
type Data []byte

// ParseData validates raw and returns a copy without insignificant white
// space. Numbers, escapes and the order of keys stay byte for byte.
func ParseData(raw []byte) (Data, error) {
	compact, err := jsontext.AppendFormat(make([]byte, 0, len(raw)), raw, verbatim...)
	switch {
	case err != nil:
		return nil, fmt.Errorf("data is not valid JSON: %w", syntaxCause(err))
	case compact[0] != '{':
		return nil, errors.New(`data must be a JSON object, such as {"value":1}`)
	case nestsTooDeep(compact):
		return nil, fmt.Errorf("data nests deeper than the limit of %d levels", MaxNesting)
	}
	return compact, nil
}

// FromValidJSON is ParseData for a value that a JSON decoder has just accepted.
// A compact object, which is what programs send, is not read again, and the
// result then shares its bytes.
func FromValidJSON(valid []byte) (Data, error) {
	for _, space := range []byte(" \t\r\n") {
		if bytes.IndexByte(valid, space) >= 0 {
			return ParseData(valid)
		}
	}
	if valid[0] != '{' || nestsTooDeep(valid) {
		return ParseData(valid)
	}
	return Data(valid[:len(valid):len(valid)]), nil
}

var verbatim = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true)}

func syntaxCause(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
	}
	return err
}

func nestsTooDeep(valid []byte) bool {
	if len(valid) <= 2*MaxNesting || bytes.Count(valid, []byte("{"))+bytes.Count(valid, []byte("[")) <= MaxNesting {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(valid), verbatim...)
	for tokens.StackDepth() <= MaxNesting {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// Equal reports whether d and other hold the same bytes, or are both deleted.
func (d Data) Equal(other Data) bool { return bytes.Equal(d, other) }

// Fingerprint returns the hex SHA-1 of the data; a tombstone has that of no bytes.
func (d Data) Fingerprint() string {
	sum := sha1.Sum(d)
	return hex.EncodeToString(sum[:])
}

// digest abbreviates the fingerprint, and is never zero.
func (d Data) digest() uint64 {
	sum := sha1.Sum(d)
	return binary.BigEndian.Uint64(sum[:]) | 1
}

// MarshalJSON returns the data, or null for a tombstone.
func (d Data) MarshalJSON() ([]byte, error) {
	if d == nil {
		return []byte("null"), nil
	}
	return d, nil
}

// UnmarshalJSON is ParseData, except that null gives a tombstone.
func (d *Data) UnmarshalJSON(raw []byte) (err error) {
	if string(raw) == "null" {
		*d = nil
		return nil
	}
	*d, err = ParseData(raw)
	return err
}
