package notify

import "time"

// Google Chat gets a card of at most 32 KB in cardsV2, as cards is deprecated. Text in a card
// is HTML. Mentions belong to a message's text field, which is not sent.
//
// https://developers.google.com/chat/format-messages
// https://github.com/googleapis/googleapis: google/chat/v1/message.proto
type gchatMessage struct {
	FallbackText string           `json:"fallbackText"`
	Cards        []gchatNamedCard `json:"cardsV2"`
}

type gchatNamedCard struct {
	ID   string    `json:"cardId"`
	Card gchatCard `json:"card"`
}

type gchatCard struct {
	Sections []gchatSection `json:"sections"`
}

type gchatSection struct {
	Widgets []gchatWidget `json:"widgets"`
}

type gchatWidget struct {
	Paragraph gchatParagraph `json:"textParagraph"`
}

type gchatParagraph struct {
	Text string `json:"text"`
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
	f := escapeMessage(m, gchatHTML)
	widgets := []gchatWidget{
		{gchatParagraph{`<font color="` + hexColor(m.Severity) + `"><b>` + f.title + "</b></font><br>" + f.text}},
	}
	for _, field := range f.fields {
		widgets = append(widgets, gchatWidget{gchatParagraph{"<b>" + field.Name + ":</b> " + field.Value}})
	}
	return gchatMessage{
		FallbackText: summary(m, gchatSummary),
		Cards:        []gchatNamedCard{{ID: "alert", Card: gchatCard{Sections: []gchatSection{{Widgets: widgets}}}}},
	}
}
