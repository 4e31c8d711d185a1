"""A tournament referee for Durak bots, with results that anyone can check.

The public API is `referee.api`, `referee.durak`, `referee.sdk` and `referee.sdk.practice`. Every other module
is private, and may change in any release.
"""

__version__ = "1.6.0"
