using System.Text.Json;

// All that the bot may know. proto/durak/v1/bot.proto explains each field.
record Request(
    List<string> LegalMoves,
    List<string> Hand,
    List<TablePair> Table,
    string TrumpCard,
    int StockSize,
    int OpponentHandSize,
    List<string> Discards,
    List<string> OpponentKnownCards,
    List<Event> Events, // since your last move
    Clock Clock,
    Series Series,
    Rules Rules,
    ulong Seed, // as in new Random((int)request.Seed)
    bool Attacking,
    bool DefenderTakes,
    int MoveNumber,
    List<Seat> Seats, // clockwise, your own first
    int IdleBouts)
{
    // A card is a rank and a suit, as in "9C".
    public const string Ranks = "6789TJQKA";
    public const string Suits = "CDHS";

    public static readonly JsonSerializerOptions Json = new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };

    public static Request Parse(string line) => JsonSerializer.Deserialize<Request>(line, Json)!;

    // The cards that may be in the stock or in another's hand, lowest first.
    public List<string> Unseen()
    {
        HashSet<string?> seen = [TrumpCard, .. Hand, .. Discards];
        seen.UnionWith(Table.SelectMany(pair => new[] { pair.Attack, pair.Defence }));
        seen.UnionWith(Seats.SelectMany(seat => seat.KnownCards));
        var deck = Ranks.SelectMany(rank => Suits.Select(suit => $"{rank}{suit}"));
        return deck.Where(card => !seen.Contains(card)).ToList();
    }
}

// The defence is null while the attack is unbeaten.
record TablePair(string Attack, string? Defence);

// The move is null if cards were drawn.
record Event(bool ByOpponent, string? Move, int Drew, int Seat);

record Clock(long MoveTimeUs, long BankUs);

record Series(int GameNumber, int Points, int OpponentPoints, int PointsToWin);

record Rules(string Beats, string Ending, int AttackLimit, bool PileOn, int Players, bool Teams, bool Transfer);

record Seat(
    int HandSize,
    List<string> KnownCards,
    bool Opened,
    bool Attacks,
    bool Defends,
    bool IsPartner,
    int WentOut);
