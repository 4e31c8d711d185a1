package bot;

import durak.v1.BotServiceGrpc;
import durak.v1.Move;
import durak.v1.PlayRequest;
import durak.v1.PlayResponse;
import durak.v1.Suit;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.util.Comparator;
import java.util.logging.Level;
import java.util.logging.Logger;

/** A Durak bot that always plays its cheapest card. */
public final class Bot extends BotServiceGrpc.BotServiceImplBase {
  private static final Logger NETTY_LOG = Logger.getLogger("io.netty");

  /** The whole strategy. It must return one of the legal moves. */
  static Move choose(PlayRequest request) {
    Suit trump = request.getTrumpCard().getSuit();
    return request.getLegalMovesList().stream()
        .filter(Move::hasCard)
        .min(
            Comparator.comparing((Move move) -> move.getCard().getSuit() == trump)
                .thenComparing(move -> move.getCard().getRankValue())
                .thenComparing(move -> move.getCard().getSuitValue()))
        .orElse(request.getLegalMoves(0)); // Take or stop.
  }

  @Override
  public void play(PlayRequest request, StreamObserver<PlayResponse> reply) {
    reply.onNext(PlayResponse.newBuilder().setMove(choose(request)).build());
    reply.onCompleted();
  }

  /** Serves the bot on the socket that the referee names. */
  public static void main(String[] args) throws IOException, InterruptedException {
    String socket = System.getenv("DURAK_SOCKET");
    if (socket == null) {
      System.err.println("DURAK_SOCKET is not set. To try this bot, run: referee check .");
      System.exit(1);
    }
    NETTY_LOG.setLevel(Level.SEVERE); // Or it warns at length that the sandbox has no network.
    // The JDK's own Unix sockets need no native library, so one jar runs everywhere.
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    NettyServerBuilder.forAddress(UnixDomainSocketAddress.of(socket))
        .channelType(NioServerDomainSocketChannel.class)
        .bossEventLoopGroup(loop)
        .workerEventLoopGroup(loop)
        .directExecutor()
        .addService(new Bot())
        .build()
        .start()
        .awaitTermination();
  }
}
