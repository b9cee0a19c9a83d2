package fraud

import "time"

// Payment is a row of the source queue. Its sender may repeat it.
type Payment struct {
	ID    string    `yson:"id" json:"id"`
	Card  string    `yson:"card" json:"card"`
	Cents int64     `yson:"cents" json:"cents"`
	At    time.Time `yson:"at" json:"at"`
}

// Tallied is a payment with its card's last hour, which includes it. The scoring service gets it as JSON.
type Tallied struct {
	Payment
	HourCount int64 `yson:"hour_count" json:"hour_count"`
	HourCents int64 `yson:"hour_cents" json:"hour_cents"`
	// Late says that the payment came after the watermark had passed it, so it has no totals and is in none.
	Late bool `yson:"late" json:"late"`
}

// Score is the service's answer.
type Score struct {
	Risk int `json:"risk"`
}

// Decision has the verdict "approve", "review" or "decline".
type Decision struct {
	ID      string `yson:"id"`
	Verdict string `yson:"verdict"`
	Reason  string `yson:"reason"`
}
