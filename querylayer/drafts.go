package querylayer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/querylayer/proposal"
	"github.com/millrace/millrace/querylayer/trial"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

// maxDraftBody is the most bytes of a request to propose or check a configuration.
const maxDraftBody = 32 << 20

type proposeParams struct {
	File       string `json:"file"`
	Format     string `json:"format"`
	TimeFormat string `json:"time_format"`
	Delimiter  string `json:"delimiter"`
	Decimal    string `json:"decimal"`
	Encoding   string `json:"encoding"`
	Dataset    string `json:"dataset"`
	Time       string `json:"time"`
	Timezone   string `json:"timezone"`
}

func (a *API) proposeConfig(c *gin.Context) error {
	var p proposeParams
	sample, err := readDraft(c, &p)
	if err != nil {
		return err
	}
	open := func() (io.ReadCloser, error) { return memoryFile{bytes.NewReader(sample)}, nil }
	return a.replyInTime(c, func(ctx context.Context) (any, error) {
		return proposal.Make(ctx, open, proposal.Options{
			Dataset: p.Dataset, Time: p.Time, Timezone: p.Timezone,
			File: eventfile.Options{Name: p.File, Format: p.Format, TimeFormat: p.TimeFormat, Delimiter: p.Delimiter, Decimal: p.Decimal, Encoding: p.Encoding},
		})
	})
}

// memoryFile can be read at any place, which io.NopCloser would hide.
type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

type checkParams struct {
	Format     string       `json:"format"`
	Map        params.Texts `json:"map"`
	TimeFormat string       `json:"time_format"`
	Delimiter  string       `json:"delimiter"`
	Decimal    string       `json:"decimal"`
	Encoding   string       `json:"encoding"`
	Missing    params.Texts `json:"missing"`
	Dataset    string       `json:"dataset"`
	Limit      int64        `json:"limit"`
}

// checkConfig takes variables and lookups from the request alone, and limits from the server alone.
func (a *API) checkConfig(c *gin.Context) error {
	p := checkParams{Limit: trial.DefaultLimit}
	body, err := readDraft(c, &p)
	if err != nil {
		return err
	}
	parts, err := splitDraft(c, body)
	if err != nil {
		return err
	}
	catalog, unread, err := parts.compile()
	if err != nil {
		return problem.Invalid("%v", err)
	}
	return a.replyInTime(c, func(ctx context.Context) (_ any, err error) {
		report := trial.Describe(catalog)
		for _, name := range unread {
			report.Notes = append(report.Notes, fmt.Sprintf("the file of the lookup %s was not checked: send it as the part lookup.%[1]s", name))
		}
		if len(parts.samples) > 0 {
			report.Sample, err = a.trySamples(ctx, catalog, unread, parts.samples, p)
		}
		return report, err
	})
}

func (a *API) trySamples(ctx context.Context, catalog *view.Catalog, unread []string, samples []part, p checkParams) (*trial.Outcome, error) {
	mapping, err := eventfile.ParseMap(p.Map)
	if err != nil {
		return nil, err
	}
	t, err := trial.New(catalog, trial.Options{Dataset: p.Dataset, Limit: p.Limit, Query: a.Engine.Limits, Memory: a.Engine.Memory})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	for _, name := range unread {
		if t.Reads(name) {
			return nil, problem.Invalid("cannot compute the views without the lookup %s: send its file as the part lookup.%[1]s", name)
		}
	}
	for _, sample := range samples {
		err := t.Add(ctx, bytes.NewReader(sample.data), eventfile.Options{
			Name: sample.file, Format: p.Format, Map: mapping, TimeFormat: p.TimeFormat, Delimiter: p.Delimiter, Decimal: p.Decimal, Encoding: p.Encoding, Missing: p.Missing,
		})
		if err != nil {
			return nil, err
		}
	}
	return t.Finish(ctx)
}

// mostDrafts is how many checks and proposals run at once, as each holds its whole body.
const mostDrafts = 2

