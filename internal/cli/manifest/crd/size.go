package crd

import "fmt"

// The server's validation takes time with the square of an object's faults, and repeats a key in each fault below it.
const (
	maxValues   = 5_000
	maxKeyBytes = 1024
)

// CheckSize refuses an object that is too large for Admit.
func CheckSize(object map[string]any) error {
	switch values, longestKey := measure(object); {
	case values > maxValues:
		return fmt.Errorf("this object is over the limit of %d values for Haldane's kinds: shorten its lists", maxValues)
	case longestKey > maxKeyBytes:
		return fmt.Errorf("a key in this object is over the limit of %d bytes: shorten it", maxKeyBytes)
	default:
		return nil
	}
}

func measure(value any) (values, longestKey int) {
	add := func(key string, inner any) {
		below, longest := measure(inner)
		values, longestKey = values+1+below, max(longestKey, longest, len(key))
	}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			add(key, inner)
		}
	case []any:
		for _, inner := range value {
			add("", inner)
		}
	}
	return values, longestKey
}
