"""The next scheduled night, as anyone may see it. The client reads it too, so this loads no league."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class NextNight:
    at: datetime
    when: str  # in words, in the schedule's time zone
    due: bool
    delay: str | None

    def describe(self) -> str:
        if self.due:
            return f"The night of {self.when} is due. {self.delay or ''}".rstrip()
        return f"The next night is on {self.when}. {self.delay or ''}".rstrip()
