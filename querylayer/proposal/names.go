package proposal

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/millrace/millrace/shared/schema"
)

// longestName leaves room, within the limit of a metric's name, for what is put around a field's.
const longestName = 60

var (
	humps = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	word  = regexp.MustCompile(`[a-z0-9]+`)
)

// wordsOf splits a key into lower-case ASCII words, without their accents.
func wordsOf(key string) []string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(strings.ReplaceAll(key, "ß", "ss")))
	return word.FindAllString(strings.ToLower(humps.ReplaceAllString(plain, "$1 $2")), -1)
}

// vocabulary is words, between spaces, that hint at what a key holds.
type vocabulary string

const (
	labelWords vocabulary = "code status zip zipcode postcode postal plz phone msisdn imsi imei ean isbn iban number no nr type level version port year month weekday tz"
	moneyWords vocabulary = "amount amt price cost costs revenue fee fees fare tax vat tip tolls surcharge subtotal balance salary spend sales profit usd eur gbp " +
		"betrag preis umsatz prix montant precio importe"
	// A key with one of these is no sum of money, whatever else it says.
	unitWords vocabulary = "cents minor micros count qty quantity rate ratio pct percent"
	meanWords vocabulary = "temp temperature humidity pressure latency duration elapsed ms seconds speed rate ratio pct percent score rating age avg mean " +
		"cpu load voltage battery unit mag magnitude depth altitude elevation"
	placeWords  vocabulary = "lat latitude lon lng longitude"
	timeWords   vocabulary = "time timestamp ts t at date datetime day epoch unix when created updated datum zeit zeitpunkt fecha"
	peopleWords vocabulary = "user customer visitor account session device client ip email"
)

func (v vocabulary) has(word string) bool { return slices.Contains(strings.Fields(string(v)), word) }

// in reports whether any word of a key is in the vocabulary.
func (v vocabulary) in(key string) bool { return slices.ContainsFunc(wordsOf(key), v.has) }

// ends reports whether the last word of a key is.
func (v vocabulary) ends(key string) bool {
	words := wordsOf(key)
	return len(words) > 0 && v.has(words[len(words)-1])
}

// idWord also matches an id that is run together with its noun, as in userid, but not paid or fluid.
var idWord = regexp.MustCompile(`^(id|uid|uuid|guid|sku|[a-z]{3,}[^au]id)$`)

func isID(key string) bool {
	words := wordsOf(key)
	return len(words) > 0 && idWord.MatchString(words[len(words)-1])
}

// nameFor makes a field's name of any path.
func nameFor(path string) string {
	name := path
	if !schema.IsName(name) {
		name = strings.Join(wordsOf(path), "_")
	}
	if !schema.IsName(name) {
		name = strings.TrimSuffix("field_"+name, "_")
	}
	return name[:min(len(name), longestName)]
}

// datasetName makes a dataset's name of a file's, without its extensions and a date or part number at its end.
func datasetName(file string) string {
	stem, _, _ := strings.Cut(filepath.Base(file), ".")
	name := strings.TrimRight(strings.Join(wordsOf(stem), "_"), "_0123456789")
	return nameFor(cmp.Or(name, "events"))
}

// namespace hands out names that differ in more than letter case.
type namespace map[string]bool

func (taken namespace) claim(wanted string) string {
	name := wanted
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
	taken[strings.ToLower(name)] = true
	return name
}
