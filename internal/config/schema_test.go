package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "write syncline.schema.json")

func TestSchemaIsCurrent(t *testing.T) {
	generated, err := generateSchema()
	if err == nil && *update {
		err = os.WriteFile("syncline.schema.json", generated, 0o666)
	} else if err == nil && string(generated) != Schema {
		t.Error("syncline.schema.json is out of date; run: go generate ./internal/config")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func compileSchema(t *testing.T) *jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("schema.json", document) != nil {
		t.Fatal("the schema cannot be read: ", err)
	}
	return compiler.MustCompile("schema.json")
}

func validateYAML(schema *jsonschema.Schema, text []byte) error {
	var value any
	if err := yaml.Unmarshal(text, &value); err != nil {
		return err
	}
	asJSON, err := json.Marshal(value)
	if err != nil {
		return err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

func TestSchemaDescribesEveryKey(t *testing.T) {
	var visit func(path string, s *jsonschema.Schema)
	visit = func(path string, s *jsonschema.Schema) {
		for key, value := range s.Properties {
			if value.Description == "" {
				t.Errorf("the field of %s%s needs a comment", path, key)
			}
			visit(path+key+".", value)
		}
		for _, inner := range []any{s.AdditionalProperties, s.Items} {
			if inner, ok := inner.(*jsonschema.Schema); ok {
				visit(path+"*.", inner)
			}
		}
	}
	visit("", compileSchema(t))
}

var (
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	// wholeFile tells a configuration from a fragment or another program's YAML.
	wholeFile = regexp.MustCompile(`(?m)^(node|data|store|listen|collections|sources|flows|peers|sinks):`)
)

func TestEveryExampleFitsTheSchema(t *testing.T) {
	schema, checked := compileSchema(t), 0
	check := func(path string, text []byte) {
		if !wholeFile.Match(text) {
			return
		}
		checked++
		if validateYAML(schema, text) != nil {
			t.Errorf("%s: %v\n%s", path, validateYAML(schema, text), text)
		}
	}
	for _, dir := range []string{"examples", "docs", "packaging", "internal/demo"} {
		err := filepath.WalkDir(filepath.Join("../..", dir), func(path string, file fs.DirEntry, err error) error {
			if err != nil || file.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			switch filepath.Ext(path) {
			case ".yaml":
				check(path, text)
			case ".md":
				for _, block := range yamlBlock.FindAllSubmatch(text, -1) {
					check(path, block[1])
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if checked < 10 {
		t.Errorf("found only %d examples", checked)
	}
}

func TestSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	schema := compileSchema(t)
	for _, text := range []string{
		"sorces: {}", "listen: {port_number: ':1'}", "listen: {tls: perhaps}", "node: [a]",
		"collections: {a: {priority: high}}", "peers: {hub: {url: x, token: y, collections: {a: {way: push}}}}",
	} {
		if _, err := Parse("test.yaml", []byte(text)); err == nil || validateYAML(schema, []byte(text)) == nil {
			t.Errorf("%s: both should refuse it; the loader says %v", text, err)
		}
	}
}
