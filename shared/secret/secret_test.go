package secret_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/millrace/millrace/shared/secret"
)

func TestAMaskHidesEverySpelling(t *testing.T) {
	const odd, long = `it's a "Sécret"`, "0123456789abcdefghijklmnopqrstuvwxyz"
	var m secret.Mask
	m.Add(odd+"\n", "ODD")
	m.Add(long, "LONG")
	m.Add("1h", "SHORT")
	for text, want := range map[string]string{
		"a " + odd + odd + ".":            "a ODDODD.",
		fmt.Sprintf("%q", odd):            `"ODD"`,
		`x = 'IT''S A "SéCRET"'`:          "x = 'ODD'",
		fmt.Sprintf("%.30q is bad", long): `"LONG" is bad`,
		"it's 1h, or 0123456789":          "it's 1h, or 0123456789",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if err := m.Error(fmt.Errorf("%s: %w", long, io.EOF)); err.Error() != "LONG: EOF" || !errors.Is(err, io.EOF) || m.Error(nil) != nil {
		t.Errorf("got %v, want a masked io.EOF", err)
	}
}
