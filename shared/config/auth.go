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
	IngestScope Scope = "ingest"
	ReadScope   Scope = "read"
	AdminScope  Scope = "admin"
)

// ParseScope reads the name of a scope.
func ParseScope(text string) (Scope, error) {
	scope := Scope(strings.ToLower(text))
	if !slices.Contains([]Scope{IngestScope, ReadScope, AdminScope}, scope) {
		return "", fmt.Errorf("%q is no scope: use ingest, read or admin", text)
	}
	return scope, nil
}

// Grant is a client's token, known by its hash, with what it may do.
type Grant struct {
	Name   string
	Hash   [sha256.Size]byte
	Scopes []Scope
}

// Allows reports whether the token may make requests of a scope.
func (g Grant) Allows(s Scope) bool {
	return slices.Contains(g.Scopes, s) || slices.Contains(g.Scopes, AdminScope)
}

// Auth says who may do what.
type Auth struct {
	Token  string  // the server's own; empty if there is none
	Grants []Grant // the tokens of clients
}

func readAuth(n node, _ *Config) Auth {
	var grants []Grant
	auth := n.concealed().section("token", "tokens")
	token := readToken(auth.get("token"))
	owners := map[[sha256.Size]byte]string{sha256.Sum256([]byte(token)): "the server"}
	for _, e := range auth.get("tokens").resources("grafana: {sha256: 9f86d0…, scopes: [read]}") {
		g := readGrant(e)
		switch owner, taken := owners[g.Hash]; {
		case token == "":
			e.fail("a server without a token of its own lets everyone do everything: set %s or auth.token", TokenVariable)
		case taken && g.Hash != [sha256.Size]byte{}:
			e.fail("%s has the same token: make another with `millrace token %s`", owner, g.Name)
		}
		owners[g.Hash], grants = g.Name, append(grants, g)
	}
	return Auth{token, grants}
}

func readGrant(e entry) Grant {
	g := Grant{Name: e.key}
	s := e.concealed().section("sha256", "token", "scopes")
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
	for _, item := range s.need("scopes", "scopes: [read]").items() {
		g.Scopes = append(g.Scopes, parsed(item, ParseScope, ""))
	}
	return g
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
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("the token holds a space or a character that is not printable ASCII" + remedy)
	}
	return text, nil
}
