package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/millrace/millrace/shared/calendar"
)

// text returns a scalar with its variables expanded. ok is false if the node
// is absent or a problem was recorded.
func (n node) text() (text string, ok bool) {
	if n.absent() {
		return "", false
	}
	if !n.is(yaml.ScalarNode) {
		n.fail("expected a single value, not a list or a mapping; put a value that starts with [ or { in quotes")
		return "", false
	}
	text, ok = n.expand()
	if ok && (n.blank() || strings.TrimSpace(text) == "") {
		n.fail("it has no value; give it one, or remove it")
		return "", false
	}
	return text, ok
}

// file returns a path, resolved against the configuration's folder, or "" if there is none.
func (n node) file() string {
	name, ok := n.text()
	if !ok || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(n.r.file), name)
}

// ErrUnset is among the problems of a file that uses a variable which is not set.
var ErrUnset = errors.New("is not set")

// variable matches the escape $${, a ${NAME} or ${NAME:-default}, or any other use of ${.
var variable = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*(:-[^{}]*)?\})?`)

// expand replaces the variables of a parsed scalar, so that no variable can change the file's structure.
func (n node) expand() (string, bool) {
	ok := true
	expanded := variable.ReplaceAllStringFunc(n.yaml.Value, func(match string) string {
		if match == "$${" {
			return "${"
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimSuffix(match[len("${"):], "}"), ":-")
		if name == "" {
			n.fail("cannot read a variable: write ${NAME}, ${NAME:-default} with no braces in the default, or $${ for the characters ${")
			ok = false
			return ""
		}
		value, set := n.r.lookup(name)
		switch {
		case hasFallback && value == "":
			return fallback
		case !set:
			n.fail("the environment variable %s %w; set it, or write $${ for the characters ${", name, ErrUnset)
			ok = false
		}
		return value
	})
	return expanded, ok
}

// parsed returns what parse makes of a scalar, or fallback if it is absent or wrong.
func parsed[T any](n node, parse func(string) (T, error), fallback T) T {
	if text, ok := n.text(); ok {
		if value, err := parse(strings.TrimSpace(text)); n.check(err) {
			return value
		}
	}
	return fallback
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("cannot read %.80q as a truth value: write true or false", text)
}

func parseCount(text string) (int, error) {
	count, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 32)
	if err != nil || count < 1 {
		return 0, fmt.Errorf("cannot read %.80q as a count: write a whole number from 1 to %d, as in 50000", text, math.MaxInt32)
	}
	return int(count), nil
}

func parseDuration(text string) (time.Duration, error) {
	if duration, err := time.ParseDuration(text); err == nil && duration > 0 {
		return duration, nil
	}
	if period, err := calendar.ParsePeriod(text); err == nil {
		if micros, fixed := period.Fixed(); fixed && micros <= math.MaxInt64/1000 {
			return time.Duration(micros) * time.Microsecond, nil
		}
	}
	return 0, fmt.Errorf("cannot read %.80q as a duration: write a positive number and a unit, as in 500ms, 30s, 5m, 1h30m or 1d", text)
}

var zeroDuration = regexp.MustCompile(`^0(ms|[smhdw])?$`)

func parseDurationOrZero(text string) (time.Duration, error) {
	if zeroDuration.MatchString(text) {
		return 0, nil
	}
	return parseDuration(text)
}

// splitAddress reads host:port.
func splitAddress(text string) (host string, port int, ok bool) {
	host, digits, err := net.SplitHostPort(text)
	number, portErr := strconv.ParseUint(digits, 10, 16)
	return host, int(number), err == nil && portErr == nil && number != 0 && host != "" && !strings.ContainsAny(host, "@/ ")
}

// isWord reports whether a text is printable ASCII without spaces, as the value of a header may be.
func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// sizeSpelling is stricter than humanize, which reads 1,5GB as 15GB and 512 as bytes.
var sizeSpelling = regexp.MustCompile(`^\d+(\.\d+)? ?[A-Za-z]+$`)

func parseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || !sizeSpelling.MatchString(text) || size < 1 || size > math.MaxInt64 {
		return 0, fmt.Errorf("cannot read %.80q as a size: write a positive number and a unit, as in 512MiB, 1.5GiB or 200MB", text)
	}
	return int64(size), nil
}
