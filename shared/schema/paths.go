package schema

import (
	"strings"

	"github.com/go-faster/jx"
)

// Objects are not entered beyond these limits, so that a walk takes linear time.
const (
	deepestPath = 64
	longestPath = 1 << 10
)

// EachValue passes the values in a JSON object to each, with the path that a field would need
// to reach them. An object is passed and then entered, unless its key has a dot, which no path
// leads through. A value is valid only during the call.
func EachValue(object []byte, each func(path string, value jx.Raw)) error {
	return eachValue(object, "", each)
}

func eachValue(object []byte, prefix string, each func(string, jx.Raw)) error {
	return jx.DecodeBytes(object).Obj(func(d *jx.Decoder, key string) error {
		kind := d.Next()
		value, err := d.Raw()
		if err != nil {
			return err
		}
		each(prefix+key, value)
		if kind != jx.Object || strings.Contains(key, ".") || len(prefix)+len(key) > longestPath || strings.Count(prefix, ".") == deepestPath {
			return nil
		}
		return eachValue(value, prefix+key+".", each)
	})
}
