package api

import (
	_ "embed"
	"fmt"
	"maps"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/syncline/syncline/internal/server/rest"
)

//go:embed openapi.yaml
var openAPI []byte

// An object is a part of the OpenAPI document that is passed on unread.
type object = map[string]any

type document struct {
	OpenAPI string   `json:"openapi"`
	Info    object   `json:"info"`
	Servers []object `json:"servers,omitempty"`
	// Paths holds operations, by path and method.
	Paths map[string]map[string]any `json:"paths"`
	// Components holds definitions, by kind and name.
	Components map[string]object `json:"components"`
}

// describe joins the features' descriptions. It fails unless each feature
// describes exactly its routes, so the document cannot drift from them.
func describe(features []rest.Feature, version string) (*document, error) {
	whole := &document{
		OpenAPI:    "3.0.3",
		Info:       object{"title": "Syncline", "version": version},
		Paths:      map[string]map[string]any{},
		Components: map[string]object{},
	}
	for _, feature := range features {
		if feature.OpenAPI == nil {
			continue
		}
		var part document
		if err := yaml.Unmarshal(feature.OpenAPI, &part); err != nil {
			return nil, fmt.Errorf("read an OpenAPI description: %w", err)
		}
		if err := part.bind(feature.Routes); err != nil {
			return nil, err
		}
		if err := merge(whole.Paths, part.Paths); err != nil {
			return nil, err
		}
		if err := merge(whole.Components, part.Components); err != nil {
			return nil, err
		}
	}
	return whole, nil
}

var demands = map[rest.Access]string{
	rest.Admin: "admin", rest.Read: "read", rest.Write: "write", rest.Monitor: "monitor",
	rest.AnyToken: "token", rest.Public: "public",
}

// bind adds to each operation what follows from its route.
func (d *document) bind(routes []rest.Route) error {
	for _, route := range routes {
		path := strings.ReplaceAll(route.Path, "...}", "}")
		operation, _ := d.Paths[path][strings.ToLower(route.Method)].(object)
		responses, described := operation["responses"].(object)
		if !described {
			return fmt.Errorf("the OpenAPI description lacks %s %s", route.Method, path)
		}
		responses["default"] = object{"$ref": "#/components/responses/Problem"}
		operation["x-access"] = demands[route.Access]
		operation["security"] = []object{}
		if route.Access != rest.Public {
			operation["security"] = []object{{"token": []string{}}}
		}
	}
	for path, item := range d.Paths {
		for method, value := range item {
			if operation, is := value.(object); is && operation["x-access"] == nil {
				return fmt.Errorf("the OpenAPI description has %s %s, which is no route", method, path)
			}
		}
	}
	return nil
}

func merge(into, from map[string]object) error {
	for group, members := range from {
		if into[group] == nil {
			into[group] = object{}
		}
		for name := range members {
			if _, taken := into[group][name]; taken {
				return fmt.Errorf("the OpenAPI descriptions define %s in %s twice", name, group)
			}
		}
		maps.Copy(into[group], members)
	}
	return nil
}
