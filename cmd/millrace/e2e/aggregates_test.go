package e2e

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// fold aggregates values, none of them null, to a value, a *big.Rat or an estimate.
type fold func(values []any) any

// estimate is a number that an answer may miss by some share of it.
type estimate struct{ value, share float64 }

const (
	floatShare    = 1e-9
	quantileShare = 0.01 + floatShare
	distinctShare = 0.05 // five standard errors
	exactDistinct = 100
)

func count(values []any) any { return int64(len(values)) }

// total is exact: the precision spans every value that events are given.
func total(values []any) *big.Rat {
	running, next, scale := new(big.Float).SetPrec(256), new(big.Float).SetPrec(64), int64(1)
	for _, value := range values {
		switch v := value.(type) {
		case int64:
			next.SetInt64(v)
		case cents:
			next.SetInt64(int64(v))
			scale = 100
		case float64:
			next.SetFloat64(v)
		}
		running.Add(running, next)
	}
	exact, _ := running.Rat(nil)
	return exact.Quo(exact, big.NewRat(scale, 1))
}

func toFloat(r *big.Rat) float64 {
	f, _ := r.Float64()
	return f
}

func sum(values []any) any {
	if len(values) == 0 {
		return nil
	}
	if _, inexact := values[0].(float64); inexact {
		return estimate{toFloat(total(values)), floatShare}
	}
	return total(values)
}

func average(values []any) any {
	if len(values) == 0 {
		return nil
	}
	return estimate{toFloat(total(values)) / float64(len(values)), floatShare}
}

func least(values []any) any {
	if len(values) == 0 {
		return nil
	}
	return slices.MinFunc(values, compareValues)
}

func greatest(values []any) any {
	if len(values) == 0 {
		return nil
	}
	return slices.MaxFunc(values, compareValues)
}

func distinct(values []any) any {
	seen := map[any]bool{}
	for _, v := range values {
		seen[v] = true
	}
	if len(seen) <= exactDistinct {
		return estimate{float64(len(seen)), 0}
	}
	return estimate{float64(len(seen)), distinctShare}
}

// quantile is quantile_disc: the first value with at least that fraction of all at or below it.
func quantile(numerator, denominator int) fold {
	return func(values []any) any {
		if len(values) == 0 {
			return nil
		}
		slices.SortFunc(values, compareValues)
		rank := (len(values)*numerator + denominator - 1) / denominator
		return estimate{toFloat(total(values[rank-1 : rank])), quantileShare}
	}
}

// compareValues orders two values of one type, neither of them null.
func compareValues(a, b any) int {
	switch a := a.(type) {
	case string:
		return strings.Compare(a, b.(string))
	case bool:
		return strings.Compare(strconv.FormatBool(a), strconv.FormatBool(b.(bool)))
	case int64:
		return cmp.Compare(a, b.(int64))
	case cents:
		return cmp.Compare(a, b.(cents))
	case float64:
		return cmp.Compare(a, b.(float64))
	}
	return a.(*big.Rat).Cmp(b.(*big.Rat))
}

// agrees reports whether a cell of a reply is what the oracle expects.
func agrees(got, want any) bool {
	number, isNumber := got.(json.Number)
	if !isNumber {
		return got == want
	}
	rounded, err := number.Float64()
	switch want := want.(type) {
	case int64:
		return number.String() == strconv.FormatInt(want, 10)
	case cents:
		return agrees(got, big.NewRat(int64(want), 100))
	case *big.Rat:
		exact, ok := new(big.Rat).SetString(number.String())
		return ok && exact.Cmp(want) == 0
	case float64:
		return err == nil && rounded == want
	case estimate:
		return err == nil && math.Abs(rounded-want.value) <= want.share*math.Abs(want.value)
	}
	return false
}
