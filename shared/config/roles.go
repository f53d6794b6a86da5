package config

import (
	"errors"
	"fmt"
	"strings"
)

// Roles holds the base URLs, without a slash at the end, at which a process
// reaches the roles that it does not run. One that is not given is empty.
type Roles struct {
	Speed, Serving, Batch string
}

func readRoles(n node) Roles {
	s := n.section("speed", "serving", "batch")
	return Roles{
		Speed:   parsed(s.get("speed"), parseBaseURL, ""),
		Serving: parsed(s.get("serving"), parseBaseURL, ""),
		Batch:   parsed(s.get("batch"), parseBaseURL, ""),
	}
}

// TokenVariable is the environment variable that holds the token if the file gives none.
const TokenVariable = "MILLRACE_TOKEN"

func readToken(auth node) string {
	if token := auth.concealed().section("token").get("token"); !token.absent() {
		return parsed(token, parseToken, "")
	}
	text, _ := auth.r.lookup(TokenVariable)
	if text == "" {
		return ""
	}
	token, err := parseToken(strings.TrimSpace(text))
	if err != nil {
		node{r: auth.r, line: 1}.fail("the environment variable %s: %w", TokenVariable, err)
	}
	return token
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
