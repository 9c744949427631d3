// Clicks finds each minute's most visited section of a site. It looks each click's page up in the table "pages", and
// sets the clicks of robots aside in the output "bots".
package main

import (
	"strings"
	"time"

	"github.com/weirstream/weir/sdk"
)

// Click is one request for a page.
type Click struct {
	At     time.Time
	PageID int64
	Agent  string
}

// Page is a row of the lookup table.
type Page struct {
	ID      int64
	Section string
}

// Visits is how often a section was visited.
type Visits struct {
	Section string
	Visits  int64
}

func isBot(c Click) bool { return strings.Contains(strings.ToLower(c.Agent), "bot") }

func section(c sdk.Joined[Click, Page]) string {
	if !c.Match.Valid {
		return "unknown"
	}
	return c.Match.Value.Section
}

func busier(a, b Visits) Visits {
	if b.Visits > a.Visits || b.Visits == a.Visits && b.Section < a.Section {
		return b
	}
	return a
}

func init() {
	clicks := sdk.EventTime(sdk.Input[Click](), func(c Click) time.Time { return c.At }, 10*time.Second)
	sdk.NamedOutput("bots", sdk.Filter(clicks, isBot))

	people := sdk.Filter(clicks, func(c Click) bool { return !isBot(c) })
	placed := sdk.Lookup(people, sdk.NewTable[Page]("pages", "id"), func(c Click) int64 { return c.PageID })
	minute := sdk.Tumble(time.Minute)
	visits := sdk.Count(sdk.KeyBy(placed, section).Window(minute),
		func(section string, _ sdk.Window, n int64) Visits { return Visits{section, n} }).Named("visits")

	// A window's results have its last moment as their time, so they meet again in the same window.
	together := sdk.KeyBy(visits, func(Visits) struct{} { return struct{}{} })
	sdk.Output(together.Window(minute).Reduce(busier).Named("busiest"))
}

func main() {}
