package access

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

const (
	longestJWT  = 16 << 10
	longestLife = 366 * 24 * time.Hour
	// skew is how far the clock of a back end may be ahead. Expiry gets no such allowance.
	skew = time.Minute
)

// issuer turns JWTs into callers.
type issuer struct {
	config.Issuer
	key     any
	parser  *jwt.Parser
	caller  *Caller // but for its rows
	catalog *view.Catalog
}

func newIssuer(declared config.Issuer, catalog *view.Catalog) (i issuer, err error) {
	i = issuer{Issuer: declared, key: []byte(declared.Secret), catalog: catalog}
	methods := []string{"HS256", "HS384", "HS512"}
	if declared.Secret == "" { // each method refuses a key of another kind
		methods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
		if i.key, err = x509.ParsePKIXPublicKey(declared.PublicKey); err != nil {
			return i, err
		}
	}
	options := []jwt.ParserOption{
		jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithLeeway(skew), jwt.WithJSONNumber(), jwt.WithIssuer(declared.Issuer),
	}
	if declared.Audience != "" {
		options = append(options, jwt.WithAudience(declared.Audience))
	}
	i.parser = jwt.NewParser(options...)
	i.caller, err = newCaller(declared.Rights, "jwt "+declared.Name, catalog)
	return i, err
}

func (g *Gate) verify(token string) (*Caller, error) {
	cause := errors.New("it is not signed with a key of auth.jwt")
	if len(token) > longestJWT {
		return nil, problem.New(http.StatusUnauthorized, "the JWT has over %d KiB: give it fewer claims", longestJWT>>10)
	}
	for _, i := range g.issuers {
		claims, expires, err := i.read(token)
		if err == nil {
			return i.callerWith(claims, expires)
		}
		if errors.Is(err, jwt.ErrTokenInvalidClaims) { // so its signature is right
			cause = err
		}
	}
	return nil, problem.New(http.StatusUnauthorized, "the JWT is refused, as %v: get a new one", cause)
}

func (i issuer) read(token string) (claims jwt.MapClaims, expires time.Time, err error) {
	claims = jwt.MapClaims{}
	if _, err := i.parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return i.key, nil }); err != nil {
		return nil, expires, err
	}
	expiry, err := claims.GetExpirationTime()
	switch _, addressed := claims["aud"]; {
	case err != nil || !time.Now().Before(expiry.Time):
		return nil, expires, fmt.Errorf("%w: %w", jwt.ErrTokenInvalidClaims, jwt.ErrTokenExpired)
	case time.Until(expiry.Time) > longestLife:
		return nil, expires, fmt.Errorf("%w: exp is over a year ahead, and must be in seconds", jwt.ErrTokenInvalidClaims)
	case addressed && i.Audience == "": // it is meant for another service: RFC 7519, section 4.1.3
		return nil, expires, fmt.Errorf("%w: %w", jwt.ErrTokenInvalidClaims, jwt.ErrTokenInvalidAudience)
	}
	return claims, expiry.Time, nil
}

func (i issuer) callerWith(claims jwt.MapClaims, expires time.Time) (*Caller, error) {
	c := *i.caller
	c.Expires, c.rows = expires, map[string][]sql.Expr{}
	var id strings.Builder
	for _, d := range i.catalog.Datasets {
		if !c.Has(d.Name) && !slices.ContainsFunc(c.Catalog.Views, func(v *view.View) bool { return v.Dataset.Name == d.Name }) {
			continue
		}
		for _, m := range i.Filter {
			condition, err := conditionOf(m, claims[m.Claim], d)
			if err != nil {
				return nil, c.Forbid("%v", err)
			}
			c.rows[d.Name] = append(c.rows[d.Name], condition)
			id.WriteString(" " + condition.String())
		}
	}
	c.ID += id.String()
	return &c, nil
}

// conditionOf keeps the events that a claim names. Null names none, or a back end's slip would show all that have no owner.
func conditionOf(m config.Match, claim any, d *view.Dataset) (sql.Expr, error) {
	values, isList := claim.([]any)
	if !isList {
		values = []any{claim}
	}
	if len(values) == 0 || slices.ContainsFunc(values, func(value any) bool { return value == nil || value == "" }) {
		return nil, fmt.Errorf("needs the claim %s, which this JWT lacks, or has empty or null", m.Claim)
	}
	for _, f := range d.Schema.Columns() {
		if f.Name != m.Field {
			continue
		}
		if condition, err := view.OneOf(f, values, false); err == nil {
			return condition, nil
		}
	}
	return nil, fmt.Errorf("needs a value of the field %s in the claim %s, or a list of them", m.Field, m.Claim)
}
