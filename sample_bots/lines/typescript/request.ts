// A card is a rank and a suit, as in "9C".
export const RANKS = "6789TJQKA";
export const SUITS = "CDHS";

// All that the bot may know. proto/durak/v1/bot.proto explains each field.
export interface Request {
  legal_moves: string[];
  hand: string[];
  table: TablePair[];
  trump_card: string;
  stock_size: number;
  opponent_hand_size: number;
  discards: string[];
  opponent_known_cards: string[];
  events: Event[]; // since your last move
  clock: Clock;
  series: Series;
  rules: Rules;
  seed: bigint;
  attacking: boolean;
  defender_takes: boolean;
  move_number: number;
  seats: Seat[]; // clockwise, your own first
  idle_bouts: number;
}

export interface TablePair {
  attack: string;
  defence: string | null; // null while the attack is unbeaten
}

export interface Event {
  by_opponent: boolean;
  move: string | null; // null if cards were drawn
  drew: number;
  seat: number;
}

export interface Clock {
  move_time_us: number;
  bank_us: number;
}

export interface Series {
  game_number: number;
  points: number;
  opponent_points: number;
  points_to_win: number;
}

export interface Rules {
  beats: string;
  ending: string;
  attack_limit: number;
  pile_on: boolean;
  players: number;
  teams: boolean;
  transfer: boolean;
}

export interface Seat {
  hand_size: number;
  known_cards: string[];
  opened: boolean;
  attacks: boolean;
  defends: boolean;
  is_partner: boolean;
  went_out: number;
}

export function parse(line: string): Request {
  // A number would lose the seed's last digits, so it is read as text.
  const fields = JSON.parse(line.replace(/"seed":\s*(\d+)(?=\s*[,}])/g, '"seed":"$1"'));
  return { ...fields, seed: BigInt(fields.seed) };
}

// The cards that may be in the stock or in another's hand, lowest first.
export function unseen(request: Request): string[] {
  const seen = new Set([
    request.trump_card,
    ...request.hand,
    ...request.discards,
    ...request.table.flatMap((pair) => [pair.attack, pair.defence]),
    ...request.seats.flatMap((seat) => seat.known_cards),
  ]);
  const deck = [...RANKS].flatMap((rank) => [...SUITS].map((suit) => rank + suit));
  return deck.filter((card) => !seen.has(card));
}
