"""Expressions up to the stated limits are compared, and those beyond are refused by name."""

import pytest
from support.lab import codes
from support.recording import record

from harness.errors import InputError
from harness.schema import Expression
from harness.schema.diff import diff


def table(last, kinds=("all_of", "any_of", "one_of", "total")):
    numbers = [*map(str, range(1, 900)), str(last)]
    checks = {
        "all_of": " AND ".join(f"a <> -{number}" for number in numbers),
        "any_of": " OR ".join(f"a = {number}" for number in numbers),
        "one_of": f"a IN ({', '.join(numbers)})",
        "total": f"a + {' + '.join(numbers)} > 0",
    }
    listed = ", ".join(f"CONSTRAINT {name} CHECK ({checks[name]})" for name in kinds)
    return f"CREATE TABLE t (id int PRIMARY KEY, a int, {listed});\n"


def test_checks_of_900_terms_are_compared(lab, engine):
    lab.suite(
        engine,
        table(900) + "INSERT INTO t VALUES (1, 1);",
        "ALTER TABLE t ADD b int;",
        table(900).replace("a int", "a int, b int"),
    )
    (run,) = lab.cells()
    assert (run.result.verdict, codes(run.result)) == ("pass", set())
    one, other = (lab.catalog(lab.database(engine, table(last))) for last in (900, 901))
    assert [each.what for each in diff(one, other)] == ["check-changed"] * 4


@pytest.mark.nightly
def test_checks_of_900_terms_are_recorded(lab, engine):
    record(lab, lab.database(engine, table(900)))


def test_calls_that_the_parser_would_try_over_and_over_are_compared():
    one, other = (Expression("date(" * 22 + name + ")" * 22, "sqlite") for name in "ab")
    assert not one.means(other)


def test_a_long_sum_is_compared_by_meaning():
    terms = ["a"] * 3000
    assert Expression("+".join(terms), "sqlite").means(Expression(f"({' + '.join(terms).upper()})", "sqlite"))


@pytest.mark.parametrize(
    ("engine", "check", "says"),
    [
        ("sqlite", f"a IN ({'1, ' * 400_000}1)", "The table t is 1,200,055 characters long"),
        ("postgres", f"a{' + 1' * 2100} > 0", "The check big of the table t is nested 2,101 levels deep"),
    ],
    ids=["long", "deep"],
)
def test_an_expression_over_a_limit_is_refused_by_name(lab, engine, check, says):
    with pytest.raises(InputError, match=says):
        lab.catalog(lab.database(engine, f"CREATE TABLE t (a int, CONSTRAINT big CHECK ({check}))"))
