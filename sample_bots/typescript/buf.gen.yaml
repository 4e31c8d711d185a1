version: v2
plugins:
  - local: protoc-gen-ts_proto
    out: gen
    opt:
      - outputServices=grpc-js
      # PlayRequest.seed does not fit into a number.
      - forceLong=bigint
