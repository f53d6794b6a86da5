package config

import (
	"fmt"
	"net/url"
	"strings"
)

// readOrigins returns the origins whose pages may use the API, as browsers spell them.
func readOrigins(n node) (origins []string) {
	for _, item := range n.section("cors_origins").get("cors_origins").items() {
		origins = append(origins, parsed(item, parseOrigin, ""))
	}
	return origins
}

func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) || strings.Contains(text, "*") {
		return "", fmt.Errorf("cannot read %.80q as an origin: write a scheme and a host with no path and no *, as in https://dash.example.com", text)
	}
	return strings.TrimSuffix(u.String(), map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}
