//go:build integration

package kafkatest

import (
	"os"
	"strings"
	"testing"
)

func setting(t *testing.T, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("%s is not set: run the tests under scripts/services", name)
	}
	return value
}

func brokers(t *testing.T) []string { return strings.Split(setting(t, "MILLRACE_TEST_KAFKA"), ",") }

// Secure returns a listener that needs TLS and a login.
func Secure(t *testing.T) SecureListener {
	return SecureListener{
		Address:  setting(t, "MILLRACE_TEST_KAFKA_SECURE"),
		CAFile:   setting(t, "MILLRACE_TEST_KAFKA_CA"),
		Password: setting(t, "MILLRACE_TEST_KAFKA_PASSWORD"),
	}
}
