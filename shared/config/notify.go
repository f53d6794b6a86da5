package config

import (
	"errors"
	"net/mail"
	"net/url"
)

// Target is where alerts are sent: a webhook, or else e-mail.
type Target struct {
	Name string

	Webhook, Secret string

	Email                    []string
	From, Username, Password string
	Host                     string
	Port                     int
}

func readTargets(n node) (targets []Target) {
	for _, e := range n.resources("oncall: {webhook: https://example.com/hook, secret: ${HOOK_SECRET}}") {
		t := Target{Name: e.key}
		// A webhook's URL is often a secret too.
		s := e.concealed().section("webhook", "secret", "email", "from", "smtp", "username", "password")
		switch hook, email := s.get("webhook"), s.get("email"); {
		case hook.absent() == email.absent():
			e.fail("give it either `webhook` and `secret`, or `email`, `from` and `smtp`")
		case email.absent():
			t.Webhook, t.Secret = parsed(hook, parseWebhook, ""), parsed(s.need("secret", "secret: ${HOOK_SECRET}"), parseToken, "")
		default:
			for _, item := range s.need("email", "email: [team@example.com]").items() {
				t.Email = append(t.Email, parsed(item, parseMailbox, ""))
			}
			t.From = parsed(s.need("from", "from: millrace@example.com"), parseMailbox, "")
			server := parsed(s.need("smtp", "smtp: mail.example.com:587"), parseMailServer, Target{})
			t.Host, t.Port = server.Host, server.Port
			if t.Username, _ = s.get("username").text(); t.Username != "" {
				t.Password, _ = s.need("password", "password: ${SMTP_PASSWORD}").text()
			}
		}
		targets = append(targets, t)
	}
	return targets
}

func parseWebhook(text string) (string, error) {
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("it is no URL; write one such as https://example.com/hook")
	}
	return text, nil
}

func parseMailbox(text string) (string, error) {
	if _, err := mail.ParseAddress(text); err != nil {
		return "", errors.New("it is no e-mail address; write one such as team@example.com")
	}
	return text, nil
}

func parseMailServer(text string) (Target, error) {
	host, port, ok := splitAddress(text)
	if !ok {
		return Target{}, errors.New("write a host and a port, as in mail.example.com:587")
	}
	return Target{Host: host, Port: port}, nil
}
