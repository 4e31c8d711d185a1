// Shuffles decks before each move, as a bot that samples would, and notes where that led.
// With BY_THE_CLOCK it goes on for a random while, which is now and then too long.

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static uint64_t state = 1;
static unsigned char deck[36];

static void shuffle(int times) {
  while (times--) {
    for (uint32_t i = 0; i < sizeof deck; i++) {
      state = state * 6364136223846793005u + deck[i] + 1;
      uint32_t other = (uint32_t)(state >> 33) % (i + 1);
      deck[i] = deck[other];
      deck[other] = i;
    }
  }
}

#ifdef BY_THE_CLOCK
static int64_t now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void think(void) {
  uint32_t chance;
  getentropy(&chance, sizeof chance);
  int64_t until = now_us() + chance % 1100;
  while (now_us() < until) shuffle(100);
}
#else
static void think(void) { shuffle(20000); }
#endif

int main(void) {
  static char line[1 << 16];
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  puts("durak ready");
  while (fgets(line, sizeof line, stdin)) {
    think();
    char *first = strchr(strchr(line, '['), '"') + 1;
    *strchr(first, '"') = '\0';
    printf("%s # %llx\n", first, (unsigned long long)state);
  }
}
