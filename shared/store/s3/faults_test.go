package s3_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/s3"
)

func TestCommitThroughFaults(t *testing.T) {
	t.Parallel()
	type steps []func(exchange)
	lose, conflict := exchange.loseReply, answer(409, "ConditionalRequestConflict")
	resend := func(e exchange) { e.ask(); answer(412, "PreconditionFailed")(e) } // as a gateway that retries
	for _, c := range []struct {
		name, held string
		puts       steps
		want       error
	}{
		{"lost request", "", steps{exchange.loseRequest}, nil},
		{"every reply lost", "", steps{lose, lose, lose}, nil},
		{"lost refusal", "theirs", steps{lose}, store.ErrExists},
		{"409 that nobody won", "", steps{conflict, conflict, conflict, conflict}, nil},
		{"409 that another won", "theirs", steps{conflict}, store.ErrExists},
		{"412 for its own write", "", steps{resend}, nil},
		{"412 for a free key", "", steps{answer(412, "PreconditionFailed")}, nil},
		{"503", "", steps{answer(503, "SlowDown")}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p, wantHeld := fake(t), "mine"
			if c.held != "" {
				wantHeld = c.held
				must(t, create(t, p.open(t), "key", c.held))
			}
			s := p.behind(t, script(http.MethodPut, c.puts...)).open(t)
			expect(t, store.Commit(t.Context(), s, "key", []byte("mine")), c.want)
			expectHeld(t, p.open(t), "key", wantHeld)
		})
	}
}

// everyCall makes each kind of call at once, and returns the errors.
func everyCall(ctx context.Context, s store.Store) []error {
	errs := make([]error, 5)
	var calls sync.WaitGroup
	calls.Go(func() { errs[0] = s.Create(ctx, "key", strings.NewReader(""), 0) })
	calls.Go(func() { errs[1] = store.PutBytes(ctx, s, "key", nil) })
	calls.Go(func() { _, errs[2] = s.Open(ctx, "key") })
	calls.Go(func() { _, errs[3] = s.List(ctx, "", "") })
	calls.Go(func() { errs[4] = s.Delete(ctx, "key") })
	calls.Wait()
	return errs
}

func expectFailures(t *testing.T, s store.Store, mayPass bool, text string) {
	t.Helper()
	for _, err := range everyCall(t.Context(), s) {
		verdict := errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrExists) || errors.Is(err, context.Canceled)
		if err == nil || verdict || errors.Is(err, store.ErrUnavailable) != mayPass ||
			!strings.Contains(err.Error(), text) || strings.Contains(err.Error(), fakeSecret) {
			t.Errorf("got %v, want an error with %q that may pass: %t", err, text, mayPass)
		}
	}
}

func TestErrorsSayWhetherTheyMayPass(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		handle  func(exchange)
		mayPass bool
		text    string
	}{
		{exchange.hang, true, "does not answer"},
		{exchange.loseRequest, true, "s3://millrace/test/"},
		{answer(500, "InternalError"), true, "InternalError"},
		{answer(409, "ConditionalRequestConflict"), true, "409"},
		{answer(404, "NoSuchBucket"), true, "create it"},
		{func(e exchange) { http.NotFound(e.ResponseWriter, e.Request) }, true, "check the endpoint"},
		{answer(403, "RequestTimeTooSkewed"), true, "clock"},
		{answer(403, "SignatureDoesNotMatch"), false, "AWS_SECRET_ACCESS_KEY"},
		{answer(400, "KMS.ThrottlingException"), true, "Throttling"},
		{answer(400, "IncompleteBody"), true, "IncompleteBody"},
		{answer(400, "IllegalLocationConstraintException"), false, "the bucket's region"},
		{answer(400, "ExpiredToken"), false, "AWS_SESSION_TOKEN"},
		{answer(400, "AuthorizationHeaderMalformed"), false, "store.region"},
	} {
		t.Run(c.text, func(t *testing.T) {
			t.Parallel()
			expectFailures(t, fake(t).behind(t, c.handle).open(t), c.mayPass, c.text)
		})
	}
}

func TestAThrottledRequestIsTriedLonger(t *testing.T) {
	t.Parallel()
	slow := answer(503, "SlowDown")
	must(t, create(t, fake(t).behind(t, script(http.MethodPut, slow, slow, slow, slow)).open(t), "key", "x"))
}

func TestADirectoryBucketIsRefused(t *testing.T) {
	p := fake(t)
	p.URL = "s3://millrace--use1-az4--x-s3/prod"
	if _, err := s3.New(p.Store, p.getenv); !strings.Contains(fmt.Sprint(err), "directory bucket") {
		t.Errorf("got %v", err)
	}
}

