import java.util.Scanner;

/** A Durak bot that always plays its cheapest card. */
public class Bot {
  /** A move is "take", "stop", or a word and a card, as in "attack 9C". */
  static int cost(String move, char trump) {
    if (!move.contains(" ")) {
      return 200; // Take or stop: only when no card can be played.
    }
    String card = move.split(" ")[1];
    int rank = Request.RANKS.indexOf(card.charAt(0));
    return card.charAt(1) == trump ? 100 + rank : rank;
  }

  /**
   * The whole strategy. It must return one of the legal moves.
   * Request.java has the fields of a request, and request.unseen().
   */
  static String choose(Request request) {
    char trump = request.trumpCard().charAt(1);
    String best = request.legalMoves().get(0);
    for (String move : request.legalMoves()) {
      if (cost(move, trump) < cost(best, trump)) {
        best = move;
      }
    }
    return best;
  }

  public static void main(String[] args) {
    Scanner input = new Scanner(System.in);
    Request.parse("{}"); // Loads the JSON library before the clock runs.
    System.out.println("durak ready");
    while (input.hasNextLine()) {
      System.out.println(choose(Request.parse(input.nextLine())));
    }
  }
}
