// A Durak bot that always plays its cheapest card.

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <tuple>

#include "durak/v1/bot.grpc.pb.h"

namespace {

using durak::v1::Move;
using durak::v1::PlayRequest;
using durak::v1::PlayResponse;

// The whole strategy. It must return one of the legal moves.
Move Choose(const PlayRequest& request) {
  const auto cost = [&](const Move& move) {
    const auto& card = move.card();
    const bool is_trump = card.suit() == request.trump_card().suit();
    // Take and stop have no card, and come last.
    return std::tuple(!move.has_card(), is_trump, card.rank(), card.suit());
  };
  const auto& moves = request.legal_moves();
  return *std::min_element(moves.begin(), moves.end(),
                           [&](const Move& a, const Move& b) { return cost(a) < cost(b); });
}

class Bot final : public durak::v1::BotService::Service {
  grpc::Status Play(grpc::ServerContext* /*context*/, const PlayRequest* request,
                    PlayResponse* response) override {
    *response->mutable_move() = Choose(*request);
    return grpc::Status::OK;
  }
};

}  // namespace

int main() {
  const char* socket = std::getenv("DURAK_SOCKET");
  if (socket == nullptr) {
    std::cerr << "DURAK_SOCKET is not set. To try this bot, run: referee check .\n";
    return EXIT_FAILURE;
  }
  Bot bot;
  const auto server =
      grpc::ServerBuilder()
          .AddListeningPort(std::string("unix:") + socket, grpc::InsecureServerCredentials())
          .RegisterService(&bot)
          .BuildAndStart();
  if (!server) {
    return EXIT_FAILURE;  // gRPC has printed why.
  }
  server->Wait();
}
