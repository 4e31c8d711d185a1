"""The generated stubs, and game values to and from their messages."""
