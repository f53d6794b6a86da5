package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/shared/sql"
)

// function compiles a use of a function or an operator.
type function func(c *call) *node

// family maps names to functions. A key lists a function's names with spaces between.
type family map[string]function

// functions returns the table of every function and operator.
var functions = sync.OnceValue(func() map[string]function {
	table := map[string]function{}
	for _, members := range []family{
		arithmeticFunctions(), comparisonFunctions(), conditionalFunctions(), mathsFunctions(),
		stringFunctions(), likeFunctions(), regexpFunctions(), timeFunctions(), timeFormatFunctions(),
		intervalFunctions(), listFunctions(), jsonFunctions(), {"lookup": lookup},
	} {
		for names, f := range members {
			for name := range strings.FieldsSeq(names) {
				table[name] = f
			}
		}
	}
	return table
})

// Functions returns the names of all functions, in order.
func Functions() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions())), isOperator)
}

func isOperator(name string) bool {
	return name[0] < 'a' || name[0] > 'z' || name == "like" || name == "ilike"
}

// call is a use of a function, with its arguments compiled.
type call struct {
	*compiler
	at   int
	name string
	args []*node
}

// overloads is the function that takes the first of the signatures that fits.
func overloads(candidates ...overload) function {
	return func(c *call) *node { return c.pick(candidates...) }
}

// arity is f, given between least and most arguments.
func arity(least, most int, f function) function {
	return func(c *call) *node {
		if len(c.args) < least || len(c.args) > most {
			return c.fail(c.at, "%s cannot take %d arguments", c.name, len(c.args))
		}
		return f(c)
	}
}

func (c *call) pick(candidates ...overload) *node {
	for _, parsingLiterals := range []bool{false, true} {
		for _, o := range candidates {
			if o.accepts(c.args, parsingLiterals) {
				return c.use(o)
			}
		}
	}
	return c.refuse()
}

// use applies o, casting the arguments to its parameters.
func (c *call) use(o overload) *node {
	args := make([]*node, len(c.args))
	for i, arg := range c.args {
		args[i] = c.cast(arg.at, arg, o.params[i])
		if arg.t == zonedType && o.params[i] == timestampType && o.result == timestampType {
			o.result = zonedType
		}
	}
	return c.apply(o.result, o.kernel, args...)
}

func (c *call) apply(result valueType, k kernel, args ...*node) *node {
	return c.finish(&node{t: result, at: c.at, name: c.name, args: args, kernel: k}, args...)
}

func (c *call) refuse() *node {
	types := make([]string, len(c.args))
	for i, arg := range c.args {
		types[i] = arg.t.String()
	}
	return c.fail(c.at, "cannot apply %s to (%.200s): check the arguments, or convert one with CAST", c.name, strings.Join(types, ", "))
}

// typeList names the first few different types among nodes.
func typeList(nodes []*node) string {
	var names []string
	for _, n := range nodes {
		if name := n.t.String(); len(names) < 4 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

// constantText returns an argument that must be the same text for every row.
func (c *call) constantText(i int) string {
	arg := c.args[i]
	if arg.value == nil || !arg.t.isText() || arg.value.Null(0) {
		c.fail(arg.at, "argument %d of %s must be a constant string", i+1, c.name)
		return ""
	}
	return string(arg.value.Bytes(0))
}

// constantInt returns an argument that must be the same integer for every row.
func (c *call) constantInt(i int) int64 {
	arg := c.args[i]
	if arg.value == nil || !widens(arg.t, bigintType) || arg.value.Null(0) {
		c.fail(arg.at, "argument %d of %s must be a constant integer", i+1, c.name)
		return 0
	}
	return arg.value.Ints[0]
}

const longestSetting = 64 << 10

// setting returns a parser for an argument such as a pattern or a time zone,
// without its cost on every row. A constant is parsed, and refused, at once.
func setting[S any](c *call, i int, unlimited func(string) (S, error)) func(string) (S, error) {
	parse := func(text string) (parsed S, _ error) {
		if len(text) > longestSetting {
			return parsed, fmt.Errorf("it has over %d KiB", longestSetting>>10)
		}
		return unlimited(text)
	}
	if arg := c.args[i]; arg.value != nil && arg.t.isText() && !arg.value.Null(0) {
		parsed, err := parse(c.constantText(i))
		if err != nil {
			c.fail(arg.at, "cannot use %.80s in %s: %v", sql.QuoteString(c.constantText(i)), c.name, err)
		}
		return func(string) (S, error) { return parsed, err }
	}
	const mostKept = 1024
	var known sync.Map
	var count atomic.Int64
	return func(text string) (S, error) {
		if parsed, ok := known.Load(text); ok {
			return parsed.(S), nil
		}
		text = strings.Clone(text) // so as not to keep the whole column
		parsed, err := parse(text)
		if err == nil && count.Add(1) <= mostKept {
			known.Store(text, parsed)
		}
		return parsed, err
	}
}

// settingLast is the signature (value, setting), where parse turns the setting into the function to apply.
func settingLast[A, R scalar](c *call, parse func(string) (func(A) (R, error), error)) overload {
	return try2(configured(setting(c, 1, parse)))
}

// settingFirst is the signature (setting, value).
func settingFirst[A, R scalar](c *call, parse func(string) (func(A) (R, error), error)) overload {
	f := configured(setting(c, 0, parse))
	return try2(func(text string, a A) (R, error) { return f(a, text) })
}

func configured[A, R scalar](parse func(string) (func(A) (R, error), error)) func(A, string) (R, error) {
	return func(a A, text string) (result R, err error) {
		f, err := parse(text)
		if err != nil {
			return result, err
		}
		return f(a)
	}
}
