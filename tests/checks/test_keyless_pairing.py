"""Rows with no key, whose NULLs were filled. The oracle tries every old row against every new one."""

import random
from collections import Counter

import pytest

from harness.checks.comparison import keyless, pairing, rematching

WIDTH = 12
FILLS = {
    "a new constant": lambda chance, row: -1,
    "a value that others have": lambda chance, row: 0,
    "a value of its own": lambda chance, row: -chance.randrange(1, 10**9),
    "a copy": lambda chance, row: next((value for value in row if value is not None), 0),
    "only some": lambda chance, row: chance.choice([None, -1]),
}


def table(chance, count, values):
    return [tuple(chance.choice([None, chance.randrange(values)]) for _ in range(WIDTH)) for _ in range(count)]


def filled(chance, rows, fill):
    return [tuple(FILLS[fill](chance, row) if value is None else value for value in row) for row in rows]


def paired(chance, old, new, free=frozenset()):
    rows = [("old", row) for row in old] + [("new", row) for row in chance.sample(new, len(new))]
    pairs = list(pairing.by_key(rows, (), lambda _: free))
    assert Counter(was for was, _ in pairs if was) == Counter(old)
    assert Counter(now for _, now in pairs if now) == Counter(new)
    return [(was, now) for was, now in pairs if was and now]


def fits(old, new):
    return all(was is None or str(was) == str(now) for was, now in zip(old, new, strict=True))


def most_pairs(old, new):
    """Kuhn's algorithm for a maximum matching."""
    partners = [[place for place, now in enumerate(new) if fits(was, now)] for was in old]
    taken_by = {}

    def finds_a_partner(row, seen):
        for place in partners[row]:
            if place not in seen:
                seen.add(place)
                if place not in taken_by or finds_a_partner(taken_by[place], seen):
                    taken_by[place] = row
                    return True
        return False

    return sum(finds_a_partner(row, set()) for row in range(len(old)))


@pytest.mark.parametrize("is_retyped", [False, True])
@pytest.mark.parametrize("fill", FILLS)
def test_exactly_the_damaged_rows_are_left_without_a_partner(fill, is_retyped):
    chance = random.Random(fill)
    old = table(chance, 120, 1000)
    new = filled(chance, old, fill)[5:]
    new[:5] = [(*row[:3], 1001, *row[4:]) for row in new[:5]]
    new[5:7] = [new[5][:6] + new[6][6:], new[6][:6] + new[5][6:]]
    if is_retyped:
        new = [tuple(value if value is None else str(value) for value in row) for row in new]
    pairs = paired(chance, old, new)
    assert all(fits(*pair) for pair in pairs)
    assert len(pairs) == most_pairs(old, new) < 115


@pytest.mark.parametrize("seed", range(10))
def test_rows_that_are_much_alike_never_pair_against_their_values(seed):
    chance = random.Random(seed)
    old, new = ([row[:4] for row in table(chance, 30, 2)] for _ in range(2))
    assert all(fits(*pair) for pair in paired(chance, old, new))


@pytest.mark.parametrize(("seed", "damaged", "spell"), [(1, 0, int), (2, 0, str), (3, 5, int), (4, 5, str)])
def test_no_row_is_left_over_because_another_took_its_partner(seed, damaged, spell):
    chance = random.Random(seed)
    old = [row[:4] for row in table(chance, 200, 8)]
    new = [tuple(spell(chance.randrange(8) if value is None else value) for value in row) for row in old]
    old += [(8, 8, 8, None)] * damaged
    new += [(8, 8, 9, 9)] * damaged
    pairs = paired(chance, old, new)
    assert all(fits(*pair) for pair in pairs)
    assert len(pairs) == most_pairs(old, new) == 200


@pytest.mark.parametrize("damaged", [0, 5])
def test_the_limit_on_memory_is_for_the_rows_that_are_alike_and_not_for_their_table(damaged, monkeypatch):
    monkeypatch.setattr(rematching, "MOST_VALUES", 1000)
    chance = random.Random(damaged)
    old = [(number % 6, *row[:4]) for number, row in enumerate(table(chance, 480, 8))]
    new = [tuple(chance.randrange(8) if value is None else value for value in row) for row in old]
    old += [(0, 8, 8, 8, None)] * damaged
    new += [(0, 8, 8, 9, 9)] * damaged
    pairs = paired(chance, old, new)
    assert all(fits(*pair) for pair in pairs)
    assert len(pairs) == 480


@pytest.mark.parametrize(
    ("fill", "values"), [(fill, 10**6) for fill in FILLS] + [("a value that others have", 2), ("only some", 2)]
)
def test_a_backfill_leaves_no_row_to_be_searched_for(fill, values, monkeypatch):
    monkeypatch.setattr(rematching, "MOST_VALUES", 0)
    monkeypatch.setattr(keyless, "_searched", lambda spool, gaps: iter(()))
    chance = random.Random(values)
    old = table(chance, 300, values)
    assert len(paired(chance, old, filled(chance, old, fill))) == len(old)


def test_a_retyped_row_pairs_with_itself_though_a_rewrite_would_let_it_be_any():
    old = [("a", number) for number in range(20)]
    new = [("a", str(number)) for number in range(19)] + [("a", "other")]
    pairs = paired(random.Random(1), old, new, frozenset([1]))
    assert [pair for pair in pairs if not fits(*pair)] == [(("a", 19), ("a", "other"))]
