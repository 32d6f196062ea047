"""A mask hides values, and keeps which are equal, which differ and which are NULL."""

from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.recording import SERVERS_NIGHTLY, built, manifest_of, record, restored

from harness.engines import get_engine
from harness.errors import InputError
from harness.stores.stand_ins import StandIns

PEOPLE = """
CREATE TABLE person (email varchar(60) PRIMARY KEY CHECK (email LIKE '%@%'), n integer, phone varchar(6) UNIQUE, boss varchar(60),
  loud varchar(60) GENERATED ALWAYS AS (upper(phone)) STORED, FOREIGN KEY (boss) REFERENCES person (email));
CREATE TABLE post (id integer PRIMARY KEY, author varchar(30), called text, FOREIGN KEY (author) REFERENCES person (email));
INSERT INTO person (email, n, phone, boss) VALUES ('ann@corp.test', 1, '555-01', NULL), ('bob@corp.test', 2, NULL, 'ann@corp.test'), ('cy@corp.test', 3, '555-02', NULL);
INSERT INTO post VALUES (1, 'bob@corp.test', '555-02'), (2, NULL, ''), (3, 'bob@corp.test', NULL);
"""
TYPES = {
    "sqlite": {"blob": "x'aabb'", "real": "1.25", "": "-7"},
    "postgres": {
        **{"bytea": r"'\xaabb'", "real": "1.25", "numeric(4, 2)": "99.99", "smallint": "-32768", "char(3)": "'ab'", "date": "'1980-02-03'"},
        **{"timestamptz": "'1980-02-03 04:05'", "json": "'[1]'", "jsonb": "'[1]'", "uuid": f"'{'a' * 32}'", "numeric(3, 1)": "99"},
    },
    "mysql": {
        **{"binary(40)": "x'aabb'", "float": "1.25", "decimal(4, 2)": "99.99", "tinyint unsigned": "255", "char(3) CHARSET sjis": "'ab'"},
        **{"date": "'1980-02-03'", "timestamp": "'1980-02-03 04:05'", "json": "'[1]'", "decimal(3, 1)": "99"},
    },
}  # fmt: skip


def masks(*rules):
    return [word for rule in rules for word in ("--mask", rule)]


def dump_of(lab, engine, name="store"):
    return (lab.folder / name / get_engine(engine).dump_name).read_text()


@pytest.mark.parametrize("engine", TYPES)
def test_a_masked_key_takes_its_foreign_keys_along_and_joins_still_hold(lab, engine):
    original = lab.database(engine, PEOPLE)
    record(lab, original, *masks("person.email", "person.phone", "post.called"))
    copy = restored(lab, engine)
    assert [secret for secret in ("corp.test", "555-0") if secret in dump_of(lab, engine)] == []
    for query in (
        "SELECT id, n FROM post JOIN person ON email = author ORDER BY id",
        "SELECT a.n, b.n FROM person a JOIN person b ON a.boss = b.email",
        "SELECT id, n FROM post JOIN person ON phone = called",
        "SELECT n, phone IS NULL, boss IS NULL FROM person ORDER BY n",
        "SELECT id FROM post WHERE called = ''",
    ):
        assert lab.run(copy, query) == lab.run(original, query) != []
    assert manifest_of(lab)["dumps"][engine]["masked"] == [
        "person.boss",
        "person.email",
        "person.phone",
        "post.author",
        "post.called",
    ]
    assert lab.run(original, "SELECT phone FROM person WHERE n = 1") == [("555-01",)]


@pytest.mark.parametrize("engine", SERVERS_NIGHTLY)
def test_each_type_gets_a_stand_in_that_fits_it(lab, engine):
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(TYPES[engine]))
    original = built(
        lab, engine, f"CREATE TABLE t ({columns});\nINSERT INTO t VALUES ({', '.join(TYPES[engine].values())})"
    )
    record(lab, original, "--mask", "t.*")
    ((was,), (now,)) = (lab.run(each, "SELECT * FROM t") for each in (original, restored(lab, engine)))
    assert [kind for kind, old, new in zip(TYPES[engine], was, now, strict=True) if old == new or new is None] == []


@pytest.mark.parametrize("engine", SERVERS_NIGHTLY)
def test_the_next_id_is_beyond_the_masked_ones(lab, engine):
    sql = "CREATE TABLE t (id SERIAL, n integer);\nINSERT INTO t (n) VALUES (1), (2), (3)"
    record(lab, lab.database(engine, sql), "--mask", "t.id")
    assert lab.run(
        restored(lab, engine), "INSERT INTO t (n) VALUES (4);\nSELECT n FROM t ORDER BY id DESC LIMIT 1"
    ) == [(4,)]


