package main

// A card is a rank and a suit, as in "9C".
const (
	Ranks = "6789TJQKA"
	Suits = "CDHS"
)

// Request is all that the bot may know. proto/durak/v1/bot.proto explains each field.
type Request struct {
	LegalMoves         []string    `json:"legal_moves"`
	Hand               []string    `json:"hand"`
	Table              []TablePair `json:"table"`
	TrumpCard          string      `json:"trump_card"`
	StockSize          int         `json:"stock_size"`
	OpponentHandSize   int         `json:"opponent_hand_size"`
	Discards           []string    `json:"discards"`
	OpponentKnownCards []string    `json:"opponent_known_cards"`
	Events             []Event     `json:"events"` // since your last move
	Clock              Clock       `json:"clock"`
	Series             Series      `json:"series"`
	Rules              Rules       `json:"rules"`
	Seed               uint64      `json:"seed"`
	Attacking          bool        `json:"attacking"`
	DefenderTakes      bool        `json:"defender_takes"`
	MoveNumber         int         `json:"move_number"`
	Seats              []Seat      `json:"seats"` // clockwise, your own first
	IdleBouts          int         `json:"idle_bouts"`
}

type TablePair struct {
	Attack  string `json:"attack"`
	Defence string `json:"defence"` // empty while the attack is unbeaten
}

type Event struct {
	ByOpponent bool   `json:"by_opponent"`
	Move       string `json:"move"` // empty if cards were drawn
	Drew       int    `json:"drew"`
	Seat       int    `json:"seat"`
}

type Clock struct {
	MoveTimeUs int64 `json:"move_time_us"`
	BankUs     int64 `json:"bank_us"`
}

type Series struct {
	GameNumber     int `json:"game_number"`
	Points         int `json:"points"`
	OpponentPoints int `json:"opponent_points"`
	PointsToWin    int `json:"points_to_win"`
}

type Rules struct {
	Beats       string `json:"beats"`
	Ending      string `json:"ending"`
	AttackLimit int    `json:"attack_limit"`
	PileOn      bool   `json:"pile_on"`
	Players     int    `json:"players"`
	Teams       bool   `json:"teams"`
	Transfer    bool   `json:"transfer"`
}

type Seat struct {
	HandSize   int      `json:"hand_size"`
	KnownCards []string `json:"known_cards"`
	Opened     bool     `json:"opened"`
	Attacks    bool     `json:"attacks"`
	Defends    bool     `json:"defends"`
	IsPartner  bool     `json:"is_partner"`
	WentOut    int      `json:"went_out"`
}

// Unseen gives the cards that may be in the stock or in another's hand, lowest first.
func (request Request) Unseen() []string {
	seen := map[string]bool{request.TrumpCard: true}
	see := func(cards ...string) {
		for _, card := range cards {
			seen[card] = true
		}
	}
	see(request.Hand...)
	see(request.Discards...)
	for _, pair := range request.Table {
		see(pair.Attack, pair.Defence)
	}
	for _, seat := range request.Seats {
		see(seat.KnownCards...)
	}
	unseen := []string{}
	for _, rank := range Ranks {
		for _, suit := range Suits {
			if card := string(rank) + string(suit); !seen[card] {
				unseen = append(unseen, card)
			}
		}
	}
	return unseen
}
