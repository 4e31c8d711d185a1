"""A tournament referee for Durak bots, whose every result can be proved."""

__version__ = "1.0.0"
