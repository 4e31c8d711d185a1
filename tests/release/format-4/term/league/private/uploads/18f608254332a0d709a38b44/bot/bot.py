# deuce
import json
import sys

print("durak ready", flush=True)
print("deuce is here", file=sys.stderr, flush=True)
for line in sys.stdin:
    print(json.loads(line)["legal_moves"][0], flush=True)
