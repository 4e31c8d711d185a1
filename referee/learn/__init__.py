"""Durak for reinforcement learning. Needs the `learn` extra; docs/guides/train-a-bot.md is the guide."""

from typing import TYPE_CHECKING, Any

from referee.base.extras import require_extra
from referee.durak import Rules

if TYPE_CHECKING:
    from referee.learn.environment import DurakEnv

__all__ = ["env"]


def env(preset: str = "classic", render_mode: str | None = None, **rules: Any) -> "DurakEnv":
    """A PettingZoo AEC environment. The keywords are those of `[rules]`, such as `players=3`."""
    require_extra("learn", "pettingzoo", needed_for="`referee.learn.env`")
    from referee.learn.environment import DurakEnv

    return DurakEnv(Rules.preset(preset, **rules), render_mode)
