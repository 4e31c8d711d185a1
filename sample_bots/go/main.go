// A Durak bot that always plays its cheapest card.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"slices"

	"google.golang.org/grpc"

	pb "bot/gen/durak/v1"
)

// choose is the whole strategy. It must return one of the legal moves.
func choose(request *pb.PlayRequest) *pb.Move {
	cost := func(move *pb.Move) int {
		switch card := move.Card; {
		case card == nil: // Take or stop: only when no card can be played.
			return 200
		case card.Suit == request.TrumpCard.Suit:
			return 100 + int(card.Rank)
		default:
			return int(card.Rank)
		}
	}
	// Of equal ranks the first wins, which is the lowest suit.
	return slices.MinFunc(request.LegalMoves, func(a, b *pb.Move) int { return cost(a) - cost(b) })
}

type bot struct {
	pb.UnimplementedBotServiceServer
}

func (bot) Play(_ context.Context, request *pb.PlayRequest) (*pb.PlayResponse, error) {
	return &pb.PlayResponse{Move: choose(request)}, nil
}

func main() {
	socket := os.Getenv("DURAK_SOCKET")
	if socket == "" {
		log.Fatal("DURAK_SOCKET is not set. To try this bot, run: referee check .")
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	pb.RegisterBotServiceServer(server, bot{})
	log.Fatal(server.Serve(listener))
}
