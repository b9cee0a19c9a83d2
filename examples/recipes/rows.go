// Package recipes has the computations of docs/recipes.md. Each solves one usual problem with operators.
package recipes

import "time"

// Payment is a row of "payments".
type Payment struct {
	ID    string    `yson:"id"`
	Card  string    `yson:"card"`
	Shop  string    `yson:"shop"`
	Cents int64     `yson:"cents"`
	At    time.Time `yson:"at"`
}

// Event is something that an order, a device or a user did.
type Event struct {
	ID string    `yson:"id"`
	At time.Time `yson:"at"`
}

// Total is what a card, a shop or a user came to by some time.
type Total struct {
	ID  string    `yson:"id"`
	End time.Time `yson:"end"`
	Sum int64     `yson:"sum"`
}

// Delay is how long an order waited for its payment.
type Delay struct {
	ID      string  `yson:"id"`
	Seconds float64 `yson:"seconds"`
}
