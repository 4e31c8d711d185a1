//! A Durak bot that always plays its cheapest card.

mod request;

use request::{Request, RANKS};

/// A move is "take", "stop", or a word and a card, as in "attack 9C".
fn cost(candidate: &str, trump: &str) -> usize {
    let Some((_, card)) = candidate.split_once(' ') else {
        return 200; // Take or stop: only when no card can be played.
    };
    let rank = RANKS.find(&card[..1]).unwrap();
    rank + if card.ends_with(trump) { 100 } else { 0 }
}

/// The whole strategy. It must return one of the legal moves.
/// request.rs has the fields of a request, and `request.unseen()`.
fn choose(request: &Request) -> String {
    let trump = &request.trump_card[1..];
    let moves = request.legal_moves.iter();
    moves.min_by_key(|each| cost(each, trump)).unwrap().clone()
}

fn main() {
    println!("durak ready");
    for line in std::io::stdin().lines() {
        let request: Request = serde_json::from_str(&line.unwrap()).unwrap();
        println!("{}", choose(&request));
    }
}
