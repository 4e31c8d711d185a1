// A Durak bot that always plays its cheapest card.

import { Server, ServerCredentials } from "@grpc/grpc-js";
import {
  type BotServiceServer,
  BotServiceService,
  type Move,
  type PlayRequest,
} from "../gen/durak/v1/bot";

/** The whole strategy. It must return one of the legal moves. */
function choose(request: PlayRequest): Move {
  const cost = ({ card }: Move): number => {
    if (!card) return 200; // Take or stop: only when no card can be played.
    return card.suit === request.trumpCard?.suit ? 100 + card.rank : card.rank;
  };
  // Of equal ranks the first wins, which is the lowest suit.
  return request.legalMoves.reduce((best, move) => (cost(move) < cost(best) ? move : best));
}

const bot: Partial<BotServiceServer> = {
  play: (call, reply) => reply(null, { move: choose(call.request), note: "" }),
};

const socket = process.env.DURAK_SOCKET;
if (!socket) {
  console.error("DURAK_SOCKET is not set. To try this bot, run: referee check .");
  process.exit(1);
}
const server = new Server();
server.addService(BotServiceService, bot as BotServiceServer);
server.bindAsync(`unix:${socket}`, ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
