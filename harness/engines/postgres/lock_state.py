"""What a PostgreSQL session holds and has done, as it tells from inside its own transaction."""

import json
from dataclasses import dataclass

from harness.engines.postgres.stepping import REPORT

_QUERY = """
    WITH own AS (SELECT * FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid()),
    held AS (SELECT relation::int8 AS oid, mode FROM own WHERE locktype = 'relation' AND relation >= 16384)
    SELECT json_build_object(
        'transaction', (SELECT min(virtualtransaction) FROM own),
        'has_timeout', current_setting('lock_timeout') <> '0' OR current_setting('statement_timeout') <> '0',
        'locks', (SELECT coalesce(json_agg(json_build_array(oid, mode)), '[]') FROM held),
        'tables', (SELECT coalesce(json_agg(t), '[]') FROM (
            SELECT c.oid::int8, (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace) AS schema,
                c.relname AS name, CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid::int8 END AS root,
                c.relfilenode::int8 AS file, c.reltuples <= 0 AS looks_empty,
                pg_stat_get_xact_numscans(c.oid) AS scans, i.scans AS index_scans, i.files AS index_files,
                pg_stat_get_xact_tuples_inserted(c.oid) AS inserted,
                pg_stat_get_xact_tuples_updated(c.oid) + pg_stat_get_xact_tuples_deleted(c.oid) AS changed,
                c.relreplident = 'f' OR i.has_identity AS has_identity,
                (SELECT count(*) FROM pg_catalog.pg_trigger g JOIN pg_catalog.pg_constraint k ON k.oid = g.tgconstraint
                    WHERE g.tgrelid = c.oid AND k.conrelid <> c.oid AND k.convalidated) AS referrers
            FROM pg_catalog.pg_class c, LATERAL (
                SELECT coalesce(sum(pg_stat_get_xact_numscans(indexrelid)), 0) AS scans,
                    coalesce(json_object_agg(indexrelid, pg_relation_filenode(indexrelid)), '{{}}') AS files,
                    coalesce(bool_or(CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END),
                        false) AS has_identity
                FROM pg_catalog.pg_index WHERE indrelid = c.oid) i
            WHERE c.relkind IN ('r', 'p', 'm') AND {which}) t))::text"""
OF_ALL_TABLES = _QUERY.format(which="c.oid >= 16384")
OF_LOCKED_TABLES = _QUERY.format(which="c.oid = ANY (ARRAY(SELECT oid::oid FROM held))")


@dataclass(frozen=True)
class TableState:
    oid: int
    schema: str
    name: str
    root: int | None  # the table that it is a partition of
    file: int
    looks_empty: bool
    scans: int  # this and the other counters mean something only as differences within one transaction
    index_scans: int
    index_files: dict[str, int | None]  # by the index's oid
    inserted: int
    changed: int
    has_identity: bool
    referrers: int  # it grows when another table's foreign key to this one becomes valid

    @property
    def full_name(self) -> str:
        return self.name if self.schema == "public" else f"{self.schema}.{self.name}"


@dataclass(frozen=True)
class State:
    transaction: str
    has_timeout: bool
    locks: list[tuple[int, str]]
    tables: dict[int, TableState]


def read_state(text: str) -> State:
    told = json.loads(text)
    tables = {table["oid"]: TableState(**table) for table in told["tables"]}
    return State(told["transaction"], told["has_timeout"], [(oid, mode) for oid, mode in told["locks"]], tables)


def reporting(backend: str, *, at_commits: bool) -> tuple[str, str]:
    """The SQL that makes one session send its state before and after each piece of DDL, and the SQL that ends that."""
    name = f"upgrade_harness_{backend}"
    # A cursor WITH HOLD runs its query when the transaction commits.
    at_commit = f"""
        IF NOT EXISTS (SELECT FROM pg_cursors WHERE name = '{name}_' || txid_current()) THEN
            EXECUTE format('DECLARE {name}_%s CURSOR WITH HOLD FOR SELECT {name}(''commit'')', txid_current());
        END IF;"""
    start = f"""
        CREATE FUNCTION pg_catalog.{name}(event text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            RAISE INFO USING ERRCODE = '{REPORT}', MESSAGE = event, DETAIL = ({OF_ALL_TABLES});
        END $$;
        CREATE FUNCTION pg_catalog.{name}() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            IF pg_backend_pid() <> {backend} THEN RETURN; END IF;
            PERFORM {name}(tg_event); {at_commit if at_commits else ""}
        END $$;
        GRANT EXECUTE ON FUNCTION {name}(text) TO PUBLIC;"""
    end = ""
    for moment in ("start", "end"):
        start += f"""
            CREATE EVENT TRIGGER {name}_{moment} ON ddl_command_{moment} EXECUTE FUNCTION {name}();
            ALTER EVENT TRIGGER {name}_{moment} ENABLE ALWAYS;"""
        end += f"DROP EVENT TRIGGER {name}_{moment};"
    return start, f"{end} DROP FUNCTION {name}(), {name}(text)"
