"""What a turn is charged. The sandbox measures it, the table judges it, and the verifier repeats the sum."""

from typing import NamedTuple


class Timing(NamedTuple):
    """What was measured for one move, in whole microseconds."""

    wall_us: int
    cpu_us: int  # of the bot's whole tree, with any that it used off turn
    host_us: int = 0  # the part of the wall time that the host or the referee is shown to have taken

    @staticmethod
    def of_fuel(charged_us: int) -> "Timing":
        """Under fuel nothing is measured on the host, so a replay holds nothing that a rerun would change."""
        return Timing(charged_us, charged_us)

    @property
    def charged_us(self) -> int:
        return charge(self.wall_us, self.cpu_us, self.host_us)


def charge(wall_us: int, cpu_us: int, host_us: int) -> int:
    """Never less than the CPU time, or a bot could earn credit by queueing behind its own threads."""
    return max(wall_us - host_us, cpu_us)
