package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 16 << 20

// origin is where a Config came from.
type origin struct {
	file, dir       string
	root            *node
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
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, &Error{File: path, Err: fmt.Errorf("is larger than the limit of %s", Size(maxFileBytes))}
	}
	return Parse(path, text)
}

// Parse is Load for text that stands for the file at path.
func Parse(path string, text []byte) (*Config, error) {
	root, err := parseYAML(path, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return nil, err
	}
	config := &Config{origin: origin{file: path, dir: filepath.Dir(path), root: root}}
	if err := (decoder{origin: &config.origin}).decode(root, reflect.ValueOf(config).Elem()); err != nil {
		return nil, config.Locate(err)
	}
	return config, nil
}
