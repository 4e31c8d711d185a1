// A Durak bot that always plays its cheapest card.

/** A move is "take", "stop", or a word and a card, as in "attack 9C". */
fun cost(move: String, trump: Char): Int {
    if (' ' !in move) return 200 // Take or stop: only when no card can be played.
    val card = move.substringAfter(' ')
    return RANKS.indexOf(card[0]) + if (card[1] == trump) 100 else 0
}

/**
 * The whole strategy. It must return one of the legal moves.
 * Request.kt has the fields of a request, and request.unseen().
 */
fun choose(request: Request): String {
    val trump = request.trumpCard[1]
    return request.legalMoves.minBy { cost(it, trump) }
}

fun main() {
    parse("{}") // Loads the JSON library before the clock runs.
    println("durak ready")
    for (line in System.`in`.bufferedReader().lineSequence()) {
        println(choose(parse(line)))
    }
}
