"""When a league's scheduled nights begin."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise

from cronsim import CronSim, CronSimError

from referee.base.text import quoted

_NIGHTS_LOOKED_AT = 10


@dataclass(frozen=True)
class Timetable:
    cron: str
    zone: tzinfo | None = None  # None is the host's own
    until: datetime | None = None

    def __str__(self) -> str:
        return f"{self.cron} in {self.zone or 'local time'}"

    def after(self, moment: datetime) -> datetime | None:
        """The first night later than `moment`, in UTC. None once the schedule has ended.

        A time that the clocks skip comes after the change, and one that they repeat comes once.
        """
        local = moment.astimezone(self.zone) if self.zone else moment.astimezone().replace(tzinfo=None)
        times = (datetime.fromtimestamp(time.timestamp(), UTC) for time in CronSim(self.cron, local))
        # In the repeated hour, a later reading of the clock can be an earlier moment.
        first = next((time for time in times if time > moment), None)
        return None if first and self.until and first > self.until else first

    def shortest_gap(self, moment: datetime) -> timedelta | None:
        """Between the next few nights."""
        times = [moment]
        while len(times) <= _NIGHTS_LOOKED_AT and (time := self.after(times[-1])):
            times.append(time)
        return min((later - earlier for earlier, later in pairwise(times[1:])), default=None)

    def in_words(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%A %Y-%m-%d %H:%M} {self.zone or local.tzname()}"


def valid_cron(text: str) -> str:
    """Raises ValueError."""
    fields = text.upper().split()
    try:
        if len(fields) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(" ".join(fields), datetime.now(UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        raise ValueError(
            f"{quoted(text)} is not a schedule: {str(error).lower() or 'that day never comes'}. Give the "
            'minute, hour, day, month and weekday, such as "0 19 * * THU" for Thursdays at 19:00.'
        ) from error
    return " ".join(fields)
