package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// TokenVariable is the environment variable that holds the token if the file gives none.
const TokenVariable = "MILLRACE_TOKEN"

// Scope is a kind of request that a token may make.
type Scope string

// The scopes. Admin includes the others.
const (
	IngestScope    Scope = "ingest"
	ReadScope      Scope = "read"
	SensitiveScope Scope = "sensitive" // reads the fields that are marked so too
	AdminScope     Scope = "admin"
)

// ParseScope reads the name of a scope.
func ParseScope(text string) (Scope, error) {
	scope := Scope(strings.ToLower(text))
	if !slices.Contains([]Scope{IngestScope, ReadScope, SensitiveScope, AdminScope}, scope) {
		return "", fmt.Errorf("%q is no scope: use ingest, read, sensitive or admin", text)
	}
	return scope, nil
}

// Auth says who may do what.
type Auth struct {
	Token   string  // the server's own; empty if there is none
	Grants  []Grant // the tokens of clients
	Issuers []Issuer
}

// Rights is what a token may do.
type Rights struct {
	Name   string
	At     Position
	Scopes []Scope
	// Without Datasets and Views it has all. A dataset brings its views.
	Datasets, Views []string
	Lookups         []string // that its own SQL may read, if it is Limited
	MaxConcurrent   int      // requests; 0 for any number
	MaxRate         int      // requests a second; likewise
}

// Allows reports whether the token may make requests of a scope.
func (r Rights) Allows(s Scope) bool {
	return slices.Contains(r.Scopes, s) || slices.Contains(r.Scopes, AdminScope) || s == ReadScope && slices.Contains(r.Scopes, SensitiveScope)
}

// Limited reports whether the token has only some datasets or views.
func (r Rights) Limited() bool { return len(r.Datasets)+len(r.Views) > 0 }

// Grant is a client's token, known by its hash.
type Grant struct {
	Rights
	Hash [sha256.Size]byte
}

// readAuth needs the datasets, views and lookups of c.
func readAuth(n node, c *Config) Auth {
	auth := n.concealed().section("token", "tokens", "jwt")
	c.Token = readToken(auth.get("token"))
	var grants []Grant
	owners := map[[sha256.Size]byte]string{sha256.Sum256([]byte(c.Token)): "the server"}
	for _, e := range auth.get("tokens").resources("grafana: {sha256: 9f86d0…, scopes: [read]}") {
		g := readGrant(e, c)
		if owner, taken := owners[g.Hash]; taken && g.Hash != [sha256.Size]byte{} {
			e.fail("%s has the same token: make another with `millrace token %s`", owner, g.Name)
		}
		owners[g.Hash], grants = g.Name, append(grants, g)
	}
	return Auth{c.Token, grants, readIssuers(auth.get("jwt"), c)}
}

func readGrant(e entry, c *Config) Grant {
	s := e.concealed().section(slices.Concat([]string{"sha256", "token"}, rightsKeys())...)
	s.need("scopes", "scopes: [read]")
	g := Grant{Rights: readRights(e, s, c, Rights{MaxConcurrent: 256})}
	switch hash, token := s.get("sha256"), s.get("token"); {
	case hash.absent() == token.absent():
		e.fail("give it either `sha256` or `token`")
	case hash.absent():
		if text := parsed(token, parseToken, ""); text != "" {
			g.Hash = sha256.Sum256([]byte(text))
		}
	default:
		g.Hash = parsed(hash, parseHash, g.Hash)
	}
	if g.Limited() && len(g.Datasets) == 0 && g.Allows(IngestScope) {
		e.fail("a view can only be read: for the scopes ingest and admin, name `datasets`")
	}
	return g
}

func rightsKeys() []string {
	return []string{"scopes", "datasets", "views", "lookups", "max_concurrent", "max_rate"}
}

func readRights(e entry, s section, c *Config, defaults Rights) Rights {
	if c.Token == "" {
		e.fail("a server without a token of its own lets everyone do everything: set %s or auth.token", TokenVariable)
	}
	r := Rights{
		Name: e.key, At: e.at(),
		Datasets:      readChoice(s, "dataset", c.Datasets, func(d Dataset) string { return d.Name }),
		Views:         readChoice(s, "view", c.Views, func(v View) string { return v.Name }),
		Lookups:       readChoice(s, "lookup", c.Lookups, func(l Lookup) string { return l.Name }),
		MaxConcurrent: parsed(s.get("max_concurrent"), parseCount, defaults.MaxConcurrent),
		MaxRate:       parsed(s.get("max_rate"), parseCount, defaults.MaxRate),
	}
	for _, item := range s.get("scopes").items() {
		r.Scopes = append(r.Scopes, parsed(item, ParseScope, ""))
	}
	if len(r.Lookups) > 0 && !r.Limited() {
		e.fail("a token without `datasets` or `views` has every lookup: name some of those too")
	}
	return r
}

// readChoice returns the names of some things of a kind. An empty list is refused, as it would mean all.
func readChoice[T any](s section, kind string, all []T, nameOf func(T) string) (chosen []string) {
	key := kind + "s"
	if s.get(key).absent() {
		return nil
	}
	for _, item := range s.need(key, key+": [name]").revealed().items() {
		chosen = append(chosen, nameOf(oneOf(item, kind, all, nameOf)))
	}
	return chosen
}

func parseHash(text string) ([sha256.Size]byte, error) {
	hash, err := hex.DecodeString(text)
	if err != nil || len(hash) != sha256.Size {
		return [sha256.Size]byte{}, errors.New("it is not the 64 hexadecimal digits that `millrace token NAME` prints")
	}
	return [sha256.Size]byte(hash), nil
}

func readToken(token node) string {
	if !token.absent() {
		return parsed(token, parseToken, "")
	}
	text, _ := token.r.lookup(TokenVariable)
	if text == "" {
		return ""
	}
	text, err := parseToken(strings.TrimSpace(text))
	if err != nil {
		node{r: token.r, line: 1}.fail("the environment variable %s: %w", TokenVariable, err)
	}
	return text
}

func parseToken(text string) (string, error) {
	const least, remedy = 16, "; make one with `openssl rand -hex 32`"
	if len(text) < least {
		return "", fmt.Errorf("the token has fewer than %d characters%s", least, remedy)
	}
	if !isWord(text) {
		return "", errors.New("the token holds a space or a character that is not printable ASCII" + remedy)
	}
	return text, nil
}

// IsSecret reports whether a text is one of the configuration's tokens, keys or passwords.
func (c *Config) IsSecret(text string) bool {
	hash := sha256.Sum256([]byte(text))
	return text != "" && (text == c.Token || c.Kafka != nil && c.Kafka.SASL != nil && text == c.Kafka.SASL.Password ||
		slices.ContainsFunc(c.Grants, func(g Grant) bool { return g.Hash == hash }) ||
		slices.ContainsFunc(c.Issuers, func(i Issuer) bool { return i.Secret == text }) ||
		slices.ContainsFunc(c.Targets, func(t Target) bool { return slices.Contains([]string{t.Webhook, t.Secret, t.Password}, text) }))
}
