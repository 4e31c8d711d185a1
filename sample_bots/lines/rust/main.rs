//! A Durak bot that always plays its cheapest card.

/// The whole strategy. It must return one of the legal moves.
fn choose<'a>(moves: &[&'a str], trump: &str) -> &'a str {
    // A move is "take", "stop", or a word and a card, as in "attack 9C".
    let cost = |candidate: &&&str| match candidate.split_once(' ') {
        None => 200, // Take or stop: only when no card can be played.
        Some((_, card)) => {
            let rank = "6789TJQKA".find(&card[..1]).unwrap();
            rank + if card.ends_with(trump) { 100 } else { 0 }
        }
    };
    moves.iter().min_by_key(cost).unwrap()
}

/// The texts of one field of the request: one for "trump_card", several for "hand".
fn field<'a>(request: &'a str, name: &str) -> Vec<&'a str> {
    let (_, rest) = request.split_once(&format!("\"{name}\":")).unwrap();
    let is_list = rest.trim_start().starts_with('[');
    let (value, _) = rest.split_once(if is_list { ']' } else { ',' }).unwrap();
    value.split('"').skip(1).step_by(2).collect()
}

fn main() {
    println!("durak ready");

    // Each line is one request: {"legal_moves":["attack 9C","stop"], ... "trump_card":"7H", ...}
    for line in std::io::stdin().lines() {
        let request = line.unwrap();
        let trump = &field(&request, "trump_card")[0][1..];
        println!("{}", choose(&field(&request, "legal_moves"), trump));
    }
}
