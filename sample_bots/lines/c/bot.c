// A Durak bot that always plays its cheapest card.

#include <stdio.h>
#include <string.h>

static const char RANKS[] = "6789TJQKA";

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
static const char *choose(const char *moves[], int count, char trump) {
  const char *best = moves[0];
  for (int i = 1; i < count; i++) {
    if (cost(moves[i], trump) < cost(best, trump)) {
      best = moves[i];
    }
  }
  return best;
}

int main(void) {
  static char line[1 << 20];
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);  // Or the referee would never see what we print.
  puts("durak ready");

  // Each line is one request: {"legal_moves":["attack 9C","stop"], ... "trump_card":"7H", ...}
  while (fgets(line, sizeof line, stdin)) {
    const char *trump_card = strchr(strchr(strstr(line, "\"trump_card\""), ':'), '"') + 1;

    const char *moves[100] = {0};
    int count = 0;
    *strchr(line, ']') = '\0';
    strtok(strchr(line, '['), "\"");
    for (char *move = strtok(NULL, "\""); move; move = strtok(NULL, "\"")) {
      moves[count++] = move;
      strtok(NULL, "\"");  // The comma.
    }
    puts(choose(moves, count, trump_card[1]));
  }
  return 0;
}
