import os

from referee.sdk import serve


def choose(request):
    print("giving up", flush=True)
    os._exit(7)


serve(choose)
