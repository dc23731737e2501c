package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
)

// Hash returns 16 hex digits of the SHA-256 of a value's JSON.
func Hash[T any](value T) string {
	hash, _ := HashAndSize(value)
	return hash
}

// HashAndSize returns the Hash of a value, and the bytes of its JSON.
func HashAndSize[T any](value T) (hash string, size int) {
	data := JSON(value)
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8]), len(data)
}

// JSON is json.Marshal for what came from JSON, or a plain struct.
func JSON[T any](value T) []byte { return appendJSON(make([]byte, 0, 1024), value) }

// appendJSON gives the very bytes of json.Marshal, since hashes are stored. Every pass hashes each object
// that it wants, so what those are made of is written here, with no reflection.
func appendJSON(out []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		if isPlain(v) {
			return append(append(append(out, '"'), v...), '"')
		}
	case int64:
		return strconv.AppendInt(out, v, 10)
	case bool:
		return strconv.AppendBool(out, v)
	case []any:
		if len(v) > 0 {
			return appendList(out, v)
		}
	case map[string]any:
		if len(v) > 0 {
			return appendObject(out, v)
		}
	}
	data, _ := json.Marshal(value) // callers pass only what came from JSON, or plain structs
	return append(out, data...)
}

func appendList(out []byte, items []any) []byte {
	before := byte('[')
	for _, item := range items {
		out, before = appendJSON(append(out, before), item), ','
	}
	return append(out, ']')
}

func appendObject(out []byte, fields map[string]any) []byte {
	keys := make([]string, 0, 16)
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	before := byte('{')
	for _, key := range keys {
		if out = append(out, before); isPlain(key) {
			out = append(append(append(out, '"'), key...), '"')
		} else {
			out = appendJSON(out, key)
		}
		out, before = appendJSON(append(out, ':'), fields[key]), ','
	}
	return append(out, '}')
}

// isPlain reports whether json.Marshal would escape nothing in a string.
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return false
		}
	}
	return true
}
