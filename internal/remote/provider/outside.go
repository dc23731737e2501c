package provider

import "strings"

// NeedsController reports whether the message of a failed query says that no other program can make it.
func NeedsController(message string) bool { return strings.Contains(message, errNoIdentity.Error()) }
