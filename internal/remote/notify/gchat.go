package notify

import "time"

// Google Chat gets a card of at most 32 KB in cardsV2, as cards is deprecated. Text in a card
// is HTML. Mentions belong to a message's text field, which is not sent.
//
// https://developers.google.com/chat/format-messages
// https://github.com/googleapis/googleapis: google/chat/v1/message.proto
type gchatMessage struct {
	FallbackText string      `json:"fallbackText"`
	Cards        []gchatCard `json:"cardsV2"`
}

type gchatCard struct {
	ID   string `json:"cardId"`
	Card any    `json:"card"`
}

// A space takes 60 writes a minute, from all its webhooks together.
//
// https://developers.google.com/workspace/chat/limits
var gchatLimits = []rateLimit{{1, time.Second}}

var (
	gchatHTML    = escaping{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\n': "<br>"}
	gchatSummary = escaping{'<': "<" + zeroWidthSpace}
)

func gchatBody(_ Destination, m Message) any {
	type object = map[string]any
	paragraph := func(html string) object { return object{"textParagraph": object{"text": html}} }

	f := escapeMessage(m, gchatHTML)
	title := `<font color="` + hexColor(m.Severity) + `"><b>` + f.title + "</b></font>"
	widgets := []object{paragraph(title + "<br>" + f.text)}
	for _, field := range f.fields {
		widgets = append(widgets, paragraph("<b>"+field.Name+":</b> "+field.Value))
	}
	card := gchatCard{ID: "alert", Card: object{"sections": []object{{"widgets": widgets}}}}
	return gchatMessage{FallbackText: summary(m, gchatSummary), Cards: []gchatCard{card}}
}
