"""One night's schedule and scores. Whoever feeds it the same games and rulings gets the same night."""

from collections.abc import Sequence

from referee.base.text import quoted, suggestion
from referee.durak import Rules
from referee.scoring.formats import Format
from referee.scoring.formats.exam import ExamSeries
from referee.scoring.rulings import Ruling
from referee.scoring.series import GameResult, MisfitError, Point, Series
from referee.scoring.standings import Bye, Played, Standing


class Scoreboard:
    """Pairings are drawn when the last open series ends, so it does not matter which ends first."""

    def __init__(
        self,
        entrants: Sequence[str],
        format: Format,
        points: int,
        point: Point = Point.FIRST_OUT,
        rules: Rules | None = None,
        house: Sequence[str] = (),
        places_break_ties: bool = True,
    ) -> None:
        """`entrants` has the best seed first. Raises MisfitError if they cannot play this format."""
        self.entrants = tuple(entrants)
        self.house = tuple(house)  # those of the entrants that take no place
        self.points = points
        self.point = point
        self.rules = rules or Rules()
        self.places_break_ties = places_break_ties
        self.byes: list[Bye] = []
        self.rulings: list[Ruling] = []
        self._scheduler = format.scheduler(self.entrants, self.rules.sides, self.house)
        self.series: dict[str, Series] = {}  # by id, in schedule order, as far as the schedule is known
        self._open: set[str] = set()
        self._disqualified: frozenset[str] = frozenset()
        self._played_through = False
        self._draw()

    @property
    def expected_series(self) -> int:
        """How many series the whole night has."""
        return self._scheduler.series_count(len(self.entrants))

    @property
    def finished_series(self) -> int:
        return len(self.series) - len(self._open)

    @property
    def is_over(self) -> bool:
        """Nothing is left to play. A ruling can make this false again."""
        return not self._open

    def open_series(self) -> list[Series]:
        """Those that can be played now, in schedule order."""
        return [series for series_id, series in self.series.items() if series_id in self._open]

    def record(self, series_id: str, result: GameResult) -> list[Series]:
        """Returns the series that this opened. Raises ValueError unless that game is the one due."""
        series = self.series.get(series_id)
        due = series.next_game() if series else None
        if series is None or due is None or due.number != result.number:
            raise ValueError(f"game {result.number} of {quoted(series_id)} is not due")
        self._put(series.after(result))
        return [] if self._open or self._played_through else self._draw()

    def apply(self, ruling: Ruling) -> None:
        """Raises MisfitError, and changes nothing, if the ruling makes no sense."""
        if not self._played_through:
            raise MisfitError("This night was not played to its end, so it can have no rulings")
        ruling.check_form()
        if ruling.series is not None:
            series = self._series_called(ruling.series)
            self._put(series.after(ruling.result_in(series)))
        elif ruling.bot is not None:
            self._disqualify(ruling.bot)
        self.rulings.append(ruling)

    def standings(self) -> list[Standing]:
        return self._scheduler.standings(self._results())

    def _results(self) -> Played:
        series = list(self.series.values())
        return Played(self.entrants, series, self.byes, self._disqualified, self.rules.sides)

    def _draw(self) -> list[Series]:
        draw = self._scheduler.draw(self._results())
        if draw is None:
            self._played_through = True
            return []
        self.byes += draw.byes
        opened = {
            pairing.id: (ExamSeries if pairing.games else Series)(
                pairing,
                self.points,
                point=self.point,
                teams=self.rules.teams,
                places_break_ties=self.places_break_ties,
            )
            for pairing in draw.pairings
        }
        self.series |= opened
        self._open = set(opened)
        return list(opened.values())

    def _put(self, series: Series) -> None:
        self.series[series.id] = series
        if series.is_over:
            self._open.discard(series.id)
        else:
            self._open.add(series.id)

    def _series_called(self, series_id: str) -> Series:
        if series_id not in self.series:
            raise MisfitError(
                f"This night has no series {quoted(series_id)}", suggestion(series_id, self.series)
            )
        return self.series[series_id]

    def _disqualify(self, bot: str) -> None:
        if bot not in self.entrants:
            raise MisfitError(f"{quoted(bot)} did not play in this night", suggestion(bot, self.entrants))
        if bot in self._disqualified:
            raise MisfitError(f"{quoted(bot)} is already disqualified from this night")
        self._disqualified |= {bot}
        for series in list(self.series.values()):
            if bot in series.bots:
                self._put(series.without(bot))
