#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>  // Debian's nlohmann-json3-dev, or Homebrew's nlohmann-json
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// A card is a rank and a suit, as in "9C".
constexpr std::string_view kRanks = "6789TJQKA";
constexpr std::string_view kSuits = "CDHS";

struct TablePair {
  std::string attack;
  std::optional<std::string> defence;  // none while the attack is unbeaten
};

struct Event {
  bool by_opponent;
  std::optional<std::string> move;  // none if cards were drawn
  int drew;
  int seat;
};

struct Clock {
  std::int64_t move_time_us;
  std::int64_t bank_us;
};

struct Series {
  int game_number;
  int points;
  int opponent_points;
  int points_to_win;
};

struct Rules {
  std::string beats;
  std::string ending;
  int attack_limit;
  bool pile_on;
  int players;
  bool teams;
  bool transfer;
};

struct Seat {
  int hand_size;
  std::vector<std::string> known_cards;
  bool opened;
  bool attacks;
  bool defends;
  bool is_partner;
  int went_out;
};

// All that the bot may know. proto/durak/v1/bot.proto explains each field.
struct Request {
  std::vector<std::string> legal_moves;
  std::vector<std::string> hand;
  std::vector<TablePair> table;
  std::string trump_card;
  int stock_size;
  int opponent_hand_size;
  std::vector<std::string> discards;
  std::vector<std::string> opponent_known_cards;
  std::vector<Event> events;  // since your last move
  Clock clock;
  Series series;
  Rules rules;
  std::uint64_t seed;
  bool attacking;
  bool defender_takes;
  int move_number;
  std::vector<Seat> seats;  // clockwise, your own first
  int idle_bouts;
};

// The cards that may be in the stock or in another's hand, lowest first.
inline std::vector<std::string> Unseen(const Request& request) {
  std::set<std::string> seen = {request.trump_card};
  seen.insert(request.hand.begin(), request.hand.end());
  seen.insert(request.discards.begin(), request.discards.end());
  for (const TablePair& pair : request.table) {
    seen.insert({pair.attack, pair.defence.value_or("")});
  }
  for (const Seat& seat : request.seats) {
    seen.insert(seat.known_cards.begin(), seat.known_cards.end());
  }
  std::vector<std::string> unseen;
  for (char rank : kRanks) {
    for (char suit : kSuits) {
      if (std::string card = {rank, suit}; seen.count(card) == 0) {
        unseen.push_back(card);
      }
    }
  }
  return unseen;
}

// The rest tells the library how to read these types, and to print them: std::cerr << nlohmann::json(request).
template <>
struct nlohmann::adl_serializer<std::optional<std::string>> {
  static void from_json(const json& value, std::optional<std::string>& text) {
    text = value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
  }
  static void to_json(json& value, const std::optional<std::string>& text) {
    value = text ? json(*text) : json();
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TablePair, attack, defence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, by_opponent, move, drew, seat)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Clock, move_time_us, bank_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Series, game_number, points, opponent_points, points_to_win)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rules, beats, ending, attack_limit, pile_on, players, teams, transfer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Seat, hand_size, known_cards, opened, attacks, defends, is_partner, went_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, legal_moves, hand, table, trump_card, stock_size, opponent_hand_size,
                                   discards, opponent_known_cards, events, clock, series, rules, seed, attacking,
                                   defender_takes, move_number, seats, idle_bouts)
