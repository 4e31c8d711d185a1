"""Whatever an organiser and entrants do, in any order, the league agrees with a plain model of who is who.

For a longer search, set REFEREE_TEST_SEEDS to the number of seeds to try.
"""

import copy
import os
import random
from dataclasses import dataclass, field
from itertools import count

import pytest

from referee import api
from referee.league.entrants.tokens import invite, revoke
from referee.league.upkeep.repair import rebuild
from referee.web.site.writing import write_site
from tests.classroom.course import bot, saved
from tests.league.staging import assert_verifies, holder_of, make_league, send

STEPS = 70


@dataclass(eq=False)
class Who:
    names: list[str]  # today's is the last
    number: int | None = None  # on the class list
    versions: list[str] = field(default_factory=list)  # the mark in each one's source
    withdrawn: bool = False
    token: str | None = None
    token_was_revoked: bool = False  # the one that the roster drew
    has_rosters_token: bool = False
    waiting: list[str] = field(default_factory=list)
    downloads: list[tuple[int, str]] = field(default_factory=list)

    @property
    def name(self):
        return self.names[-1]

    @property
    def holds_a_name(self):
        """An invitation that was taken back does not."""
        return bool(self.versions or self.number or self.token)

    def enter(self, mark):
        self.versions.append(mark)
        self.withdrawn = False


@dataclass
class Model:
    everyone: list[Who] = field(default_factory=list)
    erased: list[Who] = field(default_factory=list)
    nights: list[set[str]] = field(default_factory=list)
    signed: list[tuple[str, str]] = field(default_factory=list)

    def is_published(self, who):
        return bool(set(who.names) & set().union(*self.nights, *self.signed))