def test_stand_ins_are_the_same_each_time_and_change_with_the_key(lab, monkeypatch):
    dump = lab.write("old.sql", PEOPLE)
    for out, key in [("one", ""), ("two", ""), ("keyed", "private")]:
        monkeypatch.setenv("HARNESS_MASK_KEY", key)
        record(lab, dump, "--mask", "*.EMAIL", out=out)
    assert dump_of(lab, "sqlite", "one") == dump_of(lab, "sqlite", "two") != dump_of(lab, "sqlite", "keyed")


@pytest.mark.nightly
def test_a_mask_reaches_partitions_and_children(lab):
    sql = """
        CREATE TABLE t (k text) PARTITION BY LIST (k);
        CREATE TABLE one PARTITION OF t FOR VALUES IN ('named');
        CREATE TABLE rest PARTITION OF t DEFAULT;
        CREATE TABLE parent (k text);
        CREATE TABLE child () INHERITS (parent);
        INSERT INTO t VALUES ('named'), ('hidden');
        INSERT INTO child VALUES ('hidden');
        """
    record(lab, lab.database("postgres", sql), *masks("rest.k", "parent.k"))
    assert "hidden" not in dump_of(lab, "postgres")


def test_search_indexes_forget_the_masked_words(lab):
    sql = """
        CREATE TABLE t (body text);
        INSERT INTO t VALUES ('gone'), ('zebra');
        DELETE FROM t WHERE body = 'gone';
        CREATE VIRTUAL TABLE outside USING fts5(body, content = 't');
        INSERT INTO outside (outside) VALUES ('rebuild');
        CREATE VIRTUAL TABLE inside USING fts4(body);
        INSERT INTO inside VALUES ('zebra');
        """
    record(lab, lab.database("sqlite", sql), *masks("t.body", "inside.body"))
    copy = restored(lab, "sqlite")
    ((stand_in,),) = lab.run(copy, "SELECT body FROM t")
    for index in ("outside", "inside"):
        found = [
            lab.run(copy, f"SELECT body FROM {index} WHERE {index} MATCH '{word}'") for word in ("zebra", stand_in)
        ]
        assert found == [[], [(stand_in,)]]


@pytest.mark.parametrize(
    ("engine", "sql", "rule", "says"),
    [
        ("sqlite", PEOPLE, "person.emial", "names no column. Did you mean 'person.email'"),
        ("sqlite", PEOPLE, "person.loud", "is generated"),
        ("postgres", "CREATE TABLE t (a boolean)", "t.a", "no values to spare"),
        ("postgres", "CREATE TABLE t (a inet);\nINSERT INTO t VALUES ('192.0.2.1')", "t.a", "may not suit its column"),
        ("sqlite", "CREATE TABLE t (a CHECK (a = 'x'));\nINSERT INTO t VALUES ('x')", "t.a", "CHECK constraint failed"),
        (
            "mysql",
            PEOPLE + "UPDATE post SET author = upper(author)",
            "post.author",
            "author points at no row of person",
        ),
    ],
)
def test_a_mask_that_cannot_work_is_refused(lab, engine, sql, rule, says):
    with pytest.raises(InputError, match=says):
        record(lab, lab.database(engine, sql), "--mask", rule)
    assert not (lab.folder / "store").exists()


def test_secrets_and_copies_of_masked_values_are_warned_of_and_not_shown(lab):
    sql = """
        CREATE TABLE t (password, api_key, empty_secret, token_expires_at, tokens_used, notes, settings, email, trail);
        INSERT INTO t VALUES ('hunter2', 'k-1', NULL, '2020-01-01', 5, '$2b$12$abcdef', '{"db": "mysql://u:hunter2@db/x"}',
          'ann@corp.test', '{"changed": "ann@corp.test"}');
        """
    said = record(lab, lab.database("sqlite", sql), *masks("t.api_key", "t.email")).stderr
    assert [line.split()[1] for line in said.splitlines()] == ["t.password", "t.notes", "t.settings", "t.trail"]
    assert "hunter2" not in said


@settings(max_examples=25)
@given(
    st.lists(
        st.integers(-(2**63), 2**64 - 1) | st.integers(-130, 260) | st.text(max_size=3) | st.binary(max_size=1)
        | st.decimals(-9, 9, places=1) | st.dates() | st.floats(allow_nan=False),
        max_size=30,
    )
)  # fmt: skip
def test_two_values_of_a_type_share_a_stand_in_only_if_they_are_equal(values):
    with closing(StandIns("", [1, 2])) as stand_in:
        pairs = {(type(value), value, stand_in(value)) for value in values * 2}
    assert len(pairs) == len({(kind, old) for kind, old, _ in pairs}) == len({(kind, new) for kind, _, new in pairs})
    assert all(type(new) is kind for kind, _, new in pairs)


@pytest.mark.parametrize("values", [range(-128, 256), [Decimal(n).scaleb(-1) for n in range(-99, 100)]])
def test_a_type_with_every_value_in_use_is_shuffled(values):
    with closing(StandIns("", [])) as stand_in:
        masked = list(map(stand_in, values))
    assert sorted(masked) == list(values) != masked
