package access

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

// Gate knows the tokens of one configuration. It is safe for concurrent use.
type Gate struct {
	anyone  *Caller                       // nil if the server has a token
	callers map[[sha256.Size]byte]*Caller // the time that finding a hash takes tells nothing of a token
	issuers []issuer
}

// NewGate works out what each token sees of a catalog.
func NewGate(auth config.Auth, catalog *view.Catalog) (*Gate, error) {
	if auth.Token == "" {
		anyone := Owner(catalog)
		anyone.Name = "(none)"
		return &Gate{anyone: anyone}, nil
	}
	g := &Gate{callers: map[[sha256.Size]byte]*Caller{sha256.Sum256([]byte(auth.Token)): Owner(catalog)}}
	var faults []error
	for _, grant := range auth.Grants {
		c, err := newCaller(grant.Rights, "token "+grant.Name, catalog)
		g.callers[grant.Hash], faults = c, append(faults, err)
	}
	for _, declared := range auth.Issuers {
		i, err := newIssuer(declared, catalog)
		g.issuers, faults = append(g.issuers, i), append(faults, err)
	}
	return g, errors.Join(faults...)
}

// Identify returns who made a request.
func (g *Gate) Identify(r *http.Request) (*Caller, error) {
	if g.anyone != nil {
		return g.anyone, nil
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if c, known := g.callers[sha256.Sum256([]byte(token))]; known {
			return c, nil
		}
		if len(g.issuers) > 0 && strings.Count(token, ".") == 2 {
			return g.verify(token)
		}
	}
	return nil, problem.New(http.StatusUnauthorized,
		"the request has no token, or one that is unknown or revoked: send the header Authorization: Bearer TOKEN, or set MILLRACE_TOKEN for the millrace command")
}
