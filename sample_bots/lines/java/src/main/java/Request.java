import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;

/** All that the bot may know. proto/durak/v1/bot.proto explains each field. */
record Request(
    List<String> legalMoves,
    List<String> hand,
    List<TablePair> table,
    String trumpCard,
    int stockSize,
    int opponentHandSize,
    List<String> discards,
    List<String> opponentKnownCards,
    List<Event> events, // since your last move
    Clock clock,
    Series series,
    Rules rules,
    BigInteger seed, // as in new Random(request.seed().longValue())
    boolean attacking,
    boolean defenderTakes,
    int moveNumber,
    List<Seat> seats, // clockwise, your own first
    int idleBouts) {

  /** The defence is null while the attack is unbeaten. */
  record TablePair(String attack, String defence) {}

  /** The move is null if cards were drawn. */
  record Event(boolean byOpponent, String move, int drew, int seat) {}

  record Clock(long moveTimeUs, long bankUs) {}

  record Series(int gameNumber, int points, int opponentPoints, int pointsToWin) {}

  record Rules(
      String beats,
      String ending,
      int attackLimit,
      boolean pileOn,
      int players,
      boolean teams,
      boolean transfer) {}

  record Seat(
      int handSize,
      List<String> knownCards,
      boolean opened,
      boolean attacks,
      boolean defends,
      boolean isPartner,
      int wentOut) {}

  // A card is a rank and a suit, as in "9C".
  static final String RANKS = "6789TJQKA";
  static final String SUITS = "CDHS";

  static final Gson GSON =
      new GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create();

  static Request parse(String line) {
    return GSON.fromJson(line, Request.class);
  }

  /** The cards that may be in the stock or in another's hand, lowest first. */
  List<String> unseen() {
    List<String> cards = new ArrayList<>();
    for (String rank : RANKS.split("")) {
      for (String suit : SUITS.split("")) {
        cards.add(rank + suit);
      }
    }
    cards.remove(trumpCard);
    cards.removeAll(hand);
    cards.removeAll(discards);
    for (TablePair pair : table) {
      cards.remove(pair.attack());
      cards.remove(pair.defence());
    }
    for (Seat seat : seats) {
      cards.removeAll(seat.knownCards());
    }
    return cards;
  }
}
