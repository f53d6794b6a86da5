package e2e

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
)

func sameNames(t *testing.T, what string, served, documented []string) {
	t.Helper()
	for _, name := range served {
		if !slices.Contains(documented, name) {
			t.Errorf("%s: the OpenAPI document lacks %s", what, name)
		}
	}
	for _, name := range documented {
		if !slices.Contains(served, name) {
			t.Errorf("%s: the server lacks %s", what, name)
		}
	}
}

// Gin tells of each route in its debug mode, which is global: this test must not be parallel.
func TestOpenAPIHasTheRoutesOfTheServer(t *testing.T) {
	s := startServer(t, shop("manual")) // only the first node of a process sets the mode
	var served []string
	unlisted := regexp.MustCompile(`^/($|assets/|internal/)`) // the console, and calls between roles
	gin.DebugPrintFunc = func(string, ...any) {}
	gin.DebugPrintRouteFunc = func(method, path, _ string, _ int) {
		if !unlisted.MatchString(path) {
			served = append(served, method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(path, "{$1}"))
		}
	}
	gin.SetMode(gin.DebugMode)
	defer gin.SetMode(gin.ReleaseMode)
	s.restart(shop("manual"))
	sameNames(t, "routes", served, slices.Collect(maps.Keys(theContract(t).operations)))
}

// The refusal of an unknown key lists the known ones.
func TestOpenAPIHasTheKeysOfEachRequest(t *testing.T) {
	s, c := startServer(t, shop("manual")), theContract(t)
	known := func(method, path, query string) []string {
		var p problemDocument
		if r := s.call(method, path+"?"+query, nil); r.status == http.StatusBadRequest {
			p = r.problem(http.StatusBadRequest)
		}
		if _, list, ok := strings.Cut(p.Detail, "choose from "); ok && strings.Contains(p.Detail, "there is no key") {
			return strings.Split(list, ", ")
		}
		return nil
	}
	fill := strings.NewReplacer("datasets/{name}", "datasets/orders", "{name}", "sales", "{dimension}", "country", "{id}", "one")
	for name, operation := range c.operations {
		body := c.follow(operation.at("requestBody").at("content").at("application/json").at("schema"))
		documented := body.at("properties").keys()
		for _, i := range operation.at("parameters").keys() {
			if p := c.follow(operation.at("parameters").at(i)); p.at("in").value == "query" {
				documented = append(documented, p.at("name").value.(string))
			}
		}
		method, path, _ := strings.Cut(fill.Replace(name), " ")
		served := known(method, path, "unheard_of=1")
		if path == "/v1/live" {
			served = append(served, known(method, path, "unheard_of=1&sql=1")...)
		}
		sameNames(t, name, served, documented)
	}
}

func TestOpenAPIAsksForTheTokenWhereTheServerDoes(t *testing.T) {
	s, c := startServer(t, shop("manual")+"auth: {token: the-token-of-this-test}\n"), theContract(t)
	for name, operation := range c.operations {
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(name), " ")
		r := s.call(method, path, nil)
		if err := c.judge(name, r); err != nil || (r.status == http.StatusUnauthorized) != (operation.at("security").value == nil) {
			t.Errorf("without the token, %s gave %v: %v", name, r, err)
		}
	}
}

func TestOpenAPIExamplesFitTheirSchemas(t *testing.T) {
	c, examples := theContract(t), 0
	check := func(schema, example place) {
		examples++
		if err := c.validate(schema, example.value); err != nil {
			t.Errorf("%s: %v", example.pointer, err)
		}
	}
	var walk func(place)
	walk = func(p place) {
		if c.follow(p).value == nil && p.value != nil {
			t.Errorf("%s refers to nothing", p.pointer)
		}
		for _, key := range p.keys() {
			switch key {
			case "example":
				check(p.at("schema"), p.at(key))
			case "examples":
				for _, i := range p.at(key).keys() {
					check(p, p.at(key).at(i))
				}
			default:
				walk(p.at(key))
			}
		}
	}
	walk(c.root)
	if examples == 0 {
		t.Error("the document has no examples")
	}
}

func TestOpenAPIRefusesRepliesThatDepartFromIt(t *testing.T) {
	for _, wrong := range []struct {
		status     int
		kind, body string
	}{
		{200, "application/json", `{"accepted": 1}`},
		{200, "application/json", `{"accepted": 1, "rejected": "0"}`},
		{200, "application/json", `{"accepted": 1, "rejected": 0, "more": 0}`},
		{200, "text/plain", `{"accepted": 1, "rejected": 0}`},
		{201, "application/json", `{"accepted": 1, "rejected": 0}`},
		{503, "application/problem+json", `{"type": "about:blank", "title": "", "status": 503, "detail": "no Retry-After"}`},
	} {
		r := reply{t: t, status: wrong.status, header: http.Header{"Content-Type": {wrong.kind}}, body: []byte(wrong.body)}
		if theContract(t).judge("POST /v1/datasets/{name}/events", r) == nil {
			t.Errorf("%v, of type %s, passes", r, wrong.kind)
		}
	}
}
