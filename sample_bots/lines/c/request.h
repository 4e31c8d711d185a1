#pragma once

#include <stdbool.h>
#include <stdint.h>

// A card is a rank and a suit, as in "9C". Compare cards with strcmp.
static const char RANKS[] = "6789TJQKA";
static const char SUITS[] = "CDHS";

// Cards or moves: items[0] to items[count - 1].
typedef struct {
  int count;
  const char *items[80];
} Texts;

typedef struct {
  const char *attack;
  const char *defence;  // NULL while the attack is unbeaten
} TablePair;

typedef struct {
  bool by_opponent;
  const char *move;  // NULL if cards were drawn
  int drew;
  int seat;
} Event;

typedef struct {
  int64_t move_time_us;
  int64_t bank_us;
} Clock;

typedef struct {
  int game_number;
  int points;
  int opponent_points;
  int points_to_win;
} Series;

typedef struct {
  const char *beats;
  const char *ending;
  int attack_limit;
  bool pile_on;
  int players;
  bool teams;
  bool transfer;
} Rules;

typedef struct {
  int hand_size;
  Texts known_cards;
  bool opened;
  bool attacks;
  bool defends;
  bool is_partner;
  int went_out;
} Seat;

// All that the bot may know. proto/durak/v1/bot.proto explains each field.
typedef struct {
  Texts legal_moves;
  Texts hand;
  struct { int count; TablePair *items; } table;
  const char *trump_card;
  int stock_size;
  int opponent_hand_size;
  Texts discards;
  Texts opponent_known_cards;
  struct { int count; Event *items; } events;  // since your last move
  Clock clock;
  Series series;
  Rules rules;
  uint64_t seed;
  bool attacking;
  bool defender_takes;
  int move_number;
  struct { int count; Seat *items; } seats;  // clockwise, your own first
  int idle_bouts;
} Request;

// The next line of standard input, or NULL at its end. The next call overwrites it and its
// texts, so copy the characters of any card that you want to remember.
const Request *read_request(void);

// The cards that may be in the stock or in another's hand, lowest first.
Texts unseen(const Request *request);
