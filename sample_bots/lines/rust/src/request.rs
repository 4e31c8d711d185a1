#![allow(dead_code)] // A strategy need not use all of this.

use serde::Deserialize;

// A card is a rank and a suit, as in "9C".
pub const RANKS: &str = "6789TJQKA";
pub const SUITS: &str = "CDHS";

/// All that the bot may know. proto/durak/v1/bot.proto explains each field.
#[derive(Clone, Debug, Deserialize)]
pub struct Request {
    pub legal_moves: Vec<String>,
    pub hand: Vec<String>,
    pub table: Vec<TablePair>,
    pub trump_card: String,
    pub stock_size: usize,
    pub opponent_hand_size: usize,
    pub discards: Vec<String>,
    pub opponent_known_cards: Vec<String>,
    pub events: Vec<Event>, // since your last move
    pub clock: Clock,
    pub series: Series,
    pub rules: Rules,
    pub seed: u64,
    pub attacking: bool,
    pub defender_takes: bool,
    pub move_number: usize,
    pub seats: Vec<Seat>, // clockwise, your own first
    pub idle_bouts: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct TablePair {
    pub attack: String,
    pub defence: Option<String>, // None while the attack is unbeaten
}

#[derive(Clone, Debug, Deserialize)]
pub struct Event {
    pub by_opponent: bool,
    pub r#move: Option<String>, // None if cards were drawn. `move` alone is a keyword.
    pub drew: usize,
    pub seat: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Clock {
    pub move_time_us: u64,
    pub bank_us: u64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Series {
    pub game_number: usize,
    pub points: usize,
    pub opponent_points: usize,
    pub points_to_win: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Rules {
    pub beats: String,
    pub ending: String,
    pub attack_limit: usize,
    pub pile_on: bool,
    pub players: usize,
    pub teams: bool,
    pub transfer: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Seat {
    pub hand_size: usize,
    pub known_cards: Vec<String>,
    pub opened: bool,
    pub attacks: bool,
    pub defends: bool,
    pub is_partner: bool,
    pub went_out: usize,
}

impl Request {
    /// The cards that may be in the stock or in another's hand, lowest first.
    pub fn unseen(&self) -> Vec<String> {
        let mut seen = vec![&self.trump_card];
        seen.extend(&self.hand);
        seen.extend(&self.discards);
        for pair in &self.table {
            seen.push(&pair.attack);
            seen.extend(&pair.defence);
        }
        for seat in &self.seats {
            seen.extend(&seat.known_cards);
        }
        RANKS
            .chars()
            .flat_map(|rank| SUITS.chars().map(move |suit| format!("{rank}{suit}")))
            .filter(|card| !seen.contains(&card))
            .collect()
    }
}
