"""Makes a lines starter print, before each move, its typed request and its unseen cards as one JSON list."""

import re

_GO = """package main

import ("encoding/json"; "os")

func probe(request Request) { json.NewEncoder(os.Stderr).Encode([]any{request, request.Unseen()}) }
"""

_C = r"""
#include <stdio.h>
#include "request.h"

#define PUT(...) fprintf(stderr, __VA_ARGS__)
#define NAME(field) PUT("\"" #field "\":")
#define TEXT(of, field) NAME(field), (of).field ? PUT("\"%s\",", (of).field) : PUT("null,")
#define NUMBER(of, field) NAME(field), PUT("%llu,", (unsigned long long)(of).field)
#define FLAG(of, field) NAME(field), PUT((of).field ? "true," : "false,")
#define TEXTS(of, field) NAME(field), texts((of).field), PUT(",")
#define PART(field, ...) NAME(field), PUT("{"), __VA_ARGS__, PUT("},")
#define LIST(field, Type, ...) NAME(field), PUT("["); \
  for (int i = 0; i < r.field.count; i++) { Type it = r.field.items[i]; PUT("{"), __VA_ARGS__, PUT("},"); } \
  PUT("],")

static void texts(Texts list) {
  PUT("[");
  for (int i = 0; i < list.count; i++) PUT("\"%s\",", list.items[i]);
  PUT("]");
}

void probe(Request r) {
  PUT("[{");
  TEXTS(r, legal_moves), TEXTS(r, hand), TEXTS(r, discards), TEXTS(r, opponent_known_cards);
  TEXT(r, trump_card), NUMBER(r, stock_size), NUMBER(r, opponent_hand_size), NUMBER(r, seed);
  FLAG(r, attacking), FLAG(r, defender_takes), NUMBER(r, move_number), NUMBER(r, idle_bouts);
  PART(clock, NUMBER(r.clock, move_time_us), NUMBER(r.clock, bank_us));
  PART(series, NUMBER(r.series, game_number), NUMBER(r.series, points), NUMBER(r.series, opponent_points),
       NUMBER(r.series, points_to_win));
  PART(rules, TEXT(r.rules, beats), TEXT(r.rules, ending), NUMBER(r.rules, attack_limit),
       FLAG(r.rules, pile_on), NUMBER(r.rules, players), FLAG(r.rules, teams), FLAG(r.rules, transfer));
  LIST(table, TablePair, TEXT(it, attack), TEXT(it, defence));
  LIST(events, Event, FLAG(it, by_opponent), TEXT(it, move), NUMBER(it, drew), NUMBER(it, seat));
  LIST(seats, Seat, NUMBER(it, hand_size), TEXTS(it, known_cards), FLAG(it, opened), FLAG(it, attacks),
       FLAG(it, defends), FLAG(it, is_partner), NUMBER(it, went_out));
  PUT("},"), texts(unseen(&r)), PUT("]\n");
}
"""

# The file with the strategy, and what is put before its first statement.
_PROBES = {
    "python": ("bot.py", "    print(json.dumps([request, unseen(request)], default=vars), file=sys.stderr)"),
    "go": ("main.go", "probe(request)"),
    "rust": ("src/main.rs", 'eprintln!("{}", serde_json::json!([request, request.unseen()]));'),
    "c": ("bot.c", "void probe(Request); probe(*request);"),
    "cpp": ("bot.cpp", "std::cerr << nlohmann::json::array({request, Unseen(request)}).dump() + '\\n';"),
    "java": (
        "src/main/java/Bot.java",
        "System.err.println(Request.GSON.newBuilder().serializeNulls().create()"
        ".toJson(java.util.List.of(request, request.unseen())));",
    ),
    "kotlin": (
        "src/main/kotlin/Bot.kt",
        "System.err.println(gson.newBuilder().serializeNulls().create()"
        ".toJson(listOf(request, request.unseen())))",
    ),
    "csharp": (
        "Bot.cs",
        "Console.Error.WriteLine(System.Text.Json.JsonSerializer"
        ".Serialize(new object[] { request, request.Unseen() }, Request.Json));",
    ),
    "typescript": (
        "bot.ts",
        'const fields = JSON.stringify({ ...request, seed: "SEED" }).replace(\'"SEED"\', `${request.seed}`);'
        "console.error(`[${fields},${JSON.stringify(unseen(request))}]`);",
    ),
}


def add_probe(folder, language, example):
    """`example` is a request's line. TypeScript's types exist only in its compiler, which is shown that."""
    main, probe = _PROBES[language]
    _edit(folder / main, r"(?im)^\w[^\n]*choose\(.*[{:]$|^ +static .* choose\(.*\s+\{$", f"\n{probe}")
    match language:
        case "go":
            (folder / "probe.go").write_text(_GO)
        case "c":
            (folder / "probe.c").write_text(_C)
        case "rust":
            _edit(folder / "src/request.rs", r"derive\(", "serde::Serialize, ")
        case "typescript":
            _edit(folder / main, r"import \{ parse,", " unseen,")
            typed = re.sub(r'("seed":\d+)', r"\1n", example)
            _edit(folder / main, r"\Z", f"const example: Request = {typed};\n")


def _edit(path, after, addition):
    text, count = re.subn(after, lambda found: found[0] + addition, path.read_text())
    assert count, path
    path.write_text(text)
