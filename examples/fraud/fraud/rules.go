package fraud

import "errors"

// Rules are read from rules.json, and again whenever that changes.
type Rules struct {
	BlockedCards map[string]bool `json:"blocked_cards"`
	MaxHourCents int64           `json:"max_hour_cents"`
	MaxRisk      int             `json:"max_risk"`
}

// Validate keeps a file that lacks a limit from taking the place of the last good one.
func (r Rules) Validate() error {
	if r.MaxHourCents <= 0 || r.MaxRisk <= 0 {
		return errors.New("max_hour_cents and max_risk must be positive")
	}
	return nil
}

func (r Rules) judge(payment Tallied, score Score) (verdict, reason string) {
	switch {
	case r.BlockedCards[payment.Card]:
		return "decline", "blocked card"
	case payment.Late:
		return "review", "late"
	case payment.HourCents > r.MaxHourCents:
		return "decline", "hourly limit"
	case score.Risk > r.MaxRisk:
		return "review", "risk"
	}
	return "approve", ""
}
