import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;

/** A Durak bot that always plays its cheapest card. */
public class Bot {
  /** A move is "take", "stop", or a word and a card, as in "attack 9C". */
  static int cost(String move, char trump) {
    if (!move.contains(" ")) {
      return 200; // Take or stop: only when no card can be played.
    }
    String card = move.split(" ")[1];
    int rank = "6789TJQKA".indexOf(card.charAt(0));
    return card.charAt(1) == trump ? 100 + rank : rank;
  }

  /** The whole strategy. It must return one of the legal moves. */
  static String choose(List<String> moves, char trump) {
    String best = moves.get(0);
    for (String move : moves) {
      if (cost(move, trump) < cost(best, trump)) {
        best = move;
      }
    }
    return best;
  }

  /** The texts of one field of the request: one for "trump_card", several for "hand". */
  static List<String> field(String request, String name) {
    String rest = request.split("\"" + name + "\":", 2)[1].trim();
    String[] pieces = rest.substring(0, rest.indexOf(rest.startsWith("[") ? ']' : ',')).split("\"");
    List<String> texts = new ArrayList<>();
    for (int i = 1; i < pieces.length; i += 2) {
      texts.add(pieces[i]);
    }
    return texts;
  }

  /** Each line is one request: {"legal_moves":["attack 9C","stop"], ... "trump_card":"7H", ...}. */
  public static void main(String[] args) {
    System.out.println("durak ready");
    Scanner input = new Scanner(System.in);
    while (input.hasNextLine()) {
      String request = input.nextLine();
      char trump = field(request, "trump_card").get(0).charAt(1);
      System.out.println(choose(field(request, "legal_moves"), trump));
    }
  }
}
