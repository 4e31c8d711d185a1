import json
import sys

print("durak ready", flush=True)
for line in sys.stdin:
    moves = json.loads(line)["legal_moves"]
    print("take" if "take" in moves else moves[0], flush=True)