// limited lets a request wait some seconds for a place.
func limited(places *semaphore.Weighted, handler func(*gin.Context) error) func(*gin.Context) error {
	return func(c *gin.Context) error {
		waiting, cancel := context.WithTimeout(c.Request.Context(), 10*time.Second)
		defer cancel()
		if places.Acquire(waiting, 1) != nil {
			return problem.Unavailable("%d other checks or proposals are under way: try again", mostDrafts)
		}
		defer places.Release(1)
		return handler(c)
	}
}

// readDraft reads a request's URL parameters into a struct, and returns its body.
func readDraft(c *gin.Context, into any) ([]byte, error) {
	if err := params.DecodeURL(c.Request.URL.RawQuery, into); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, maxDraftBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, problem.New(http.StatusRequestEntityTooLarge,
			"the body is over %d MiB: send a shorter sample, or use `millrace init` and `millrace check`, which take any size", maxDraftBody>>20)
	} else if err != nil {
		return nil, problem.Invalid("cannot read the body: %v", err)
	}
	return body, nil
}

// replyInTime gives work the time of a query.
func (a *API) replyInTime(c *gin.Context, work func(context.Context) (any, error)) error {
	ctx, cancel := context.WithTimeout(c.Request.Context(), a.Engine.Limits.Timeout)
	defer cancel()
	result, err := work(ctx)
	switch {
	case err == nil:
		c.JSON(http.StatusOK, result)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return problem.New(http.StatusGatewayTimeout, "the sample took longer than the %s of query.timeout: send a shorter one", a.Engine.Limits.Timeout)
	}
	return err
}

type part struct {
	file string
	data []byte
}

// draftParts is what a request to check a configuration holds.
type draftParts struct {
	named   map[string][]byte // config, env.NAME and lookup.NAME
	samples []part
}

// splitDraft reads a form, or else takes the body for the configuration.
func splitDraft(c *gin.Context, body []byte) (draftParts, error) {
	parts := draftParts{named: map[string][]byte{}}
	c.Request.Body = io.NopCloser(bytes.NewReader(body))
	form, err := c.Request.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		parts.named["config"] = body
		return parts, nil
	}
	for err == nil {
		var next *multipart.Part
		if next, err = form.NextPart(); err == nil {
			err = parts.add(next)
		}
	}
	if err != io.EOF { //nolint:errorlint // a form that is cut short gives a wrapped io.EOF
		return parts, problem.Invalid("cannot read the form: %v", err)
	}
	if parts.named["config"] == nil {
		return parts, problem.Invalid("the form has no part named config: add the configuration, as with curl -F config=@millrace.yaml")
	}
	return parts, nil
}

func (d *draftParts) add(p *multipart.Part) error {
	data, err := io.ReadAll(p)
	switch name := p.FormName(); {
	case err != nil:
		return err
	case name == "sample":
		d.samples = append(d.samples, part{p.FileName(), data})
	case d.named[name] != nil:
		return fmt.Errorf("it has the part %.100q twice; send it once", name)
	case name == "config" || strings.HasPrefix(name, "env.") || strings.HasPrefix(name, "lookup."):
		d.named[name] = data
	default:
		return fmt.Errorf("it has a part %.100q; use config, sample, lookup.NAME or env.NAME", name)
	}
	return nil
}

// compile also returns the lookups whose files were not sent, and which are therefore empty.
func (d *draftParts) compile() (catalog *view.Catalog, unread []string, err error) {
	cfg, err := config.Parse("millrace.yaml", d.named["config"], func(name string) (string, bool) {
		value, set := d.named["env."+name]
		return string(value), set
	})
	if errors.Is(err, config.ErrUnset) {
		err = fmt.Errorf("%w\nthe server's own variables are not read: send each as a part env.NAME", err)
	}
	if err != nil {
		return nil, nil, err
	}
	catalog, err = view.CompileWith(cfg, func(l config.Lookup) (io.ReadCloser, error) {
		if data, sent := d.named["lookup."+l.Name]; sent {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
		unread = append(unread, l.Name)
		return nil, nil
	})
	return catalog, unread, err
}
