package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Kafka is the cluster that holds the event log.
type Kafka struct {
	Brokers []string // each host:port; at least one
	Group   string   // the consumer group to which offsets are committed
	TLS     *TLS     // nil for plain text
	SASL    *SASL    // nil for no login
}

// SASL is a login. Mechanism is "plain", "scram-sha-256" or "scram-sha-512".
type SASL struct {
	Mechanism, Username, Password string
}

// Start is where a topic is first read. Its zero value is the earliest record.
type Start struct {
	Latest bool
	At     time.Time
}

func readKafka(n node) *Kafka {
	if n.absent() {
		return nil
	}
	s := n.section("brokers", "group", "tls", "sasl")
	k := &Kafka{
		Group: parsed(s.get("group"), parseKafkaName, "millrace"),
		TLS:   readKafkaTLS(s.get("tls")),
		SASL:  readSASL(s.get("sasl")),
	}
	for _, item := range s.need("brokers", "brokers: [127.0.0.1:9092]").items() {
		k.Brokers = append(k.Brokers, parsed(item, parseBrokers, nil)...)
	}
	return k
}

func parseBrokers(text string) ([]string, error) {
	brokers := strings.Split(text, ",")
	for i := range brokers {
		brokers[i] = strings.TrimSpace(brokers[i])
		if _, _, ok := splitAddress(brokers[i]); !ok {
			// The address is not quoted, since it may hold a password.
			return nil, errors.New("cannot read a broker's address: write host:port, as in 127.0.0.1:9092, " +
				"with commas between several and without a scheme or login")
		}
	}
	return brokers, nil
}

func readKafkaTLS(n node) *TLS {
	if n.absent() || n.is(yaml.ScalarNode) {
		if parsed(n, parseBool, false) {
			return &TLS{}
		}
		return nil
	}
	return readTLSFiles(n, false)
}

func readSASL(n node) *SASL {
	if n.absent() {
		return nil
	}
	s := n.concealed().section("mechanism", "username", "password")
	login := &SASL{}
	mechanism, known := s.need("mechanism", "mechanism: scram-sha-512"), []string{"plain", "scram-sha-256", "scram-sha-512"}
	if name, ok := mechanism.text(); ok {
		if login.Mechanism = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(known, login.Mechanism) {
			mechanism.failUnknown("mechanism", login.Mechanism, known)
		}
	}
	login.Username, _ = s.need("username", "username: millrace").text()
	login.Password, _ = s.need("password", "password: ${KAFKA_PASSWORD}").text()
	return login
}

var kafkaName = regexp.MustCompile(`^[\w.-]{1,249}$`)

func parseKafkaName(text string) (string, error) {
	if !kafkaName.MatchString(text) || text == "." || text == ".." {
		return "", fmt.Errorf("cannot use the name %.100q in Kafka: use up to 249 letters, digits, dots, _ and -", text)
	}
	return text, nil
}

func parseStart(text string) (Start, error) {
	if word := strings.ToLower(text); word == "earliest" || word == "latest" {
		return Start{Latest: word == "latest"}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		// Kafka takes a negative time for one of its special offsets.
		if at, err := time.Parse(layout, text); err == nil && at.Unix() >= 0 {
			return Start{At: at.UTC()}, nil
		}
	}
	return Start{}, fmt.Errorf("cannot read %.80q as a start: write earliest, latest, "+
		"or a time from 1970 on, as in 2026-03-01 or 2026-03-01T08:00:00Z", text)
}
