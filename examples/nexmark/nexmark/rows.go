package nexmark

// All times are milliseconds since 1970.

// Person has joined the site.
type Person struct {
	ID    int64  `yson:"id"`
	Name  string `yson:"name"`
	City  string `yson:"city"`
	State string `yson:"state"`
	Time  int64  `yson:"date_time"`
}

// Auction was opened by a person.
type Auction struct {
	ID       int64 `yson:"id"`
	Seller   int64 `yson:"seller"`
	Category int64 `yson:"category"`
	Expires  int64 `yson:"expires"`
	Time     int64 `yson:"date_time"`
}

// Bid is a person's offer in an auction. One that is sent again keeps its id.
type Bid struct {
	ID      int64 `yson:"id"`
	Auction int64 `yson:"auction"`
	Bidder  int64 `yson:"bidder"`
	Price   int64 `yson:"price"`
	Time    int64 `yson:"date_time"`
}

// Lot is what q9 needs of an auction.
type Lot struct {
	Auction int64 `yson:"auction"`
	Seller  int64 `yson:"seller"`
	Expires int64 `yson:"expires"`
	Time    int64 `yson:"date_time"`
}

// LocalItem is a row of q3.
type LocalItem struct {
	Name    string `yson:"name"`
	City    string `yson:"city"`
	State   string `yson:"state"`
	Auction int64  `yson:"auction"`
}

// HotItem is a row of q5.
type HotItem struct {
	End     int64 `yson:"window_end"`
	Auction int64 `yson:"auction"`
	Bids    int64 `yson:"bids"`
}

// HighBid is a row of q7.
type HighBid struct {
	End     int64 `yson:"window_end"`
	Auction int64 `yson:"auction"`
	Bidder  int64 `yson:"bidder"`
	Price   int64 `yson:"price"`
}

// NewSeller is a row of q8.
type NewSeller struct {
	End    int64  `yson:"window_end"`
	Person int64  `yson:"person"`
	Name   string `yson:"name"`
}

// Sale is a row of q9.
type Sale struct {
	Auction int64 `yson:"auction"`
	Seller  int64 `yson:"seller"`
	Bidder  int64 `yson:"bidder"`
	Price   int64 `yson:"price"`
}

// Session is a row of q11.
type Session struct {
	Bidder int64 `yson:"bidder"`
	Start  int64 `yson:"window_start"`
	End    int64 `yson:"window_end"`
	Bids   int64 `yson:"bids"`
}

// LargeBid is a row of q100.
type LargeBid struct {
	ID      int64 `yson:"id"`
	Auction int64 `yson:"auction"`
	Bidder  int64 `yson:"bidder"`
	Price   int64 `yson:"price"`
}

// activity is what a person did in a window.
type activity struct {
	Joined bool   `yson:"joined"`
	Name   string `yson:"name"`
	Sells  bool   `yson:"sells"`
}

// contest is an auction with its best bid so far.
type contest struct {
	Seller  int64  `yson:"seller"`
	Time    int64  `yson:"from"`
	Expires int64  `yson:"to"`
	Best    leader `yson:"best"`
}

type leader struct {
	ID     int64 `yson:"id"`
	Bidder int64 `yson:"bidder"`
	Price  int64 `yson:"price"`
	Time   int64 `yson:"at"`
}