class Term:
    """Each step acts on the league and on the model. One that does not apply just now returns False."""

    def __init__(self, folder, seed):
        self.folder, self.chance, self.numbers = folder, random.Random(seed), count(101)
        self.league, self.model = make_league(folder / "league", points=1), Model()
        self.tokens, self.backed_up, self.backup_file = [], None, folder / "first.tar.gz"

    def new(self, word):
        return f"{word}-{next(self.numbers)}"

    def someone(self, wanted=lambda who: True):
        found = [who for who in self.model.everyone if wanted(who)]
        return self.chance.choice(found) if found else None

    def any_name_of(self, who):
        return self.chance.choice([str.upper, str])(self.chance.choice(who.names))

    def take_list(self, people):
        """Everybody is called the same, and a spreadsheet may have been at the numbers."""
        zeros = self.chance.choice(["", "00"])
        rows = "".join(f"Pat Poe,{zeros}{who.number},{address(who)},{who.name}\n" for who in people)
        members = api.enrol(self.league, saved(self.folder, "class.csv", f"name,canvas id,email,bot\n{rows}"))
        drawn = {member.bot: member.token for member in members}
        for who in self.model.everyone:
            if who.number and not (who.token or who.token_was_revoked):
                who.token, who.has_rosters_token = drawn[who.name], True
                self.tokens.append(who.token)

    def note_rename(self, who, name):
        if self.model.is_published(who):
            self.model.signed.append((who.name, name))
        who.names.append(name)

    def enrol(self):
        self.model.everyone.append(who := Who([self.new("pupil")], next(self.numbers)))
        self.take_list([who])

    def rename_by_list(self):
        if not (who := self.someone(lambda who: who.number)):
            return False
        self.note_rename(who, self.new("listed"))
        return self.take_list([each for each in self.model.everyone if each.number])

    def rename(self):
        if not (who := self.someone()):
            return False
        if other := self.someone(lambda other: other is not who and other.holds_a_name):
            with pytest.raises(api.InputError, match="another entrant's"):
                api.rename(self.league, who.name, self.any_name_of(other))
        name = self.chance.choice([self.new("alias"), *who.names[:-1][:1]])
        api.rename(self.league, self.any_name_of(who), name)
        return name == who.name or self.note_rename(who, name)

    def invite(self):
        if not (who := self.chance.choice([None, self.someone()])):
            self.model.everyone.append(who := Who([self.new("guest")]))
        who.token = invite(self.league, who.name)
        self.tokens.append(who.token)

    def revoke(self):
        if not (who := self.someone(lambda who: who.token)):
            return False
        revoke(self.league, self.any_name_of(who))
        who.token, who.token_was_revoked, who.waiting = None, who.has_rosters_token, []
        return True

    def submit(self):
        if not (who := self.chance.choice([None, self.someone()])):
            self.model.everyone.append(who := Who([self.new("club")]))
            name = who.name
        else:
            name = self.any_name_of(who)
        path = saved(self.folder, "bot.py", bot(mark := self.new("work")))
        assert api.submit(self.league, path, name=name, check=False).name == who.name
        who.enter(mark)
        who.waiting = []

    def upload(self):
        if not (who := self.someone(lambda who: who.token)):
            return False
        send(self.league, who.name, bot(mark := self.new("work")))
        return who.waiting.append(mark)

    def take_download(self, who, file_number, mark):
        download = saved(
            self.folder, "download.zip", {f"poepat_{who.number}_{file_number}_bot.py": bot(mark)}
        )
        (line,) = api.import_download(self.league, download, check=False).people
        assert (line.bot, line.problem) == (who.name, None)

    def import_new_work(self):
        if not (who := self.someone(lambda who: who.number)):
            return False
        who.downloads.append((next(self.numbers), mark := self.new("work")))
        self.take_download(who, *who.downloads[-1])
        who.enter(mark)
        who.waiting = []
        return True

    def import_old_download(self):
        who = self.someone(lambda who: who.downloads)
        return bool(who) and self.take_download(who, *self.chance.choice(who.downloads))

    def withdraw(self):
        if not (who := self.someone(lambda who: who.versions)):
            return False
        api.withdraw(self.league, self.any_name_of(who))
        who.withdrawn, who.waiting = True, []
        return True

    def erase(self):
        if not (who := self.someone()):
            return False
        api.erase(self.league, address(who) if who.number else self.any_name_of(who))
        self.model.everyone.remove(who)
        return self.model.erased.append(who)

    def night(self):
        playing = [who for who in self.model.everyone if who.waiting or (who.versions and not who.withdrawn)]
        if len(playing) < 2:
            return False
        night = api.play_night(self.league, self.league.settings(["format=knockout"]))
        for who in playing:
            while who.waiting:
                who.enter(who.waiting.pop(0))
        seated = {each.name: self.mark_in(each.digest) for each in night.plan.entrants}
        assert seated == {who.name: who.versions[-1] for who in playing}
        return self.model.nights.append(set(seated))

    def back_up(self):
        api.backup(self.league, self.backup_file)  # which replaces the last only if nothing is lost
        self.backed_up = (self.backup_file, copy.deepcopy(self.model))

    def restore(self, site=None):
        if not self.backed_up:
            return False
        (self.backup_file, model), folder = self.backed_up, self.folder / self.new("league")
        assert api.restore(self.backup_file, folder, site=site).damage is None
        self.league, self.model = api.League(folder), copy.deepcopy(model)
        return True

    def restore_with_site(self):
        if not (self.backed_up and self.model.nights):
            return False
        later, site = self.model, self.folder / self.new("site")
        write_site(self.league, site)
        self.restore(site)
        for old, new in later.signed[len(self.model.signed) :]:
            if who := self.someone(lambda who, old=old: old in who.names):
                who.names.append(new)
        self.model.nights, self.model.signed = later.nights, later.signed
        return True

    def lose_the_index(self):
        self.league.database_file.unlink()
        assert not rebuild(self.league).registry_was_behind

    def lose_the_registry(self):
        """Then the organiser does as `rebuild` says, and repeats the class list and the withdrawals."""
        model = self.model
        (self.league.private_folder / "entrants.db").unlink()
        assert rebuild(self.league).registry_was_behind
        model.everyone = [who for who in model.everyone if who.versions or who.number]
        published = set().union(*model.nights, *model.signed)
        absent = {entry.entrant.name for entry in api.list_entries(self.league) if entry.withdrawn}
        for who in model.everyone:
            who.names = [name for name in who.names if name in published or name == who.name]
            who.token, who.token_was_revoked, who.waiting, who.downloads = None, False, [], []
            who.withdrawn |= who.name in absent and not model.nights[-1] & {*who.names}
            if who.withdrawn:
                api.withdraw(self.league, who.name)
        if listed := [who for who in model.everyone if who.number]:
            self.take_list(listed)
        self.backup_file = self.folder / f"{self.new('backup')}.tar.gz"

    def mark_in(self, digest):
        return (self.league.store.source_folder(digest) / "bot.py").read_text().split()[4]

    def check(self):
        league, everyone = self.league, self.model.everyone
        assert {
            entry.entrant.name: (
                [self.mark_in(version.digest) for version in entry.versions],
                entry.withdrawn,
            )
            for entry in api.list_entries(league)
        } == {who.name: (who.versions, who.withdrawn) for who in everyone if who.versions}
        roster = {member.details["email"]: member.bot for member in api.list_roster(league)}
        assert roster == {address(who): who.name for who in everyone if who.number}
        holders = {token: holder for token in self.tokens if (holder := holder_of(league, token))}
        assert holders == {who.token: who.name for who in everyone if who.token}
        waiting = sorted(upload.name for upload in api.waiting_uploads(league))
        assert waiting == sorted(who.name for who in everyone for _ in who.waiting)
        season = {row.bot: row.nights for row in api.season_table(league).standings}
        for who in everyone:
            assert season.get(who.name, 0) == sum(bool(night & {*who.names}) for night in self.model.nights)

    def check_nothing_is_left_of_the_erased(self):
        files = b"".join(path.read_bytes() for path in self.league.folder.rglob("*") if path.is_file())
        for who in self.model.erased:
            hidden = () if self.model.is_published(who) else who.names
            for word in (address(who), *who.versions, *who.waiting, *hidden):
                assert word.encode() not in files


def address(who):
    return f"p{who.number}@school.example"


WEIGHTS = {
    **dict.fromkeys((Term.enrol, Term.submit, Term.import_new_work, Term.rename), 4),
    **dict.fromkeys((Term.night, Term.back_up, Term.invite, Term.upload, Term.withdraw, Term.revoke), 2),
    **dict.fromkeys((Term.rename_by_list, Term.import_old_download, Term.erase), 2),
    **dict.fromkeys((Term.restore, Term.restore_with_site, Term.lose_the_index, Term.lose_the_registry), 1),
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("REFEREE_TEST_SEEDS", 2))))
def test_the_league_knows_who_is_who_and_which_version_plays(tmp_path, seed):
    term = Term(tmp_path, seed)
    for _ in range(STEPS):
        (step,) = term.chance.choices(list(WEIGHTS), WEIGHTS.values())
        if step(term) is not False:
            print(step.__name__)
            term.check()
            term.check_nothing_is_left_of_the_erased()
    if term.model.nights:
        assert_verifies(term.league.folder)
