package e2e

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

// secretMarker is in every secret, and nowhere else.
const secretMarker = "xyzzy"

func markedSecret(name string) string {
	return name + "-" + secretMarker + strings.Repeat("-0123456789", 3)
}

// transcript is all that servers have logged and replied.
type transcript struct {
	t    *testing.T
	mu   sync.Mutex
	text bytes.Buffer
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

func (tr *transcript) await(words string) {
	tr.t.Helper()
	eventually(tr.t, words, func() bool { return strings.Contains(tr.String(), words) })
}

func (tr *transcript) start(yaml string, roles ...node.Role) (*server, error) {
	s := newServer(tr.t)
	s.edit(yaml)
	cfg, err := config.Load(s.configFile())
	if err == nil {
		logger := slog.New(slog.NewTextHandler(tr, &slog.HandlerOptions{Level: slog.LevelDebug}))
		s.node, err = node.Start(tr.t.Context(), node.Options{Config: cfg, ConfigFile: s.configFile(), DataDir: s.dir, Roles: roles, Logger: logger})
	}
	fmt.Fprintln(tr, err)
	return s, err
}

func (tr *transcript) call(s *server, method, path, body string) reply {
	r := s.call(method, path, []byte(body), "Authorization", "Bearer "+markedSecret("server"))
	fmt.Fprintln(tr, method, path, r.header, string(r.body))
	return r
}

func (tr *transcript) visit(s *server) {
	for _, path := range []string{
		"/readyz", "/metrics", "/v1/datasets", "/v1/datasets/e", "/v1/datasets/e/runs", "/v1/datasets/e/loads", "/v1/views", "/v1/views/v",
		"/v1/alerts", "/v1/alerts/salted", "/v1/query?view=v", "/v1/query?view=v&group_by=salted", planPath,
	} {
		tr.call(s, http.MethodGet, path, "")
	}
}

// echoingMailServer refuses every login, and quotes it as it was sent and as it reads.
func echoingMailServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "220 ready\r\n")
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				if login, ok := strings.CutPrefix(lines.Text(), "AUTH PLAIN "); ok {
					plain, _ := base64.StdEncoding.DecodeString(login)
					fmt.Fprintf(conn, "535 no login for %s %q\r\n", login, plain)
				} else if lines.Text() == "QUIT" {
					fmt.Fprint(conn, "221 bye\r\n")
				} else {
					fmt.Fprint(conn, "250-hello\r\n250 AUTH PLAIN\r\n")
				}
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestNoSecretIsShown(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "SALT"} {
		t.Setenv(name, markedSecret(name))
	}
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>AccessDenied</Code><Message>refused %s %s</Message></Error>", r.URL, r.Header)
	}))
	defer echo.Close()
	tr, nobody := &transcript{t: t}, newDoor(t).URL
	base := fmt.Sprintf(`
datasets: {e: {time: t, fields: {who: string}, description: "${SALT}"}}
views: {v: {dataset: e, where: "who <> '${SALT}'", dimensions: [{salted: "length(who || '${SALT}')"}], metrics: {n: count(*)}}}
batch: {schedule: manual}
auth:
  token: %s
  tokens: {client: {token: %s, scopes: [read]}}
`, markedSecret("server"), markedSecret("client"))
	alerting := base + fmt.Sprintf(`
alerts:
  silence: {dataset: e, quiet: 1ms, notify: [refusing, silent, team]}
  salted: {view: v, when: "n > length('${SALT}')", window: 1h}
notify:
  refusing: {webhook: "%[1]s/%[3]s?key=%[3]s", secret: %[3]s}
  silent: {webhook: "%[2]s/%[3]s?key=%[3]s", secret: %[3]s}
  team: {email: team@example.com, from: millrace@example.com, smtp: %[4]q, username: me, password: %[5]s}
`, echo.URL, nobody, markedSecret("hook"), echoingMailServer(t), markedSecret("smtp"))

	s, err := tr.start(alerting)
	must(t, err)
	tr.call(s, http.MethodPost, "/v1/datasets/e/events", `{"t":"2024-01-01","who":"a"}`).expect(http.StatusOK)
	for _, failure := range []string{"to=refusing", "to=silent", "no login"} {
		tr.await(failure)
	}
	tr.visit(s)
	fmt.Fprintln(tr, s.call(http.MethodGet, "/v1/views", nil, "Authorization", "Bearer "+markedSecret("wrong")).expect(http.StatusUnauthorized))
	fmt.Fprintln(tr, s.call(http.MethodPost, reloadPath, nil, "Authorization", "Bearer "+markedSecret("client")).expect(http.StatusForbidden))

	// A draft reads neither the server's variables nor its files.
	file := filepath.Join(t.TempDir(), "table.csv")
	must(t, os.WriteFile(file, []byte("id\n"+markedSecret("file")+"\n"), 0o600))
	tr.call(s, http.MethodPost, "/v1/config/check", `datasets: {e: {time: "${SALT}"}}`).problem(http.StatusBadRequest, "SALT is not set")
	tr.call(s, http.MethodPost, "/v1/config/check", fmt.Sprintf(
		"datasets: {e: {time: t}}\nlookups: {l: {file: %q, key: id, columns: {id: int}}}\ntls: {cert_file: %[1]q, key_file: %[1]q}", file)).expect(http.StatusOK)
	tr.call(s, http.MethodPost, "/v1/config/propose?file="+file, `{"t":"2024-01-01","${SALT}":"${SALT}"}`).expect(http.StatusOK)

	for _, edit := range [][2]string{
		{"schedule: manual", `schedule: "${SALT}"`},
		{"count(*)", `"sum('${SALT}')"`},
		{"count(*)", `"${SALT}"`},
		{"token: server", "token: another"},
		{"token: client", "token:client"},
		{"password: ", "password: *"},
		{`webhook: "http`, `webhook: "ftp`},
	} {
		s.edit(strings.ReplaceAll(alerting, edit[0], edit[1]))
		tr.call(s, http.MethodPost, reloadPath, "").expect(http.StatusUnprocessableEntity)
	}
	s.edit(strings.NewReplacer("who <>", "who >", "hook-", "other-", "client-", "other-", "smtp-", "other-").Replace(alerting))
	tr.call(s, http.MethodPost, reloadPath, "").expect(http.StatusOK)
	s.stop()

	if _, err := tr.start(base + fmt.Sprintf("store: {url: s3://millrace, endpoint: %q}", echo.URL)); err == nil || !strings.Contains(err.Error(), "Credential=") {
		t.Errorf("got %v, want the store's refusal, which quotes the request", err)
	}
	for _, peer := range []string{echo.URL, nobody} {
		s, err = tr.start(base+fmt.Sprintf("roles: {speed: %q, serving: %[1]q, batch: %[1]q}", peer), node.Query)
		must(t, err)
		tr.call(s, http.MethodGet, "/v1/query?view=v", "").expect(http.StatusServiceUnavailable)
		tr.call(s, http.MethodPost, reloadPath, "").expect(http.StatusServiceUnavailable)
		s.stop()
	}
	broker := kafkatest.Secure(t)
	s, err = tr.start(base + fmt.Sprintf("kafka: {brokers: %q, tls: {ca_file: %q}, sasl: {mechanism: plain, username: %s, password: %s}}",
		broker.Address, broker.CAFile, kafkatest.User, markedSecret("sasl")))
	must(t, err)
	tr.call(s, http.MethodPost, "/v1/datasets/e/events", `{"t":"2024-01-01"}`).problem(http.StatusServiceUnavailable, "Kafka")
	s.stop()

	login := base64.StdEncoding.EncodeToString([]byte("\x00me\x00" + markedSecret("smtp")))
	for line := range strings.Lines(tr.String()) {
		if strings.Contains(strings.ToLower(line), secretMarker) || strings.Contains(line, login) {
			t.Errorf("a secret is in: %.1500s", line)
		}
	}
}
