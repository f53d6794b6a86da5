// Package config reads millrace.yaml.
//
// It checks all that the file alone can tell, and reports every problem with
// its file, line and remedy. SQL is passed on as text, with the Position
// through which its compiler reports.
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/millrace/millrace/shared/secret"
)

// Config is the content of a configuration file, with defaults filled in.
// Datasets, views and lookups are in the order of the file.
type Config struct {
	Datasets     []Dataset
	Views        []View
	Lookups      []Lookup
	Archive      Archive
	Spark        *Spark // nil for the local executor
	Memory       Memory
	Query        Query
	Store        Store
	Cache        Cache
	Kafka        *Kafka // nil for the embedded log
	Roles        Roles
	Housekeeping Housekeeping
	Alerts       []Alert
	Targets      []Target
	Origins      []string // of the pages that may use the API
	TLS          *TLS     // of the API; nil for plain HTTP
	Auth

	// Variables hides the values of the variables that the file uses, in text that is made from it.
	Variables secret.Mask
}

// Dataset returns the dataset with exactly that name.
func (c *Config) Dataset(name string) (Dataset, bool) {
	i := slices.IndexFunc(c.Datasets, func(d Dataset) bool { return d.Name == name })
	if i < 0 {
		return Dataset{}, false
	}
	return c.Datasets[i], true
}

// Position is a line of a configuration file, counted from 1.
type Position struct {
	File string
	Line int
}

// String spells the position as in "millrace.yaml:12".
func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Errorf is fmt.Errorf with the position in front.
func (p Position) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p, fmt.Errorf(format, args...))
}

// Load reads the file at path, taking ${VAR} from the environment.
func Load(path string) (*Config, error) {
	data, err := readStart(path, maxFileBytes+1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read configuration %s: %w; create it, name another with --config, "+
			"or run `millrace demo`, which needs none", path, fs.ErrNotExist)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read configuration %s: %w; name a readable YAML file with --config", path, err)
	}
	return Parse(path, data, os.LookupEnv)
}

func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Parse reads data as the content of file, which names it in errors and is
// where relative paths start. getenv looks up each ${VAR}; with nil, none is set.
// The error has one line for each problem.
func Parse(file string, data []byte, getenv func(string) (string, bool)) (*Config, error) {
	document, err := parseDocument(file, data)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file, getenv: getenv}
	c := readConfig(r.root(document))
	if err := r.err(); err != nil {
		return nil, r.variables.Error(err)
	}
	c.Variables = r.variables
	return c, nil
}

// readConfig hands each top-level key to the function that knows it.
func readConfig(root node) *Config {
	top := root.section("datasets", "views", "lookups", "batch", "housekeeping", "memory", "query", "store", "cache", "kafka", "roles", "auth", "alerts", "notify", "http", "tls")
	batch := top.get("batch").section("schedule", "archive", "executor", "spark")
	c := &Config{
		Datasets: readDatasets(top.need("datasets", datasetsExample), readSchedule(batch.get("schedule"), defaultSchedule())),
		Lookups:  readLookups(top.get("lookups")),
		Archive:  readArchive(batch.get("archive")),
		Memory:   readMemory(top.get("memory")),
		Query:    readQuery(top.get("query")),
		Store:    readStore(top.get("store")),
		Cache:    readCache(top.get("cache")),
		Kafka:    readKafka(top.get("kafka")),
		Roles:    readRoles(top.get("roles")),
	}
	c.TLS = readServerTLS(top.get("tls"), c.Roles)
	c.Spark = readSpark(batch, c.Store)
	c.Housekeeping = readHousekeeping(top.get("housekeeping"))
	c.Views = readViews(top.get("views"), c.Datasets)
	c.Targets, c.Origins = readTargets(top.get("notify")), readOrigins(top.get("http"))
	c.Alerts = readAlerts(top.get("alerts"), c)
	c.Auth = readAuth(top.get("auth"), c)
	return c
}
