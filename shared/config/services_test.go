package config_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/config"
)

func TestServices(t *testing.T) {
	c := parse(t, `datasets:
  a: {time: t}
  b: {time: t, topic: shop.orders, start: latest}
  c: {time: t, start: 2026-03-01T08:00:00+01:00}
  d: {time: t, start: 2026-03-01}
store: {url: s3://analytics/prod/eu/, endpoint: "https://s3.example:9000/", region: eu-1, instance_role: true}
cache: {disk: 1GiB}
kafka:
  brokers: ["a:1, b:2", "[::1]:3"]
  group: g
  tls: {ca_file: /ca.pem, cert_file: c.pem, key_file: c.key, server_name: k}
  sasl: {mechanism: SCRAM-SHA-512, username: u, password: " ${TRICKY}"}
roles: {speed: "http://speed:1/", serving: https://serving, batch: "http://gateway/batch"}
auth: {token: 0123456789abcdef}
`)
	same(t, []string{c.Datasets[0].Topic, c.Datasets[1].Topic}, []string{"a", "shop.orders"})
	for i, want := range []config.Start{
		{}, {Latest: true}, {At: time.Date(2026, 3, 1, 7, 0, 0, 0, time.UTC)}, {At: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)},
	} {
		same(t, c.Datasets[i].Start, want)
	}
	same(t, c.Store, config.Store{URL: "s3://analytics/prod/eu/", Endpoint: "https://s3.example:9000", Region: "eu-1", InstanceRole: true})
	bucket, prefix, _ := c.Store.Bucket()
	same(t, []string{bucket, prefix}, []string{"analytics", "prod/eu/"})
	same(t, c.Cache.Disk, int64(1<<30))
	same(t, c.Kafka, &config.Kafka{
		Brokers: []string{"a:1", "b:2", "[::1]:3"}, Group: "g",
		TLS:  &config.TLS{CAFile: "/ca.pem", CertFile: filepath.Join("etc", "c.pem"), KeyFile: filepath.Join("etc", "c.key"), ServerName: "k"},
		SASL: &config.SASL{Mechanism: "scram-sha-512", Username: "u", Password: " a: [b, # ${c}\nd"},
	})
	same(t, c.Roles, config.Roles{Speed: config.Shards{{"http://speed:1"}}, Serving: config.Shards{{"https://serving"}}, Batch: config.Shards{{"http://gateway/batch"}}})
	same(t, c.Token, "0123456789abcdef")
}

func TestServiceDefaults(t *testing.T) {
	c := parse(t, minimal)
	same(t, []any{c.Store, c.Kafka == nil, c.Roles, c.Token, c.Cache.Disk}, []any{config.Store{}, true, config.Roles{}, "", int64(10 << 30)})
	same(t, parse(t, minimal+"kafka: {brokers: a:1, tls: true}").Kafka, &config.Kafka{Brokers: []string{"a:1"}, Group: "millrace", TLS: &config.TLS{}})
	same(t, parse(t, minimal+"kafka: {brokers: a:1, tls: false}").Kafka.TLS == nil, true)
	dir, _ := parse(t, minimal+"store: {url: file:///a/my folder}").Store.Folder()
	same(t, dir, filepath.FromSlash("/a/my folder"))
}

func TestVariablesWithDefaults(t *testing.T) {
	c := parse(t, minimal+"kafka:\n  brokers: ${UNSET:-a:1,b:2},${EMPTY:-c:3},d:${SIZE:-9}${UNSET:-}\n")
	same(t, c.Kafka.Brokers, []string{"a:1", "b:2", "c:3", "d:2"})
}

func TestTokenFromTheEnvironment(t *testing.T) {
	const long = "a-token-from-the-environment"
	read := func(text, value string) (*config.Config, error) {
		return config.Parse("m.yaml", []byte(text), func(name string) (string, bool) { return value, name == "MILLRACE_TOKEN" })
	}
	for _, c := range []struct{ text, value, want string }{
		{minimal, long + "\n", long},
		{minimal, "", ""},
		{minimal + "auth: {token: a-token-from-the-file}", long, "a-token-from-the-file"},
	} {
		if got, err := read(c.text, c.value); err != nil || got.Token != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
	if _, err := read(minimal, "s3cret"); err == nil || !strings.Contains(err.Error(), "MILLRACE_TOKEN") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a short token gave %v", err)
	}
}

func TestServiceProblemsShowNoSecret(t *testing.T) {
	const (
		kafka = "kafka:\n  brokers: a:1\n  "
		login = kafka + "sasl: {mechanism: plain, username: u, "
	)
	for text, want := range map[string]string{
		"store: {region: r}":                                          `"url" is missing`,
		"store: {url: ./data}":                                        "file:///a/folder",
		"store: {url: file://data/store}":                             "three slashes",
		"store: {url: s3://My_Bucket}":                                "small letters",
		"store: {url: s3://abc/a/../b}":                               "s3://bucket/prefix",
		"store: {url: s3://id:s3cret@abc}":                            "AWS_ACCESS_KEY_ID",
		"store: {url: s3://id:s3cret/x@abc}":                          "s3://bucket/prefix",
		"store: {url: 's3://abc?key=s3cret'}":                         "s3://bucket/prefix",
		"store: {url: s3://abc, secret_key: s3cret}":                  "unknown key",
		"store: {url: file:///a, region: r}":                          "only to an s3://",
		"store: {url: s3://abc, endpoint: minio:9000}":                "http://host:port",
		"store: {url: s3://abc, endpoint: http://u:s3cret@h}":         "without a user",
		"store: {url: s3://abc, endpoint: http://h/abc}":              "no path",
		"roles: {speed: speed:8080}":                                  "http://host:port",
		"cache: {disk: 10}":                                           "a unit",
		"kafka:":                                                      `"brokers" is missing`,
		"kafka: {brokers: []}":                                        "it is empty",
		"kafka: {brokers: localhost}":                                 "host:port",
		"kafka: {brokers: 's3cret@a:1'}":                              "host:port",
		"  f: {time: t, topic: a b}":                                  "249 letters",
		"  f: {time: t, start: yesterday}":                            "earliest, latest",
		"  f: {time: t, start: 1969-12-31}":                           "from 1970",
		kafka + "tls:":                                                "no value",
		kafka + "tls: {cert_file: c.pem}":                             `"key_file" is missing`,
		kafka + "sasl: {mechanism: x, username: u, password: s3cret}": "plain, scram-sha-256",
		login + "}":                              `"password" is missing`,
		login + "password: a,s3cret}":            "in quotes",
		login + "password: !s3cret }":            "in quotes",
		login + "password: *s3cret}":             "in quotes",
		"auth: {token: s3cret}":                  "16 characters",
		"auth: {token:s3cret}":                   "use one of token",
		"auth: s3cret":                           "token: ",
		"auth: {token: s3cret with some spaces}": "a space",
		"auth: {token: '${EMPTY}'}":              "no value",
	} {
		if got := problems(t, minimal+text+"\n"); len(got) != 1 || !strings.Contains(got[0], want) || strings.Contains(got[0], "s3cret") {
			t.Errorf("%s\ngot  %q\nwant %q", text, got, want)
		}
	}
}
