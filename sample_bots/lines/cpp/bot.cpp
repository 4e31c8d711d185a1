// A Durak bot that always plays its cheapest card.

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

// A move is "take", "stop", or a word and a card, as in "attack 9C".
int Cost(const std::string& move, char trump) {
  if (move.find(' ') == std::string::npos) {
    return 200;  // Take or stop: only when no card can be played.
  }
  int rank = static_cast<int>(std::string("6789TJQKA").find(move[move.size() - 2]));
  return move.back() == trump ? 100 + rank : rank;
}

// The whole strategy. It must return one of the legal moves.
std::string Choose(const std::vector<std::string>& moves, char trump) {
  std::string best = moves[0];
  for (const std::string& move : moves) {
    if (Cost(move, trump) < Cost(best, trump)) {
      best = move;
    }
  }
  return best;
}

// The texts of one field of the request: one for "trump_card", several for "hand".
std::vector<std::string> Field(const std::string& request, const std::string& name) {
  size_t start = request.find_first_of("[\"", request.find('"' + name + "\":") + name.size() + 3);
  size_t end = request.find(request[start] == '[' ? ']' : ',', start);
  std::istringstream value(request.substr(start, end - start));
  std::vector<std::string> texts;
  std::string skipped, text;
  while (std::getline(value, skipped, '"') && std::getline(value, text, '"')) {
    texts.push_back(text);
  }
  return texts;
}

int main() {
  // Reading from std::cin flushes std::cout, so the referee sees each line in time.
  std::cout << "durak ready\n";

  // Each line is one request: {"legal_moves":["attack 9C","stop"], ... "trump_card":"7H", ...}
  for (std::string request; std::getline(std::cin, request);) {
    char trump = Field(request, "trump_card")[0][1];
    std::cout << Choose(Field(request, "legal_moves"), trump) << '\n';
  }
}
