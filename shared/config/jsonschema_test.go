package config_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/spelling"
)

// everySection has each kind of mapping that the file can have.
const everySection = `
datasets:
  orders:
    time: {field: at, format: epoch_ms}
    fields: {shop: {type: string, required: true}, amount: "decimal(18,2)"}
    dedupe_by: [shop]
    start: latest
    retention: {events: 90d, views: forever}
views:
  sales: {dataset: orders, grain: 15m, dimensions: [{shop: {description: Who sold it.}}], metrics: {n: {sql: count(*)}}}
  sizes: {dataset: orders, dimensions: {size: {sql: round(amount)}}, metrics: {n: count(*)}}
lookups: {tiers: {file: tiers.csv, key: id, columns: {id: int}}}
batch: {schedule: "@hourly", archive: {max_events: 5}, executor: spark, spark: {master: yarn, conf: {spark.cores.max: 4}}}
housekeeping: {keep_snapshots: 0}
memory: {speed: 1.5GiB}
query: {timeout: 1m30s}
store: {url: "s3://bucket/prefix", endpoint: "http://127.0.0.1:9000", encryption: {type: sse-kms}}
cache: {disk: 1GB}
kafka: {brokers: ["kafka:9092"], tls: {cert_file: a.pem, key_file: a.key}, sasl: {mechanism: plain, username: u, password: p}}
roles: {speed: [["https://a"], ["https://b"]], serving: "https://c", batch: ["https://d"]}
auth:
  token: the-servers-own-token
  tokens: {grafana: {token: the-token-of-a-client, scopes: [read], datasets: [orders]}}
  jwt: {shops: {secret: a-secret-of-more-than-32-characters, views: [sales], filter: {shop: shop}}}
tls: {cert_file: b.pem, key_file: b.key}
http: {cors_origins: ["https://example.com"]}
alerts:
  many: {view: sales, when: n > 3, window: 5m, step: 1m, notify: [hook]}
  quiet: {dataset: orders, quiet: 10m}
  volume: {dataset: orders, volume: 50%, lateness: 0}
  rejects: {dataset: orders, rejects: 5}
  overdue: {dataset: orders, overdue: 1h}
notify:
  hook: {webhook: "https://example.com/hook", secret: the-secret-of-a-hook}
  mail: {email: [a@example.com], from: b@example.com, smtp: "example.com:587", username: u, password: p}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compileSchema(t *testing.T, text []byte) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:schema", must(jsonschema.UnmarshalJSON(bytes.NewReader(text)))); err != nil {
		t.Fatal(err)
	}
	return must(compiler.Compile("urn:schema"))
}

// asJSON reads YAML as an editor does.
func asJSON(text string) (any, error) {
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}

// A trial asks both the parser and the schema about changes to everySection.
type trial struct {
	schema   *jsonschema.Schema
	document any
	places   []place
}

// A place is a mapping of the document, with the part of the schema that describes it.
type place struct {
	path    string
	mapping map[string]any
	schema  *jsonschema.Schema
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	t.Parallel()
	tr := &trial{schema: compileSchema(t, must(config.JSONSchema())), document: must(asJSON(everySection))}
	parse(t, everySection)
	if err := tr.schema.Validate(tr.document); err != nil {
		t.Fatal(err)
	}
	tr.visit("", tr.document, tr.schema)
	return tr
}

func (tr *trial) visit(path string, value any, s *jsonschema.Schema) {
	if i := slices.IndexFunc(s.AnyOf, func(form *jsonschema.Schema) bool { return form.Validate(value) == nil }); i >= 0 {
		s = s.AnyOf[i]
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			tr.visit(path, item, s.Items.(*jsonschema.Schema))
		}
	case map[string]any:
		p := place{path, value, s}
		tr.places = append(tr.places, p)
		for key, member := range p.members() {
			tr.visit(path+"."+key, value[key], member)
		}
	}
}

// members returns the schemas of the keys that the mapping has, or may have.
func (p place) members() map[string]*jsonschema.Schema {
	named, ok := p.schema.AdditionalProperties.(*jsonschema.Schema)
	if !ok {
		return p.schema.Properties
	}
	all := map[string]*jsonschema.Schema{}
	for name := range p.mapping {
		all[name] = named
	}
	return all
}

type verdict struct {
	config         *config.Config
	parser, schema error
}

// with judges the document with one key set or, for nil, left out. ${VALUE} is what the key had.
func (tr *trial) with(p place, key string, value any) (v verdict) {
	before := maps.Clone(p.mapping)
	if p.mapping[key] = value; value == nil {
		delete(p.mapping, key)
	}
	v.config, v.parser = config.Parse("m.yaml", must(json.Marshal(tr.document)), func(name string) (string, bool) {
		return fmt.Sprint(before[key]), name == "VALUE"
	})
	v.schema = tr.schema.Validate(tr.document)
	delete(p.mapping, key)
	maps.Copy(p.mapping, before)
	return v
}

const strangeKey = "zzzzzzzzzz"

var listOfKeys = regexp.MustCompile(`(?m)unknown key.*use one of (.*?)(, and put values in quotes)?$`)

// keysOffered returns the keys that the parser names in place of a strange one.
func keysOffered(err error) string {
	match := listOfKeys.FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		return ""
	}
	return fmt.Sprint(slices.Sorted(strings.SplitSeq(match[1], ", ")))
}

func TestTheSchemaHasTheKeysOfTheParser(t *testing.T) {
	tr := newTrial(t)
	visited, sections := map[*jsonschema.Schema]bool{}, map[string]bool{"": true}
	for _, p := range tr.places {
		v, keys := tr.with(p, strangeKey, "int"), ""
		if len(p.schema.Properties) > 0 {
			keys = fmt.Sprint(slices.Sorted(maps.Keys(p.schema.Properties)))
			if visited[p.schema], sections[keys] = true, true; v.schema == nil {
				t.Errorf("%s: the schema takes any key", p.path)
			}
		}
		if offered := keysOffered(v.parser); offered != keys {
			t.Errorf("%s: the parser knows %s, and the schema %s", p.path, offered, keys)
		}
	}
	if all := bytes.Count(must(config.JSONSchema()), []byte(`"additionalProperties": false`)); len(visited) != all {
		t.Errorf("everySection has %d of the schema's %d sections", len(visited), all)
	}
	for _, p := range tr.places {
		for key, member := range p.schema.Properties {
			if keys := keysOffered(tr.with(p, key, map[string]any{strangeKey: "int"}).parser); !sections[keys] {
				t.Errorf("%s.%s: the schema lacks its keys %s", p.path, key, keys)
			}
			if member.Description == "" {
				t.Errorf("%s.%s has no description", p.path, key)
			}
		}
	}
}

func choices(s *jsonschema.Schema) (values []any) {
	if s.Enum != nil {
		return s.Enum.Values
	}
	for _, form := range s.AnyOf {
		values = append(values, choices(form)...)
	}
	return values
}

func TestTheSchemaHasTheValuesOfTheParser(t *testing.T) {
	tr := newTrial(t)
	for _, p := range tr.places {
		for key, member := range p.members() {
			without := tr.with(p, key, nil)
			if missing := strings.Contains(fmt.Sprint(without.parser), "is missing"); missing && without.schema == nil || without.parser == nil && without.schema != nil {
				t.Errorf("without %s.%s: the parser says %v, and the schema %v", p.path, key, without.parser, without.schema)
			}
			values := slices.Concat(choices(member), member.Examples)
			if member.Default != nil {
				values = append(values, *member.Default)
				if without.parser != nil || !reflect.DeepEqual(tr.with(p, key, *member.Default).config, without.config) {
					t.Errorf("%s.%s: the default is not %v", p.path, key, *member.Default)
				}
			}
			switch p.mapping[key].(type) {
			case string, bool, json.Number:
				values = append(values, "${VALUE}")
			}
			for _, value := range values {
				v := tr.with(p, key, value)
				// One value may clash with another part, as a list does with the filter that names it.
				if v.schema != nil || strings.Contains(fmt.Sprint(v.parser), ": "+strings.TrimPrefix(p.path+"."+key, ".")+": ") {
					t.Errorf("%s.%s: %v: the parser says %v, and the schema %v", p.path, key, value, v.parser, v.schema)
				}
			}
		}
	}
}

func TestTheSchemaRefusesMistakenValues(t *testing.T) {
	tr := newTrial(t)
	for right, wrong := range map[string]string{
		"epoch_ms": "epoch_millis", "type: string": "type: strng", "decimal(18,2)": "decimal", "required: true": "required: ture",
		"latest": "newest", "90d": "90", "15m": "15min", "@hourly": "hourly", "max_events: 5": "max_events: 0", "executor: spark": "executor: sprak",
		"spark.cores": "cores", "1.5GiB": "512", "s3://": "s3:", "sse-kms": "kms", "plain": "scram", "[read]": "[raed]", "50%": "0.5",
		"id: int": `id: "string[]"`, "  sizes:": "  my sizes:", "https://c": "c:8080",
	} {
		text := strings.Replace(everySection, right, wrong, 1)
		if _, err := config.Parse("m.yaml", []byte(text), nil); err == nil || tr.schema.Validate(must(asJSON(text))) == nil {
			t.Errorf("the schema or the parser takes %q; the parser says %v", wrong, err)
		}
	}
}

func TestTheProjectsFilesFitTheSchema(t *testing.T) {
	tr := newTrial(t)
	read := func(path string) string { return string(must(os.ReadFile("../../" + path))) }
	for name, text := range map[string]string{
		"sample": sample, "compose": read("deployments/compose/millrace.yaml"), "chart": read("scripts/chartcheck/millrace.yaml"),
		"demo": read("cmd/millrace/demo/millrace.yaml") + read("cmd/millrace/demo/alerts.yaml"),
	} {
		if err := tr.schema.Validate(must(asJSON(text))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

var yamlExample = regexp.MustCompile("(?ms)^```yaml.*?\n(.*?)^```|millrace.yaml <<'?EOF'?\n(.*?)^EOF")

// An example may be a part of the file, of a dataset or of a view, and may leave out required keys.
func TestTheManualsExamplesFitTheSchema(t *testing.T) {
	t.Parallel()
	required := regexp.MustCompile(`"(required|oneOf)": \[`)
	root := compileSchema(t, required.ReplaceAll(must(config.JSONSchema()), []byte(`"ignored-$1": [`)))
	parts := []*jsonschema.Schema{root}
	for _, key := range []string{"datasets", "views"} {
		parts = append(parts, root.Properties[key].AdditionalProperties.(*jsonschema.Schema))
	}
	checked := 0
	for _, page := range slices.Concat(must(filepath.Glob("../../*.md")), must(filepath.Glob("../../docs/*.md"))) {
		for _, match := range yamlExample.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			example, err := asJSON(match[1] + match[2])
			if err != nil {
				t.Errorf("%s: %v in\n%s", page, err, match[0])
			}
			mapping, _ := example.(map[string]any)
			if _, foreign := mapping["apiVersion"]; foreign || slices.ContainsFunc(parts, func(s *jsonschema.Schema) bool { return s.Validate(example) == nil }) {
				checked++
			} else if i := slices.IndexFunc(parts, func(s *jsonschema.Schema) bool { return resembles(mapping, s) }); i >= 0 {
				t.Errorf("%s: %v in\n%s", page, parts[i].Validate(example), match[0])
			}
		}
	}
	if checked < 20 {
		t.Errorf("found only %d examples", checked)
	}
}

// resembles tells an example with a mistake from the YAML of another program.
func resembles(mapping map[string]any, s *jsonschema.Schema) bool {
	known := slices.Collect(maps.Keys(s.Properties))
	return slices.ContainsFunc(slices.Collect(maps.Keys(mapping)), func(key string) bool { return spelling.Nearest(key, known) != "" })
}
