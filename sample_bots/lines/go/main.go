// A Durak bot that always plays its cheapest card.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// A move is "take", "stop", or a word and a card, as in "attack 9C".
func cost(move string, trump byte) int {
	_, card, hasCard := strings.Cut(move, " ")
	if !hasCard {
		return 200 // Take or stop: only when no card can be played.
	}
	rank := strings.IndexByte(Ranks, card[0])
	if card[1] == trump {
		return 100 + rank
	}
	return rank
}

// choose is the whole strategy. It must return one of the legal moves.
// request.go has the fields of a request, and request.Unseen().
func choose(request Request) string {
	best, trump := request.LegalMoves[0], request.TrumpCard[1]
	for _, move := range request.LegalMoves {
		if cost(move, trump) < cost(best, trump) {
			best = move
		}
	}
	return best
}

func main() {
	fmt.Println("durak ready")
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var request Request
		if err := json.Unmarshal(lines.Bytes(), &request); err != nil {
			panic(err)
		}
		fmt.Println(choose(request))
	}
}
