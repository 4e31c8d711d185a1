"""The generated stubs, and game values to and from messages and lines."""

GREETING = "durak ready"  # here, so that a bot can have it without loading protobuf
