import sys

print("durak ready", flush=True)
sys.stdin.readline()
sys.exit("yardstick gives up")
