package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 16 << 20

// origin is where a Config came from.
type origin struct {
	file, dir       string
	root            *node
	variables       map[string]string
	fromEnvironment []string
}

// Default returns the configuration of a node that has no file.
func Default() *Config {
	config, err := Parse(DefaultFile, nil)
	if err != nil {
		panic(err) // every key is optional
	}
	config.origin.file = ""
	return config
}

// Load reads a configuration file. It reports every mistake that it can, each
// as an *Error.
func Load(path string) (*Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	variables, err := readVariables(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text, variables)
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(
		io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1),
	)
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, &Error{File: path, Err: fmt.Errorf("is larger than the limit of %s", Size(maxFileBytes))}
	}
	return text, nil
}

// Parse is Load for text that stands for the file at path.
func Parse(path string, text []byte) (*Config, error) { return parse(path, text, nil) }

func parse(path string, text []byte, variables map[string]string) (*Config, error) {
	root, err := parseYAML(path, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, blameNoBreakSpace(path, text, err)
	}
	config := &Config{origin: origin{file: path, dir: filepath.Dir(path), root: root, variables: variables}}
	if err := (decoder{origin: &config.origin}).decode(root, reflect.ValueOf(config).Elem()); err != nil {
		return nil, blameNoBreakSpace(path, text, config.Locate(At(err)))
	}
	return config, nil
}

var noBreakIndent = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{A0}`)

// blameNoBreakSpace adds a cause that cannot be seen, and that text copied from
// a web page often brings.
func blameNoBreakSpace(path string, text []byte, err error) error {
	at := noBreakIndent.FindIndex(text)
	if at == nil {
		return err
	}
	return errors.Join(err, &Error{
		File: path, Line: 1 + bytes.Count(text[:at[0]], []byte("\n")),
		Err: errors.New("has a no-break space (U+00A0) where YAML needs a plain one"),
	})
}
