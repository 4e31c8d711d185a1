import com.google.gson.FieldNamingPolicy
import com.google.gson.Gson
import com.google.gson.GsonBuilder
import java.math.BigInteger

// A card is a rank and a suit, as in "9C".
const val RANKS = "6789TJQKA"
const val SUITS = "CDHS"

/** All that the bot may know. proto/durak/v1/bot.proto explains each field. */
data class Request(
    val legalMoves: List<String>,
    val hand: List<String>,
    val table: List<TablePair>,
    val trumpCard: String,
    val stockSize: Int,
    val opponentHandSize: Int,
    val discards: List<String>,
    val opponentKnownCards: List<String>,
    val events: List<Event>, // since your last move
    val clock: Clock,
    val series: Series,
    val rules: Rules,
    val seed: BigInteger, // as in Random(request.seed.toLong())
    val attacking: Boolean,
    val defenderTakes: Boolean,
    val moveNumber: Int,
    val seats: List<Seat>, // clockwise, your own first
    val idleBouts: Int,
) {
    /** The cards that may be in the stock or in another's hand, lowest first. */
    fun unseen(): List<String> {
        val deck = RANKS.flatMap { rank -> SUITS.map { suit -> "$rank$suit" } }
        val onTable = table.flatMap { listOfNotNull(it.attack, it.defence) }
        val seen = hand + trumpCard + discards + onTable + seats.flatMap { it.knownCards }
        return deck - seen.toSet()
    }
}

/** The defence is null while the attack is unbeaten. */
data class TablePair(val attack: String, val defence: String?)

/** The move is null if cards were drawn. */
data class Event(val byOpponent: Boolean, val move: String?, val drew: Int, val seat: Int)

data class Clock(val moveTimeUs: Long, val bankUs: Long)

data class Series(val gameNumber: Int, val points: Int, val opponentPoints: Int, val pointsToWin: Int)

data class Rules(
    val beats: String,
    val ending: String,
    val attackLimit: Int,
    val pileOn: Boolean,
    val players: Int,
    val teams: Boolean,
    val transfer: Boolean,
)

data class Seat(
    val handSize: Int,
    val knownCards: List<String>,
    val opened: Boolean,
    val attacks: Boolean,
    val defends: Boolean,
    val isPartner: Boolean,
    val wentOut: Int,
)

val gson: Gson = GsonBuilder().setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create()

fun parse(line: String): Request = gson.fromJson(line, Request::class.java)
