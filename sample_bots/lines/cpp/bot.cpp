// A Durak bot that always plays its cheapest card.

#include <iostream>
#include <string>

#include "request.h"

// A move is "take", "stop", or a word and a card, as in "attack 9C".
int Cost(const std::string& move, char trump) {
  if (move.find(' ') == std::string::npos) {
    return 200;  // Take or stop: only when no card can be played.
  }
  int rank = static_cast<int>(kRanks.find(move[move.size() - 2]));
  return move.back() == trump ? 100 + rank : rank;
}

// The whole strategy. It must return one of the legal moves.
// request.h has the fields of a request, and Unseen(request).
std::string Choose(const Request& request) {
  char trump = request.trump_card[1];
  std::string best = request.legal_moves[0];
  for (const std::string& move : request.legal_moves) {
    if (Cost(move, trump) < Cost(best, trump)) {
      best = move;
    }
  }
  return best;
}

int main() {
  // Reading from std::cin flushes std::cout, so the referee sees each line in time.
  std::cout << "durak ready\n";
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << Choose(nlohmann::json::parse(line).get<Request>()) << '\n';
  }
}
