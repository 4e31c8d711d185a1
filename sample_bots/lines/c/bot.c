// A Durak bot that always plays its cheapest card.

#include <stdio.h>
#include <string.h>

#include "request.h"

// A move is "take", "stop", or a word and a card, as in "attack 9C".
static int cost(const char *move, char trump) {
  const char *space = strchr(move, ' ');
  if (space == NULL) {
    return 200;  // Take or stop: only when no card can be played.
  }
  int rank = (int)(strchr(RANKS, space[1]) - RANKS);
  return space[2] == trump ? 100 + rank : rank;
}

// The whole strategy. It must return one of the legal moves.
// request.h has the fields of a request, and unseen(request).
static const char *choose(const Request *request) {
  char trump = request->trump_card[1];
  const char *best = request->legal_moves.items[0];
  for (int i = 1; i < request->legal_moves.count; i++) {
    const char *move = request->legal_moves.items[i];
    if (cost(move, trump) < cost(best, trump)) {
      best = move;
    }
  }
  return best;
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);  // Or the referee would never see what we print.
  puts("durak ready");
  for (const Request *request; (request = read_request());) {
    puts(choose(request));
  }
  return 0;
}
