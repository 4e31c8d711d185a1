"""Plays its first legal move. It needs no SDK: only gRPC, and the stubs that protoc made in durak/v1/."""

import os
from concurrent.futures import ThreadPoolExecutor

import grpc
from durak.v1 import bot_pb2, bot_pb2_grpc


class Bot(bot_pb2_grpc.BotServiceServicer):
    def Play(self, request, context):  # noqa: N802 (the protocol names it)
        return bot_pb2.PlayResponse(move=request.legal_moves[0])


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(max_workers=1))
    bot_pb2_grpc.add_BotServiceServicer_to_server(Bot(), server)
    server.add_insecure_port("unix:" + os.environ["DURAK_SOCKET"])
    server.start()
    server.wait_for_termination()
