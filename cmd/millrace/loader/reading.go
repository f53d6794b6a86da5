package loader

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/eventfile"
)

// Reading says how the server is to read a file. The zero value leaves it to find out.
type Reading struct {
	eventfile.Options
	OnError string
}

// options returns the parameters that decide which events a file yields.
func (r Reading) options() url.Values {
	params := url.Values{"missing": slices.Sorted(slices.Values(r.Missing))}
	for _, field := range slices.Sorted(maps.Keys(r.Map)) {
		params.Add("map", field+"="+r.Map[field])
	}
	for key, value := range map[string]string{
		"format": r.Format, "time_format": r.TimeFormat, "timezone": r.Timezone,
		"delimiter": r.Delimiter, "decimal": r.Decimal, "encoding": r.Encoding,
	} {
		if value != "" {
			params.Set(key, value)
		}
	}
	return params
}

func (r Reading) params(file string) url.Values {
	params := r.options()
	params.Set("file", file)
	if r.OnError != "" {
		params.Set("on_error", r.OnError)
	}
	return params
}

// describeOptions spells a load's options as flags.
func describeOptions(encoded string) string {
	options, _ := url.ParseQuery(encoded) // the server encoded them
	var flags []string
	for key, values := range options {
		for _, value := range values {
			flags = append(flags, fmt.Sprintf("--%s %q", strings.ReplaceAll(key, "_", "-"), value))
		}
	}
	if len(flags) == 0 {
		return "none"
	}
	slices.Sort(flags)
	return strings.Join(flags, " ")
}
