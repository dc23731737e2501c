package query

// dialect is as much of a language as it takes to find its matchers.
type dialect struct {
	// infix holds the operators of `label op value` and `label op (values)`.
	infix map[string]operator
	// calls holds the functions of `op(label, values)`.
	calls map[string]operator
	// wrappers holds the functions of `label = wrapper(value)`.
	wrappers map[string]syntax
	// tagStrings is for matchers that are inside a string, as in 'app=web'.
	tagStrings bool

	comments    []string
	wordSymbols string // part of a word, besides letters, digits and _.-
	record      string // what comes before a label to make it a field of the row
	braces      bool   // matchers count only in braces, and each pair is a selector
	splitAtOr   bool   // "or" begins another selector
	bareValues  bool   // a value needs no quotes
	apm         bool   // see selector.apm
}

type operator struct {
	syntax  syntax
	negated bool
}

var (
	equals  = operator{exact, false}
	differs = operator{exact, true}
	globs   = operator{glob, false}

	promOperators     = map[string]operator{"=": equals, "!=": differs, "=~": {pattern, false}, "!~": {pattern, true}}
	graphiteOperators = map[string]operator{"=": equals, "!=": differs, "=~": {pattern, false}, "!=~": {pattern, true}}
	whereOperators    = map[string]operator{
		"=": equals, "!=": differs, "<>": differs, "in": equals, "like": {like, false}, "rlike": {pattern, false},
	}
)

var (
	// logQL also serves the relatives of PromQL that Prometheus's parser rejects.
	logQL = dialect{infix: promOperators, comments: []string{"#"}, wordSymbols: ":", braces: true, splitAtOr: true}

	datadog = dialect{
		infix:       map[string]operator{":": globs, "in": globs},
		wordSymbols: "/*@", braces: true, bareValues: true, apm: true,
	}
	nrql = dialect{infix: whereOperators, comments: []string{"--", "//", "/*"}, apm: true}

	metricsInsights = dialect{infix: whereOperators}

	flux = dialect{
		infix:    map[string]operator{"==": equals, "!=": differs},
		comments: []string{"//"}, record: "r.",
	}
	// kusto has no "=", which assigns. Its "=~" is equality that ignores case.
	kusto = dialect{
		infix: map[string]operator{
			"==": equals, "!=": differs, "=~": equals, "!~": differs, "in": equals, "startswith": {startsWith, false},
		},
		comments: []string{"//"},
	}
	azureFilter = dialect{infix: map[string]operator{"eq": equals, "ne": differs}, wordSymbols: "/"}

	cloudMonitoring = dialect{
		infix:    map[string]operator{"=": equals, "!=": differs},
		wrappers: map[string]syntax{"starts_with": startsWith, "one_of": exact, "monitoring.regex.full_match": pattern},
	}
	dynatraceSelector = dialect{
		calls:      map[string]operator{"eq": equals, "ne": differs, "prefix": {startsWith, false}},
		bareValues: true, apm: true,
	}
	dql = dialect{
		infix:    map[string]operator{"==": equals, "!=": differs},
		calls:    map[string]operator{"in": equals, "startswith": {startsWith, false}, "matchesvalue": globs},
		comments: []string{"//", "/*"}, apm: true,
	}
	signalFlow = dialect{calls: map[string]operator{"filter": globs}, comments: []string{"#"}, apm: true}

	graphite = dialect{tagStrings: true}

	labelSelector = dialect{
		infix:       map[string]operator{"=": equals, "==": equals, "!=": differs, "in": equals, "notin": differs},
		wordSymbols: "/", bareValues: true,
	}
)
