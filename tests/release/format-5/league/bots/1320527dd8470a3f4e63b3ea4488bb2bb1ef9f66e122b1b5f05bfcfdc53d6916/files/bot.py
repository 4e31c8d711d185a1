import json, sys  # copied
print("durak ready", flush=True)
for line in sys.stdin:
    print("thinking", file=sys.stderr, flush=True)
    print(json.loads(line)["legal_moves"][int(json.loads(line)["seed"]) % len(json.loads(line)["legal_moves"])] if json.loads(line)["move_number"] % 4 == 0 else json.loads(line)["legal_moves"][0], flush=True)
# mine
