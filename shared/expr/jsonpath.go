package expr

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// jsonStep leads from an object to one of its keys, or from an array to one of its elements.
type jsonStep struct {
	key            string
	index          int // negative counts from the end
	byKey, byIndex bool
}

var jsonPathStep = regexp.MustCompile(`^(?:\."((?:[^"\\]|\\.)+)"|\.([^."\[][^.\[]*)|\[(?:#?(-\d+)|(\d+))\])`)

// parseJSONPath reads a path such as $.a.b[0], a pointer such as /a/b/0, or a single key.
func parseJSONPath(path string) (steps []jsonStep, _ error) {
	switch {
	case path == "":
		return nil, nil
	case path[0] == '/':
		for part := range strings.SplitSeq(path[1:], "/") {
			index, err := strconv.Atoi(part)
			key := strings.ReplaceAll(strings.ReplaceAll(part, "~1", "/"), "~0", "~")
			steps = append(steps, jsonStep{key, index, true, err == nil && index >= 0 && strconv.Itoa(index) == part})
		}
		return steps, nil
	case path[0] != '$':
		return []jsonStep{{key: path, byKey: true}}, nil
	}
	for path = path[1:]; path != ""; {
		m := jsonPathStep.FindStringSubmatch(path)
		if m == nil || strings.HasPrefix(m[2], "*") {
			return nil, errors.New("it is not a path such as '$.a.b[0]'; wildcards are not supported")
		}
		path = path[len(m[0]):]
		key := strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(m[1]) + m[2]
		index, _ := strconv.Atoi(m[3] + m[4]) // too large a one is clamped
		steps = append(steps, jsonStep{key, index, key != "", key == ""})
	}
	return steps, nil
}

func checkJSON(document []byte) error {
	if !jx.Valid(document) {
		return errors.New("the text is not JSON; test it with json_valid")
	}
	return nil
}

// follow returns the value that the steps lead to, or nil.
func follow(document string, steps []jsonStep) (jx.Raw, error) {
	value := jx.Raw(strings.Trim(document, blanks))
	if err := checkJSON(value); err != nil {
		return nil, err
	}
	for _, step := range steps {
		var found jx.Raw
		switch kind := value.Type(); {
		case kind == jx.Object && step.byKey:
			eachMember(value, func(key []byte, member jx.Raw) bool {
				if string(key) == step.key {
					found = member
				}
				return found == nil
			})
		case kind == jx.Array && step.byIndex:
			all, index := elements(value), step.index
			if index < 0 {
				index += len(all)
			}
			if index >= 0 && index < len(all) {
				found = all[index]
			}
		}
		if value = found; found == nil {
			break
		}
	}
	return value, nil
}

// eachMember calls f, until it returns false, with the members of a valid object.
func eachMember(object jx.Raw, f func(key []byte, member jx.Raw) bool) {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(object)
	for members, _ := d.ObjIter(); members.Next(); {
		if !f(members.Key(), nextValue(d)) {
			return
		}
	}
}

// elements returns the elements of a valid value, which has none unless it is an array.
func elements(value jx.Raw) (all []jx.Raw) {
	d := jx.DecodeBytes(value)
	for items, err := d.ArrIter(); err == nil && items.Next(); {
		all = append(all, nextValue(d))
	}
	return all
}

func nextValue(d *jx.Decoder) jx.Raw {
	d.Next() // passes over spaces
	value, _ := d.Raw()
	return value
}
