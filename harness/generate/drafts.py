"""A row that is being searched for. Its values stay from one attempt to the next, until a refusal points at them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta

from harness.generate.conditions import Condition, columns_in, has_word
from harness.generate.kinds import fitted
from harness.generate.links import ParentLink
from harness.generate.rows import DEFAULT
from harness.generate.tables import TableProfile

_DETAIL = re.compile(r" (DETAIL: Failing row|LINE \d+:|CONTEXT:) .*")  # it quotes the row, which may hold a secret


class RowDraft:
    def __init__(self, profile: TableProfile, child: RowDraft | None = None, link: ParentLink | None = None) -> None:
        """A parent is made for a `child`, through its `link`."""
        self.profile, self.child, self.link = profile, child, link
        self.pinned: Mapping[str, object] = {}
        self.values: dict[str, object] = {}  # of the present attempt
        self.parents: dict[ParentLink, RowDraft] = {}
        self.tries: Counter[str] = Counter()  # by column
        self.reasons: Counter[str] = Counter()
        self.is_given_up = False
        self.is_deferred = False
        self._drawn: dict[str, object] = {}
        self._number, self._moment = profile.next_number(), profile.next_moment()
        # The stored row from which it takes its usual values.
        self.like = profile.random.choice(profile.stored).values if profile.stored else {}
        self._random_bits: dict[tuple[tuple[str, ...], int], int] = {}

    @property
    def reason(self) -> str:
        """The commonest, for the last may come of an unlikely value."""
        return self.reasons.most_common(1)[0][0]

    def random_bits(self, link: ParentLink) -> int:
        """A random number that changes only when the link is blamed."""
        key = link.columns, self.tries_of(link)
        if key not in self._random_bits:
            self._random_bits[key] = self.profile.random.getrandbits(24)
        return self._random_bits[key]

    def tries_of(self, link: ParentLink) -> int:
        return sum(self.tries[name] for name in link.columns) if self.tries else 0

    def drawn(self, name: str, position: int = 0) -> object:
        """Later columns get later dates, as `updated` is after `created`."""
        if name not in self._drawn:
            self._drawn[name] = self._draw(name, position)
        return self._drawn[name]

    def _draw(self, name: str, position: int) -> object:
        profile, tries = self.profile, self.tries.get(name, 0)
        column, random = profile.columns[name], profile.random
        is_free = not (column.conditions or column.rules)
        chance_of_next_id = 0.8 if is_free else 0.3
        is_numbered = name in profile.numbered and not column.choices
        if is_numbered and (tries == 0 or random.random() < chance_of_next_id):
            number = profile.next_id(name, look_again=tries > 0)
            if not column.rules or column.admits(number):
                return number
        if tries == 0 and profile.prefers_usual_labels and column.choices and not column.is_unique:
            usual = [self.like.get(name), column.default, *column.choices]
            return next((value for value in usual if value in column.choices and column.admits(value)), None)
        if tries == 0:
            return column.usual(random, self._number, self._moment + timedelta(position), self.like.get(name))
        others = [other for condition in column.conditions for other in condition.columns if other != name]
        near = [self._drawn.get(other, self.pinned.get(other)) for other in others]
        return column.another(random, self._number, self._moment, near, tries)

    def suspects(self, error: str) -> tuple[list[str], bool]:
        """The columns that a refusal may be about, and whether it names them for certain."""
        profile, table = self.profile, self.profile.table
        said = _DETAIL.sub("", error)
        self.reasons[said] += 1
        for condition in sorted(profile.conditions, key=_longest_sign, reverse=True):  # one may hold another
            if any(has_word(said, " ".join(sign.split())) for sign in condition.signs):
                return list(condition.columns), True
        head = re.sub(r"Duplicate entry '.*' for", "", said.partition(" DETAIL: ")[0])
        names: list[str] = []
        for key in table.foreign_keys:
            if has_word(head, key.name or "foreign key"):
                names += [column.name for name in key.columns if (column := table.column(name))]
        for index in table.indexes:
            if index.name and re.search(rf"""['".]{re.escape(index.name)}['"]""", head):
                names += profile.columns_of(index)
        if names:
            return names, True
        if names := list(columns_in(table, head) or columns_in(table, said)):
            return names, False
        names = [name for name, value in self.values.items() if f'"{value}"' in said or f"'{value}'" in said]
        names += [name for each in profile.conditions if each.is_trigger for name in each.columns]
        names += [name for name, column in profile.columns.items() if column.kind.family == "other"]
        return names or list(profile.columns), False

    def redraw(self, names: Sequence[str]) -> None:
        """Some of them, since the others may be right."""
        profile, random = self.profile, self.profile.random
        chosen = [name for name in names if random.random() < 0.5] or [random.choice(names)]
        for name in chosen:
            self.tries[name] += 1
            self._drawn.pop(name, None)
        if random.random() < 0.25 and profile.known:  # values that went together once will do so again
            row = random.choice(profile.known).values
            for name in names:
                if name in row and not profile.columns[name].is_unique and profile.columns[name].admits(row[name]):
                    self._drawn[name] = row[name]
        elif random.random() < 0.5:
            self._solve(names)

    def _solve(self, names: Sequence[str]) -> None:
        profile = self.profile
        values = {name: value for name, value in self.values.items() if value is not DEFAULT}
        for condition in profile.conditions:
            if set(condition.columns).isdisjoint(names):
                continue
            for name, value in condition.solutions(profile.session, profile.compute, values):
                if name in names and value is not None:
                    self._drawn.update({other: values[other] for other in names if other in values})
                    self._drawn[name] = fitted(profile.columns[name].kind, value)
                    return


def _longest_sign(condition: Condition) -> int:
    return max(map(len, condition.signs), default=0)
