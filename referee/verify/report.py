"""What `verify` found, how far it looked, what that has proved, and what is still taken on trust.

Each topic of a claim has one function, which judges one night. To add a case, branch in that function on what
the night's plan or `Evidence` shows. docs/reference/disputes.md explains each claim.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from referee.records.beacon import Beacon
from referee.records.documents import Notice, Plan, Record, Sealed, Status, read_record
from referee.records.formats import FileError, Finding, Kind
from referee.records.seal import Seal

_R = TypeVar("_R", bound=Record)


class Problem(NamedTuple):
    path: Path | str  # text if it is an address on a site
    finding: Finding

    def __str__(self) -> str:
        return self.finding.at(self.path)


@dataclass(frozen=True)
class CheckedNight:
    night: str
    status: Status
    committed: bool
    series: int
    rulings: int
    whole: bool  # False if only the records were given, or one series, or if a replay is lost
    only_series: str | None
    last_record: str  # its digest: entrants who compare it know that they were all shown the same night
    lost: int = 0  # replays that are absent, as a signed notice says
    beacon: Beacon | None = None
    chain: str | None = None  # the name of the beacon's
    public_chain: bool = False


@dataclass(frozen=True)
class Claim:
    topic: str
    sentence: str
    nights: tuple[str, ...]  # for which it holds


@dataclass
class Verification:
    problems: list[Problem] = field(default_factory=list)
    replays: int = 0
    replays_alone: int = 0  # of a night, but checked without its record
    nights: list[CheckedNight] = field(default_factory=list)
    plans: list[tuple[str | None, Plan]] = field(default_factory=list)  # of each of them, with its signer
    receipts: int = 0
    signers: Counter[str] = field(default_factory=Counter)  # how many files each fingerprint signed
    unsigned: int = 0
    notes: list[str] = field(default_factory=list)  # what was left unchecked
    notices: dict[str, Notice] = field(default_factory=dict)  # by digest
    unfinished: int = 0  # nights of a league that are still being played
    pinned: str | None = None  # the fingerprint that must have signed everything
    # The plans that fit what was given as receipts. A name would not do: any record can take a night's.
    held_receipts: list[tuple[str | None, Plan]] = field(default_factory=list)
    held_announcements: list[tuple[str | None, Plan]] = field(default_factory=list)
    held_versions: list[tuple[str | None, Plan]] = field(default_factory=list)  # by an earlier one's receipt
    proved: list[Claim] = field(default_factory=list)  # these two are empty if there is a problem
    on_trust: list[Claim] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    def add(self, path: Path | str, kind: Kind, sentence: str, line: int | None = None) -> None:
        self.problems.append(Problem(path, Finding(kind, line, sentence)))

    def read(self, path: Path, kind: type[_R]) -> Sealed[_R] | None:
        """A record that cannot be read is a problem, and the check goes on without it."""
        try:
            return read_record(path, kind)
        except FileError as error:
            self.problems.append(Problem(path, error.finding))
            return None

    def add_unfinished(self, path: Path | str, sentence: str, *, in_league: bool) -> None:
        """A league is sound while it plays. A night that is offered alone must be complete."""
        if in_league:
            self.unfinished += 1
            self.notes.append(f"NOT OVER: {path}: {sentence}.")
        else:
            self.add(path, Kind.UNFINISHED, sentence)

    def count_seal(self, path: Path, seal: Seal, expected: str | None = None) -> None:
        """`expected` signed the record that vouches for this file, and was itself held against the pin."""
        signer, wanted = seal.signer, expected or self.pinned
        if signer:
            self.signers[signer] += 1
        else:
            self.unsigned += 1
        if wanted and signer != wanted:
            self.add(path, Kind.WRONG_SIGNER, f"it is signed by {signer or 'nobody'}, not by {wanted}")


@dataclass(frozen=True)
class Evidence:
    night: CheckedNight | None  # None for replays that were checked without a night's record
    plan: Plan | None
    has_games: bool
    key_is_pinned: bool
    is_signed: bool = True
    receipt_is_held: bool = False
    version_is_held: bool = False
    has_receipts: bool = False
    announcement_is_held: bool = False
    replay_is_fuel: bool = False  # where there is no plan to tell


class _Said(NamedTuple):
    is_proved: bool
    sentence: str


def _proved(sentence: str) -> _Said:
    return _Said(True, sentence)


def _trusted(that: str) -> _Said:
    return _Said(False, that)


def _signer(seen: Evidence) -> Iterator[_Said]:
    if not seen.is_signed:
        yield _trusted("That an unsigned replay is of a game that was really played.")
    elif seen.key_is_pinned:
        yield _proved("Nothing has changed since the league's key signed it.")
    else:
        yield _proved("Nothing has changed since it was signed.")
        yield _trusted("That the key is the league's. --key checks that.")


def _results(seen: Evidence) -> Iterator[_Said]:
    if seen.has_games:
        yield _proved("Each replay's deck fits its seed, and its moves and verdict fit the rules.")
    if seen.night:
        yield _proved("The pairings, scores and standings follow from the listed games and rulings.")
    if seen.version_is_held:
        yield _proved("The night has the key of your earlier receipt, and played that version of the bot.")
    if seen.night and not seen.night.whole:
        yield _trusted("That the games whose replays are not here went as the record says.")
    if seen.night and seen.night.rulings:
        yield _trusted("That the rulings were fair.")


def _deals(seen: Evidence) -> Iterator[_Said]:
    if seen.plan is None:
        yield _trusted("That the seed of a replay without its night was fair.")
    elif seen.plan.beacon:
        yield from _deals_from_a_beacon(seen, seen.plan)
    elif not seen.plan.committed:
        yield _trusted("That nobody chose or knew the deals: their secret was not promised.")
    else:
        if seen.receipt_is_held:
            yield _proved("The night's secret was fixed when your receipt was written, and that bot played.")
        else:
            how = "--receipt checks that, with a receipt that was given for this very night"
            how = "Only a receipt for this very night shows that" if seen.has_receipts else how
            yield _trusted(f"That the night's secret was fixed before entries closed. {how}.")
        yield _trusted("That the organiser, who knew the secret, did not steer the deals or tell anyone.")


def _deals_from_a_beacon(seen: Evidence, plan: Plan) -> Iterator[_Said]:
    assert plan.beacon
    chain = plan.beacon.chain
    if plan.beacon.signature is None or (seen.night and seen.night.status == "abandoned"):
        yield _trusted("That the announced night was not abandoned because of its deals.")
        return
    yield _proved(f"The night's seeds follow from a round that was signed by {chain.name}.")
    if not chain.is_public:
        yield _trusted("That the organiser cannot sign for that chain, or learn its rounds early.")
    if not seen.announcement_is_held:
        yield _trusted(
            "That the night was announced before its round was out. --receipt with your copy checks that."
        )
        return
    yield _proved("The entrants, the settings, the secret and the round are those of your announcement.")
    if chain.is_public:
        yield _proved(
            "If you saved it before that round's time, the organiser could not try or steer the deals."
        )
        yield _trusted("That those who run the beacon did not conspire to give a round away early.")


def _is_fuel(seen: Evidence) -> bool:
    return seen.plan.conditions.clock.is_fuel if seen.plan else seen.replay_is_fuel


def _replies(seen: Evidence) -> Iterator[_Said]:
    if _is_fuel(seen):
        yield _trusted(
            "Until it is rerun, that each reply, note, charge and fault was the bot's own. This was played "
            "under fuel, so `referee rerun` proves or disproves that for anyone who has the bot."
        )
    else:
        yield _trusted(
            "That each reply, crash and excess was the bot's own. `referee rerun` tries a bot again."
        )


def _times(seen: Evidence) -> Iterator[_Said]:
    if _is_fuel(seen):
        if seen.has_games:
            yield _proved(
                "Each bank and timeout follows from the recorded fuel. No time of the host's counts."
            )
        yield _trusted("That the cause of each void game is what happened on the host.")
        return
    if seen.has_games:
        yield _proved("Each charge and timeout follows from the recorded times.")
    yield _trusted("That those times, and the cause of each void game, are what happened on the host.")


_TOPICS: dict[str, Callable[[Evidence], Iterator[_Said]]] = {
    "signer": _signer,
    "results": _results,
    "deals": _deals,
    "replies": _replies,
    "times": _times,
}


def add_claims(report: Verification, evidence: Sequence[Evidence]) -> None:
    """What holds for several nights is said once."""
    nights: dict[tuple[str, _Said], dict[str | None, None]] = {}
    for topic, judge in _TOPICS.items():
        for seen in evidence:
            for said in judge(seen):
                nights.setdefault((topic, said), {})[seen.night.night if seen.night else None] = None
    for (topic, said), names in nights.items():
        claim = Claim(topic, said.sentence, tuple(filter(None, names)))
        (report.proved if said.is_proved else report.on_trust).append(claim)
