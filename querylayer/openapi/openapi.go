// Package openapi holds the OpenAPI 3.1 description of the public HTTP API.
//
// Each YAML file is a part of the document, and two things are written only once.
// An operation with x-parameters-from takes each property of that schema as a URL
// parameter, and one that needs the token also has the x-common-responses.
package openapi

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/gin-gonic/gin"
	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/params"
)

// Path is where the document is served.
const Path = "/openapi.json"

//go:embed *.yaml
var parts embed.FS

type object = map[string]any

var assembled = sync.OnceValues(assemble)

// Document returns the document as JSON, which the caller must not change.
func Document() ([]byte, error) { return assembled() }

// Routes adds the document's endpoint.
func Routes(router gin.IRoutes) {
	router.GET(Path, params.Handler(func(c *gin.Context) error {
		document, err := Document()
		if err == nil {
			c.Data(http.StatusOK, gin.MIMEJSON, document)
		}
		return err
	}))
}

func assemble() ([]byte, error) {
	names, err := fs.Glob(parts, "*.yaml")
	if err != nil {
		return nil, err
	}
	document := object{}
	for _, name := range names {
		if err := addPart(document, name); err != nil {
			return nil, fmt.Errorf("cannot read %s of the API's description: %w", name, err)
		}
	}
	common := take[object](document, "x-common-responses")
	for _, item := range at(document, "paths") {
		methods, _ := item.(object)
		for method := range methods {
			operation := at(methods, method)
			if name := take[string](operation, "x-parameters-from"); name != "" {
				operation["parameters"] = append(take[[]any](operation, "parameters"), inURL(at(document, "components", "schemas", name))...)
			}
			if _, open := operation["security"]; operation != nil && !open {
				responses := maps.Clone(common)
				maps.Copy(responses, at(operation, "responses"))
				operation["responses"] = responses
			}
		}
	}
	return json.Marshal(document)
}

func addPart(document object, name string) error {
	text, err := parts.ReadFile(name)
	if err != nil {
		return err
	}
	var part object
	if err := yaml.Unmarshal(text, &part); err != nil {
		return err
	}
	return merge(document, part)
}

func merge(into, from object) error {
	for key, value := range from {
		if _, taken := into[key]; !taken {
			into[key] = value
		} else if at(into, key) == nil || at(from, key) == nil {
			return fmt.Errorf("another file has %s too", key)
		} else if err := merge(at(into, key), at(from, key)); err != nil {
			return fmt.Errorf("in %s: %w", key, err)
		}
	}
	return nil
}

// inURL spells a schema's properties as package params reads them from a URL.
func inURL(schema object) (parameters []any) {
	required, _ := schema["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(at(schema, "properties"))) {
		property := maps.Clone(at(schema, "properties", name))
		parameter := object{"name": name, "in": "query", "description": take[string](property, "description"), "required": slices.Contains(required, any(name))}
		switch take[string](property, "x-in-url") {
		case "json":
			parameter["content"] = object{gin.MIMEJSON: object{"schema": property}}
		case "repeated":
			parameter["schema"] = property
		default:
			parameter["schema"], parameter["explode"] = property, false
		}
		parameters = append(parameters, parameter)
	}
	return parameters
}

// at returns the object at a path of keys, or nil.
func at(o object, keys ...string) object {
	for _, key := range keys {
		o, _ = o[key].(object)
	}
	return o
}

// take removes a key, and returns its value.
func take[T any](o object, key string) T {
	value, _ := o[key].(T)
	delete(o, key)
	return value
}
