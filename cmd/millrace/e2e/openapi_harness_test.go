package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/millrace/millrace/querylayer/openapi"
)

// contract is the OpenAPI document, as a judge of replies.
type contract struct {
	root       place
	operations map[string]place // by method and path, as in "GET /v1/views/{name}"
	router     *http.ServeMux   // finds an operation's name

	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

// place is a value in the document, and its JSON pointer.
type place struct {
	pointer string
	value   any
}

func (p place) at(key string) place {
	next := place{pointer: p.pointer + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)}
	switch v := p.value.(type) {
	case object:
		next.value = v[key]
	case []any:
		if i, err := strconv.Atoi(key); err == nil {
			next.value = v[i]
		}
	}
	return next
}

func (p place) keys() (keys []string) {
	list, _ := p.value.([]any)
	for i := range list {
		keys = append(keys, strconv.Itoa(i))
	}
	members, _ := p.value.(object)
	return append(keys, slices.Sorted(maps.Keys(members))...)
}

var readContract = sync.OnceValues(func() (*contract, error) {
	text, err := openapi.Document()
	if err != nil {
		return nil, err
	}
	c := &contract{operations: map[string]place{}, router: http.NewServeMux(), compiler: jsonschema.NewCompiler()}
	if err := decodeJSON(text, &c.root.value); err != nil {
		return nil, err
	}
	paths := c.root.at("paths")
	for _, path := range paths.keys() {
		for _, method := range paths.at(path).keys() {
			if name := strings.ToUpper(method) + " " + path; method != "parameters" {
				c.operations[name] = paths.at(path).at(method)
				c.router.Handle(name, http.NotFoundHandler())
			}
		}
	}
	c.compiler.DefaultDraft(jsonschema.Draft2020)
	c.compiler.AssertFormat()
	return c, c.compiler.AddResource("urn:openapi", c.root.value)
})

func theContract(t *testing.T) *contract {
	t.Helper()
	c, err := readContract()
	must(t, err)
	return c
}

// follow returns what a reference points to, and any other place as it is.
func (c *contract) follow(p place) place {
	if ref, ok := p.at("$ref").value.(string); ok {
		p = c.root
		for _, key := range strings.Split(ref, "/")[1:] {
			p = p.at(key)
		}
	}
	return p
}

func (c *contract) validate(schema place, value any) error {
	c.mu.Lock()
	compiled, err := c.compiler.Compile("urn:openapi#" + schema.pointer)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func (c *contract) validateJSON(schema place, text []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	return c.validate(schema, value)
}

// operationOf returns the name of a request's operation, or "" if the document has none.
func (c *contract) operationOf(request *http.Request) string {
	_, name := c.router.Handler(request)
	return name
}

// judge says how a reply departs from the document.
func (c *contract) judge(operation string, r reply) (err error) {
	response := c.follow(c.operations[operation].at("responses").at(strconv.Itoa(r.status)))
	if response.value == nil {
		return errors.New("the document lacks this status")
	}
	for _, name := range response.at("headers").keys() {
		if c.follow(response.at("headers").at(name)).at("required").value == true && r.header.Get(name) == "" {
			return fmt.Errorf("it lacks the header %s", name)
		}
	}
	if response.at("content").value == nil && len(r.body) == 0 {
		return nil
	}
	kind, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	switch content := response.at("content").at(kind); {
	case content.value == nil:
		return fmt.Errorf("the document lacks the type %q", kind)
	case r.header.Get("Content-Encoding") != "":
	case strings.HasSuffix(kind, "json"):
		return c.validateJSON(content.at("schema"), r.body)
	case kind == "text/event-stream":
		var schema place
		for line := range strings.Lines(string(r.body)) {
			if event, ok := strings.CutPrefix(line, "event: "); ok {
				schema = c.root.at("components").at("schemas").at(map[string]string{"answer\n": "Answer", "problem\n": "Problem"}[event])
			} else if data, ok := strings.CutPrefix(line, "data: "); ok {
				err = errors.Join(err, c.validateJSON(schema, []byte(data)))
			}
		}
	}
	return err
}

// conform fails the test if a documented operation's reply departs from the document.
func (r reply) conform(request *http.Request) {
	r.t.Helper()
	c := theContract(r.t)
	if operation := c.operationOf(request); operation != "" {
		if err := c.judge(operation, r); err != nil {
			r.t.Errorf("%s gave %v, against the OpenAPI document: %v", operation, r, err)
		}
	}
}
