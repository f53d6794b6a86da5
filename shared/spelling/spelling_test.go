package spelling_test

import (
	"testing"

	"github.com/millrace/millrace/shared/spelling"
)

func TestNearest(t *testing.T) {
	known := []string{"country", "count", "Amount", "id", "user_id"}
	for word, want := range map[string]string{
		"contry": "country", "cuont": "count", "AMOUNT": "Amount", "userid": "user_id",
		"ID": "id", "x": "", "": "", "revenue": "",
	} {
		if got := spelling.Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
