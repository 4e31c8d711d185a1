import json, sys  # dice
print("durak ready", flush=True)
for line in sys.stdin:
    print("thinking", file=sys.stderr, flush=True)
    print(json.loads(line)["legal_moves"][int(json.loads(line)["seed"]) % len(json.loads(line)["legal_moves"])], flush=True)
