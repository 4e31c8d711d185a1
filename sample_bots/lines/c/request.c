// Reads a request's JSON. You need not change this file.

#define _POSIX_C_SOURCE 200809L  // NOLINT: asks for getline

#include "request.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *at;  // how far the line has been read

static void require(bool holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "Cannot read the request: expected %s at \"%.20s\".\n", what, at);
    exit(1);
  }
}

// Passes over blanks, and then over `word` if it is next.
static bool accept(const char *word) {
  while (isspace((unsigned char)*at)) at++;
  char *end = at;
  while (*word && *word == *end) word++, end++;
  if (*word) return false;
  at = end;
  return true;
}

static void expect(const char *word) { require(accept(word), word); }

// The text stays in the line. No card, move or choice has an escape, so none is decoded.
static const char *text(void) {
  if (accept("null")) return NULL;
  expect("\"");
  const char *start = at;
  while (*at != '"') {
    if (*at == '\\') at++;
    require(*at != '\0', "the end of a text");
    at++;
  }
  *at++ = '\0';
  return start;
}

static uint64_t number(void) {
  char *start = at;
  uint64_t value = strtoull(start, &at, 10);
  require(at != start, "a number");
  return value;
}

static bool flag(void) {
  if (accept("true")) return true;
  expect("false");
  return false;
}

// Passes over a value of any kind, since a later referee may add fields.
static void skip(void) {
  for (int depth = 0; depth > 0 || (*at != ',' && *at != '}');) {
    require(*at != '\0', "the end of a value");
    if (*at == '"') {
      text();
    } else {
      depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
      at++;
    }
  }
}

// Whether the list or object that `end` closes has another member.
static bool more(const char *end) { return accept(",") || !accept(end); }

// The name of an object's next field, or NULL after the last.
static const char *field(void) {
  if (!more("}")) return NULL;
  const char *name = text();
  require(name != NULL, "a field's name");
  expect(":");
  return name;
}

static void *with_room_for(int count, void *items, size_t size) {
  items = realloc(items, count * size);  // NOLINT: the bot ends if this fails
  require(items != NULL, "enough memory");
  return items;
}

#define EACH_FIELD expect("{"); for (const char *name; (name = field());)
#define IS(known) (strcmp(name, known) == 0)
#define READ_LIST(list, read_item)                                                       \
  for (expect("["); more("]"); (list).count++) {                                         \
    (list).items = with_room_for((list).count + 1, (list).items, sizeof *(list).items);  \
    (list).items[(list).count] = read_item();                                            \
  }

static void read_texts(Texts *texts) {
  for (expect("["); more("]"); texts->count++) {
    require(texts->count < (int)(sizeof texts->items / sizeof texts->items[0]), "a shorter list");
    texts->items[texts->count] = text();
  }
}

static TablePair read_pair(void) {
  TablePair pair = {0};
  EACH_FIELD {
    if (IS("attack")) pair.attack = text();
    else if (IS("defence")) pair.defence = text();
    else skip();
  }
  return pair;
}

static Event read_event(void) {
  Event event = {0};
  EACH_FIELD {
    if (IS("by_opponent")) event.by_opponent = flag();
    else if (IS("move")) event.move = text();
    else if (IS("drew")) event.drew = (int)number();
    else if (IS("seat")) event.seat = (int)number();
    else skip();
  }
  return event;
}

static Clock read_clock(void) {
  Clock clock = {0};
  EACH_FIELD {
    if (IS("move_time_us")) clock.move_time_us = (int64_t)number();
    else if (IS("bank_us")) clock.bank_us = (int64_t)number();
    else skip();
  }
  return clock;
}

static Series read_series(void) {
  Series series = {0};
  EACH_FIELD {
    if (IS("game_number")) series.game_number = (int)number();
    else if (IS("points")) series.points = (int)number();
    else if (IS("opponent_points")) series.opponent_points = (int)number();
    else if (IS("points_to_win")) series.points_to_win = (int)number();
    else skip();
  }
  return series;
}

