package config

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/schema"
)

// Issuer is a back end whose JWTs let customers read their own events.
type Issuer struct {
	Rights
	Secret           string // or else PublicKey
	PublicKey        []byte // in PKIX form
	Issuer, Audience string // that a JWT must name, unless empty
	Filter           []Match
}

// Match keeps the events whose field has the claim's value, or one of its values.
type Match struct{ Field, Claim string }

func readIssuers(n node, c *Config) (issuers []Issuer) {
	for _, e := range n.resources("customers: {secret: \"${JWT_SECRET}\", views: [sales], filter: {tenant: tenant_id}}") {
		s := e.concealed().section(slices.Concat([]string{"secret", "public_key", "issuer", "audience", "filter"}, rightsKeys())...)
		i := Issuer{
			Rights: readRights(e, s, c, Rights{MaxConcurrent: 16, MaxRate: 100}),
			Secret: parsed(s.get("secret"), parseSecret, ""), PublicKey: parsed(s.get("public_key"), parsePublicKey, nil),
		}
		i.Issuer, _ = s.get("issuer").text()
		i.Audience, _ = s.get("audience").text()
		switch {
		case s.get("secret").absent() == s.get("public_key").absent():
			e.fail("give it either `secret` or `public_key`")
		case i.Secret != "" && i.Secret == c.Token:
			e.fail("its secret is the server's token: make another with `openssl rand -hex 32`")
		case !i.Limited():
			e.fail("name what customers may read, as in `views: [sales]`, or `datasets: [orders]` for SQL too")
		case slices.ContainsFunc(i.Scopes, func(s Scope) bool { return s != ReadScope && s != SensitiveScope }):
			e.fail("a JWT can only read: its scopes may be read and sensitive")
		}
		i.Scopes = append(i.Scopes, ReadScope)
		for _, m := range s.need("filter", "filter: {tenant: tenant_id}").revealed().entries("tenant: tenant_id") {
			claim, _ := m.text()
			i.Filter = append(i.Filter, Match{m.key, claim})
			checkFiltered(m, i.Rights, c)
		}
		if at := slices.IndexFunc(issuers, i.overlaps); at >= 0 {
			e.fail("%s would take the same JWTs: give each a key, an issuer or an audience of its own", issuers[at].Name)
		}
		issuers = append(issuers, i)
	}
	return issuers
}

func (i Issuer) overlaps(other Issuer) bool {
	return i.Secret == other.Secret && bytes.Equal(i.PublicKey, other.PublicKey) && i.Audience == other.Audience &&
		(i.Issuer == other.Issuer || i.Issuer == "" || other.Issuer == "")
}

// checkFiltered demands the field of every dataset that can be read, so that none goes unfiltered.
func checkFiltered(m entry, r Rights, c *Config) {
	for _, d := range c.Datasets {
		throughView := slices.ContainsFunc(c.Views, func(v View) bool { return v.Dataset == d.Name && slices.Contains(r.Views, v.Name) })
		if !throughView && !slices.Contains(r.Datasets, d.Name) {
			continue
		}
		if !slices.ContainsFunc(d.Schema.Fields, func(f schema.Field) bool { return f.Name == m.key && !f.Type.List }) {
			m.fail("the dataset %s has no field %q, or it is a list: declare it, or keep that dataset and its views out of this entry", d.Name, m.key)
		}
	}
}

func parseSecret(text string) (string, error) {
	const least = 32 // RFC 7518, section 3.2
	if len(text) < least {
		return "", fmt.Errorf("the secret has fewer than %d characters; make one with `openssl rand -hex 32`", least)
	}
	if block, _ := pem.Decode([]byte(text)); block != nil {
		return "", errors.New("it is a key in PEM form; give its public half as `public_key`")
	}
	return text, nil
}

func parsePublicKey(text string) ([]byte, error) {
	const leastRSABits = 2048
	if block, _ := pem.Decode([]byte(text)); block != nil {
		switch key, _ := x509.ParsePKIXPublicKey(block.Bytes); key := key.(type) {
		case *ecdsa.PublicKey, ed25519.PublicKey:
			return block.Bytes, nil
		case *rsa.PublicKey:
			if key.N.BitLen() >= leastRSABits {
				return block.Bytes, nil
			}
		}
	}
	return nil, errors.New("it is no ECDSA, Ed25519 or RSA (2048 bits or more) public key: give the lines that `openssl pkey -in key.pem -pubout` prints, under `public_key: |`")
}
