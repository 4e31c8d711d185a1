// A Durak bot that always plays its cheapest card.
static class Bot
{
    // A move is "take", "stop", or a word and a card, as in "attack 9C".
    static int Cost(string move, char trump)
    {
        if (!move.Contains(' '))
        {
            return 200; // Take or stop: only when no card can be played.
        }
        string card = move.Split(' ')[1];
        return Request.Ranks.IndexOf(card[0]) + (card[1] == trump ? 100 : 0);
    }

    // The whole strategy. It must return one of the legal moves.
    // Request.cs has the fields of a request, and request.Unseen().
    static string Choose(Request request)
    {
        char trump = request.TrumpCard[1];
        return request.LegalMoves.OrderBy(move => Cost(move, trump)).First();
    }

    static void Main()
    {
        Request.Parse("{}"); // Loads the JSON library before the clock runs.
        Console.WriteLine("durak ready");
        while (Console.ReadLine() is string line)
        {
            Console.WriteLine(Choose(Request.Parse(line)));
        }
    }
}
