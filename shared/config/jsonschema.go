package config

import (
	_ "embed"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

//go:embed jsonschema.yaml
var jsonSchemaSource string

// JSONSchema describes the file to editors: its keys, and the form of their values.
// Parse checks more, such as the names by which one part refers to another.
func JSONSchema() ([]byte, error) {
	var source struct{ Schema map[string]any }
	if err := yaml.Unmarshal([]byte(jsonSchemaSource), &source); err != nil {
		return nil, fmt.Errorf("cannot read the configuration's schema: %w", err)
	}
	return json.MarshalIndent(source.Schema, "", "  ")
}