static Rules read_rules(void) {
  Rules rules = {0};
  EACH_FIELD {
    if (IS("beats")) rules.beats = text();
    else if (IS("ending")) rules.ending = text();
    else if (IS("attack_limit")) rules.attack_limit = (int)number();
    else if (IS("pile_on")) rules.pile_on = flag();
    else if (IS("players")) rules.players = (int)number();
    else if (IS("teams")) rules.teams = flag();
    else if (IS("transfer")) rules.transfer = flag();
    else skip();
  }
  return rules;
}

static Seat read_seat(void) {
  Seat seat = {0};
  EACH_FIELD {
    if (IS("hand_size")) seat.hand_size = (int)number();
    else if (IS("known_cards")) read_texts(&seat.known_cards);
    else if (IS("opened")) seat.opened = flag();
    else if (IS("attacks")) seat.attacks = flag();
    else if (IS("defends")) seat.defends = flag();
    else if (IS("is_partner")) seat.is_partner = flag();
    else if (IS("went_out")) seat.went_out = (int)number();
    else skip();
  }
  return seat;
}

const Request *read_request(void) {
  static char *line;
  static size_t room;
  static Request request;
  if (getline(&line, &room, stdin) < 0) return NULL;
  at = line;
  free(request.table.items);
  free(request.events.items);
  free(request.seats.items);
  request = (Request){0};
  EACH_FIELD {
    if (IS("legal_moves")) read_texts(&request.legal_moves);
    else if (IS("hand")) read_texts(&request.hand);
    else if (IS("table")) READ_LIST(request.table, read_pair)
    else if (IS("trump_card")) request.trump_card = text();
    else if (IS("stock_size")) request.stock_size = (int)number();
    else if (IS("opponent_hand_size")) request.opponent_hand_size = (int)number();
    else if (IS("discards")) read_texts(&request.discards);
    else if (IS("opponent_known_cards")) read_texts(&request.opponent_known_cards);
    else if (IS("events")) READ_LIST(request.events, read_event)
    else if (IS("clock")) request.clock = read_clock();
    else if (IS("series")) request.series = read_series();
    else if (IS("rules")) request.rules = read_rules();
    else if (IS("seed")) request.seed = number();
    else if (IS("attacking")) request.attacking = flag();
    else if (IS("defender_takes")) request.defender_takes = flag();
    else if (IS("move_number")) request.move_number = (int)number();
    else if (IS("seats")) READ_LIST(request.seats, read_seat)
    else if (IS("idle_bouts")) request.idle_bouts = (int)number();
    else skip();
  }
  require(request.legal_moves.count > 0 && request.trump_card, "legal_moves and trump_card");
  return &request;
}

static bool same(const char *card, const char *other) { return other && strcmp(card, other) == 0; }

static bool among(const char *card, const Texts *cards) {
  for (int i = 0; i < cards->count; i++) {
    if (same(card, cards->items[i])) return true;
  }
  return false;
}

static bool was_seen(const char *card, const Request *request) {
  for (int i = 0; i < request->table.count; i++) {
    TablePair pair = request->table.items[i];
    if (same(card, pair.attack) || same(card, pair.defence)) return true;
  }
  for (int i = 0; i < request->seats.count; i++) {
    if (among(card, &request->seats.items[i].known_cards)) return true;
  }
  return same(card, request->trump_card) || among(card, &request->hand) || among(card, &request->discards);
}

Texts unseen(const Request *request) {
  static char deck[36][3];
  Texts cards = {0};
  for (int i = 0; i < 36; i++) {
    deck[i][0] = RANKS[i / 4];
    deck[i][1] = SUITS[i % 4];
    if (!was_seen(deck[i], request)) cards.items[cards.count++] = deck[i];
  }
  return cards;
}
