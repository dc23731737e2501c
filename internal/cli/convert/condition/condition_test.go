package condition

import (
	"fmt"
	"strings"
	"testing"
)

func describe(b Bounds, err error) string {
	if err != nil {
		return err.Error()
	}
	text := "result" + b.Subject
	if b.Min != nil {
		text = fmt.Sprint(*b.Min, " <= ", text)
	}
	if b.Max != nil {
		text = fmt.Sprint(text, " <= ", *b.Max)
	}
	if b.PassesEmpty {
		text += ", or nothing"
	}
	if b.PassesNaN {
		text += ", or NaN"
	}
	if b.Inconclusive {
		text += ", with a gap"
	}
	return text
}

func TestParse(t *testing.T) {
	tooMuch := errForm.Error()
	for _, c := range []struct{ success, failure, want string }{
		{"result[0] >= 0.95", "", "0.95 <= result[0]"},
		{"result[0] > 0.95", "", "0.950000000001 <= result[0]"},
		{"result < 1", "", "result <= 0.999999999999"},
		{"result < 500", "", "result <= 499.999999999"},
		{"result > -10", "", "-9.99999999999 <= result"},
		{"result > 0", "", "1e-300 <= result"},
		{"5 >= asFloat(result.a.b)", "", "result.a.b <= 5"},
		{"result >= 1 and not (result > 2)", "", "1 <= result <= 2"},
		{"result[0] == 0", "", "0 <= result[0] <= 0"},
		{"result.ok", "", "1 <= result.ok"},
		{"result.broken == false", "", "result.broken <= 0"},
		{"isNaN(result[0]) || result[0] <= 3", "", "result[0] <= 3, or NaN"},
		{"len(result) == 0 or\n result[0] <= 3", "", "result[0] <= 3, or nothing"},
		{"len(result) > 0 && result[0] <= 3", "", "result[0] <= 3"},
		{"isNil(result) || result <= 3", "", "result <= 3, or nothing"},
		{"default(result, 0) <= 3", "", "result <= 3, or nothing"},
		{"default(result, 9) <= 3", "", "result <= 3"},
		{"all(result, {# <= 3})", "", "result[*] <= 3, or nothing"},
		{"", "any(result, # >= 3)", "result[*] <= 2.99999999999, or nothing, or NaN"},
		{"", "result[0] > 3", "result[0] <= 3, or NaN"}, // NaN is not above 3
		{"result <= 3", "result > 3", "result <= 3"},
		{"result <= 3", "result > 2", "result <= 2"},
		{"result <= 3", "result > 5", "result <= 3, with a gap"},
		{"", "", "it has no condition"},
		{"result != 3", "", "the values that pass are not one range"},
		{"result > 3 && result < 2", "", "its conditions give every number the same verdict"},
		{"len(result) > 0", "", "its conditions give every number the same verdict"},
		{"len(result) == 1 && result[0] > 1", "", tooMuch},
		{"any(result, # <= 3)", "", tooMuch},
		{"!all(result, # <= 3)", "", tooMuch},
		{"result[0] > 1 && result[1] > 1", "", tooMuch},
		{"result[0] / 2 > 1", "", tooMuch},
		{"result == 'a'", "", tooMuch},
		{"result >", "", tooMuch},
		{strings.Repeat("!", 2000) + "result", "", tooMuch},
	} {
		if got := describe(Parse(c.success, c.failure)); got != c.want {
			t.Errorf("success %q and failure %q give %q, want %q", c.success, c.failure, got, c.want)
		}
	}
}