func TestCheckWarnsOfVersioning(t *testing.T) {
	defer log.SetOutput(log.Writer())
	for id, want := range map[string]bool{"null": false, "3HL4kqtJ": true} {
		var logged strings.Builder
		log.SetOutput(&logged)
		must(t, fake(t).behind(t, func(e exchange) { e.ResponseWriter.Header().Set("X-Amz-Version-Id", id); e.pass() }).open(t).Check(t.Context()))
		if strings.Contains(logged.String(), "lifecycle rule") != want {
			t.Errorf("for the version %s, the log has %q", id, logged.String())
		}
	}
}

func TestWrongEndpoints(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s := emptyPlace(server.URL, fakeKeys).open(t)
	expectFailures(t, s, false, "SSL_CERT_FILE")
	server.Close()
	expectFailures(t, s, true, "connection refused")
	expect(t, s.Check(t.Context()), store.ErrUnavailable)
	err := store.Commit(t.Context(), s, "key", []byte("x"))
	expect(t, err, store.ErrUnknown)
	expect(t, err, store.ErrUnavailable)

	plain := fake(t)
	plain.Endpoint = strings.Replace(plain.Endpoint, "http:", "https:", 1)
	expectFailures(t, plain.open(t), false, "with http://")
}

func TestABusyServerIsWaitedFor(t *testing.T) {
	t.Parallel()
	probed := make(chan struct{})
	s := fake(t).behind(t, func(e exchange) {
		if e.Method == http.MethodHead {
			answer(403, "AccessDenied")(e)
			close(probed)
			return
		}
		<-probed
		e.pass()
	}).open(t)
	must(t, create(t, s, "key", "x"))
}

func TestBrokenBodies(t *testing.T) {
	t.Parallel()
	p, text := fake(t), string(noise(5<<20))
	must(t, create(t, p.open(t), "key", text))
	pass, cut := exchange.pass, exchange.cut
	through := func(steps ...func(exchange)) store.Store {
		return p.behind(t, script(http.MethodGet, steps...)).open(t)
	}
	expectHeld(t, through(exchange.stall, pass, cut), "key", text)
	expectKeys(t, through(cut), "", "", []string{"key"})

	_, err := store.ReadAll(t.Context(), through(pass, cut, cut, cut), "key")
	expect(t, err, store.ErrUnavailable)
	noRange := func(e exchange) { e.Request.Header.Del("Range"); e.pass() }
	if _, err := store.ReadAll(t.Context(), through(noRange, noRange), "key"); err == nil {
		t.Error("the start of an object was taken for its end")
	}
}

func TestAListingIsWholeOrAnError(t *testing.T) {
	p := fake(t)
	var keys []string
	for i := range 7 {
		keys = append(keys, fmt.Sprint("k", i))
		must(t, create(t, p.open(t), keys[i], "x"))
	}
	page := func(e exchange) { e.URL.RawQuery += "&max-keys=2"; e.pass() }
	through := func(steps ...func(exchange)) store.Store {
		return p.behind(t, script(http.MethodGet, steps...)).open(t)
	}
	expectKeys(t, through(page, page, page), "", "", keys)
	expectKeys(t, through(page, answer(503, "SlowDown"), page), "", "k1", keys[2:])
	if infos, err := through(page, answer(403, "AccessDenied")).List(t.Context(), "", ""); err == nil {
		t.Errorf("listed only %v", infos)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := through(page, func(e exchange) { cancel(); page(e) }).List(ctx, "", "")
	expect(t, err, context.Canceled)
}

func TestCheckRefusesAStoreWithoutPutIfAbsent(t *testing.T) {
	ignore := func(e exchange) { e.Request.Header.Del("If-None-Match"); e.pass() }
	unknown := answer(501, "NotImplemented")
	for name, handle := range map[string]func(exchange){
		"ignores it":           ignore,
		"ignores it in a race": script(http.MethodPut, ignore, ignore),
		"does not know it":     script(http.MethodPut, unknown, unknown, unknown),
		"refuses, but writes": script(http.MethodPut, exchange.pass, exchange.pass, func(e exchange) {
			e.Request.Header.Del("If-None-Match")
			e.ask()
			answer(412, "PreconditionFailed")(e)
		}),
	} {
		p := fake(t)
		proxied := p.behind(t, handle)
		err := proxied.open(t).Check(t.Context())
		for _, want := range []string{"put-if-absent", proxied.URL, proxied.Endpoint} {
			if err == nil || errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want a refusal with %q", name, err, want)
			}
		}
		expectKeys(t, p.open(t), "", "", nil)
	}
}
