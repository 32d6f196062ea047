"""The catalog SQL for PostgreSQL 14 and later."""


def _name(schema: str, name: str) -> str:
    return f"(CASE WHEN {schema} = 'public' THEN {name}::text ELSE {schema} || '.' || {name} END)"


def _own(catalog: str, oid: str) -> str:
    """Leaves out what the system or an extension brought."""
    return f"""{oid} >= 16384 AND NOT EXISTS (
        SELECT FROM pg_depend e WHERE e.classid = '{catalog}'::regclass AND e.objid = {oid} AND e.deptype = 'e')"""


def _unread(kind: str, catalog: str) -> str:
    return f"""
    UNION ALL SELECT '{kind}', (pg_identify_object('{catalog}'::regclass, x.oid, 0)).identity, NULL, NULL, NULL
    FROM {catalog} x WHERE {_own(catalog, "x.oid")} AND NOT EXISTS (
        SELECT FROM pg_depend i WHERE i.classid = '{catalog}'::regclass AND i.objid = x.oid AND i.deptype = 'i')"""


# A table "a.b" in public keeps its quotes, so that it cannot be taken for the table b in the schema a.
RELATIONS = f"""
    WITH r AS (
        SELECT c.*, format('%I.%I', n.nspname, c.relname) AS source,
            CASE WHEN n.nspname = 'public' AND to_regnamespace(quote_ident(split_part(c.relname, '.', 1))) > 0
                AND c.relname LIKE '%.%' THEN quote_ident(c.relname) ELSE {_name("n.nspname", "c.relname")} END AS name
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'S', 'f') AND c.relpersistence <> 't' AND {_own("pg_class", "c.oid")}
    )"""

TABLES = f"""{RELATIONS}
    SELECT r.oid, r.name, CASE r.relkind WHEN 'r' THEN 'ONLY ' ELSE '' END || r.source, r.relispartition,
        (SELECT string_agg(p.name, ', ' ORDER BY i.inhseqno)
         FROM pg_inherits i JOIN r p ON p.oid = i.inhparent WHERE i.inhrelid = r.oid),
        pg_get_expr(r.relpartbound, r.oid), CASE r.relkind WHEN 'p' THEN pg_get_partkeydef(r.oid) END,
        r.relpersistence = 'u', r.relrowsecurity, r.relforcerowsecurity, nullif(r.relreplident::text, 'd'),
        (SELECT nullif(amname::text, 'heap') FROM pg_am WHERE oid = r.relam),
        (SELECT string_agg(o, ', ' ORDER BY o) FROM unnest(r.reloptions) o)
    FROM r WHERE r.relkind IN ('r', 'p') ORDER BY r.name"""

COLUMNS = """
    SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull,
        pg_get_expr(d.adbin, d.adrelid), a.attidentity::text, a.attgenerated::text,
        CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
        CASE WHEN d.oid IS NOT NULL THEN pg_get_expr(d.adbin, d.adrelid) = format(
            'nextval(%L::regclass)', pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)::regclass) END
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid >= 16384 AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attrelid, a.attnum"""

# A domain has a base type, and an enum has labels.
TYPES = """
    SELECT format_type(t.oid, NULL), CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) END,
        ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_type t WHERE t.oid >= 16384 AND t.typtype IN ('d', 'e')"""

INDEXES = """
    WITH i AS MATERIALIZED (
        SELECT i.*, c.relname, m.amname, pg_get_expr(i.indpred, i.indrelid) AS predicate,
            pg_get_indexdef(i.indexrelid) AS definition, k.oid IS NOT NULL AS is_constraint,
            CASE WHEN k.condeferred THEN 'deferred' WHEN k.condeferrable THEN 'immediate' END AS initially,
            CASE WHEN i.indisexclusion THEN k.conexclop::regoperator[]::text END AS exclusion
        FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam
            LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.contype IN ('p', 'u', 'x')
        WHERE i.indrelid >= 16384 AND c.relnamespace <> 'pg_toast'::regnamespace
    )
    SELECT i.indrelid, i.relname, i.indisunique, i.indisprimary, i.indisvalid, i.predicate, i.is_constraint,
        i.definition, nullif(i.amname::text, 'btree'), i.initially, i.exclusion,
        i.indisunique AND i.definition LIKE '%) NULLS NOT DISTINCT%',
        n >= i.indnkeyatts, a.attname, CASE WHEN a.attname IS NULL THEN pg_get_indexdef(i.indexrelid, n + 1, true) END,
        i.indoption[n], (SELECT opcname FROM pg_opclass WHERE oid = i.indclass[n] AND NOT opcdefault),
        CASE WHEN i.indcollation[n] NOT IN (0, coalesce(a.attcollation, 100))
            THEN i.indcollation[n]::regcollation::text END
    FROM i CROSS JOIN generate_series(0, i.indnatts - 1) n
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[n])
    ORDER BY i.indrelid, i.relname, n"""

CONSTRAINTS = """
    SELECT k.conrelid, k.contype::text, k.conname, k.convalidated, pg_get_expr(k.conbin, k.conrelid),
        ARRAY(SELECT attname::text FROM unnest(k.conkey) WITH ORDINALITY u(num, place)
              JOIN pg_attribute ON (attrelid, attnum) = (k.conrelid, num) ORDER BY place),
        k.confrelid, k.confrelid::regclass::text,
        ARRAY(SELECT attname::text FROM unnest(k.confkey) WITH ORDINALITY u(num, place)
              JOIN pg_attribute ON (attrelid, attnum) = (k.confrelid, num) ORDER BY place),
        CASE WHEN k.contype = 'f' OR NOT k.convalidated THEN pg_get_constraintdef(k.oid) END,
        k.contype = 'c' AND k.connoinherit,
        k.contype = 'f' AND EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid AND tgenabled = 'D')
    FROM pg_constraint k
    WHERE k.conrelid >= 16384 AND k.conparentid = 0
        AND (k.contype IN ('c', 'f') OR k.contype = 'n' AND NOT k.convalidated)
    ORDER BY k.conname"""

# The attributes of the aggregate `p`.
_AGGREGATE = """
    SELECT json_build_object(
        'returns', pg_get_function_result(p.oid), 'parallel', p.proparallel, 'kind', nullif(aggkind::text, 'n'),
        'step', aggtransfn::text, 'state', format_type(aggtranstype, NULL), 'initial', quote_literal(agginitval),
        'final', nullif(aggfinalfn::text, '-'), 'combine', nullif(aggcombinefn::text, '-'),
        'serial', nullif(aggserialfn::text, '-'), 'deserial', nullif(aggdeserialfn::text, '-'),
        'moving step', nullif(aggmtransfn::text, '-'), 'moving inverse', nullif(aggminvtransfn::text, '-'),
        'moving initial', quote_literal(aggminitval), 'moving final', nullif(aggmfinalfn::text, '-'),
        'sort', nullif(aggsortop, 0)::regoperator::text)
    FROM pg_aggregate WHERE aggfnoid = p.oid"""

# kind, name, owning table, source, attributes; a kind with no attributes is met but not compared.
# A sequence of an unlogged table is not called unlogged: whether it is depends on the server's version.
DEFINITIONS = f"""{RELATIONS}
    SELECT 'view', r.name, NULL, r.source, json_build_object(
        'as', rtrim(pg_get_viewdef(r.oid), ';'), 'materialized', r.relkind = 'm',
        'with', (SELECT string_agg(o, ', ' ORDER BY o) FROM unnest(r.reloptions) o),
        'indexes', (SELECT string_agg(d, '; ' ORDER BY d)
                    FROM pg_index i, pg_get_indexdef(i.indexrelid) d WHERE i.indrelid = r.oid))
    FROM r WHERE r.relkind IN ('v', 'm')
    UNION ALL SELECT 'sequence', r.name, t.name, r.source, json_build_object(
        'column', a.attname, 'type', format_type(s.seqtypid, NULL), 'start', s.seqstart, 'increment', s.seqincrement,
        'min', s.seqmin, 'max', s.seqmax, 'cache', s.seqcache, 'cycle', s.seqcycle,
        'unlogged', r.relpersistence = 'u' AND t.relpersistence IS DISTINCT FROM 'u')
    FROM r JOIN pg_sequence s ON s.seqrelid = r.oid
        LEFT JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = r.oid
            AND d.refclassid = 'pg_class'::regclass AND d.deptype IN ('a', 'i')
        LEFT JOIN r t ON t.oid = d.refobjid
        LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    UNION ALL SELECT 'trigger', g.tgname, r.name, NULL, json_build_object(
        'fires', replace(pg_get_triggerdef(g.oid), 'TRIGGER ' || quote_ident(g.tgname) || ' ', 'TRIGGER '),
        'enabled', nullif(g.tgenabled::text, 'O'))
    FROM pg_trigger g JOIN r ON r.oid = g.tgrelid WHERE NOT g.tgisinternal AND g.tgparentid = 0
    UNION ALL SELECT 'policy', p.polname, r.name, NULL, json_build_object(
        'for', p.polcmd, 'restrictive', NOT p.polpermissive,
        'to', (SELECT string_agg(o::regrole::text, ', ' ORDER BY o::regrole::text)
               FROM unnest(p.polroles) o WHERE o > 0),
        'using', pg_get_expr(p.polqual, r.oid), 'check', pg_get_expr(p.polwithcheck, r.oid))
    FROM pg_policy p JOIN r ON r.oid = p.polrelid
    UNION ALL SELECT 'rule', w.rulename, r.name, NULL, json_build_object(
        'does', pg_get_ruledef(w.oid), 'enabled', nullif(w.ev_enabled::text, 'O'))
    FROM pg_rewrite w JOIN r ON r.oid = w.ev_class WHERE w.rulename <> '_RETURN'
    UNION ALL SELECT CASE p.prokind WHEN 'a' THEN 'aggregate' ELSE 'routine' END,
        {_name("n.nspname", "p.proname")} || '(' || oidvectortypes(p.proargtypes) || ')', NULL, NULL,
        CASE WHEN p.prokind = 'a' THEN ({_AGGREGATE}) ELSE json_build_object(
            'arguments', pg_get_function_arguments(p.oid), 'returns', pg_get_function_result(p.oid),
            'language', l.lanname, 'volatility', p.provolatile, 'strict', p.proisstrict, 'parallel', p.proparallel,
            'security definer', p.prosecdef, 'leakproof', p.proleakproof, 'set', array_to_string(p.proconfig, ', '),
            'printed', p.prosqlbody IS NOT NULL,
            CASE WHEN l.lanname IN ('sql', 'plpgsql') THEN 'does' ELSE 'source' END,
            coalesce(pg_get_function_sqlbody(p.oid), p.prosrc)) END
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
    WHERE {_own("pg_proc", "p.oid")}
    UNION ALL SELECT CASE t.typtype WHEN 'e' THEN 'enum' WHEN 'd' THEN 'domain' ELSE 'type' END,
        {_name("n.nspname", "t.typname")}, NULL, NULL, CASE t.typtype
            WHEN 'e' THEN json_build_object('labels', (
                SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
                FROM pg_enum WHERE enumtypid = t.oid))
            WHEN 'd' THEN json_build_object(
                'type', format_type(t.typbasetype, t.typtypmod), 'not null', t.typnotnull, 'default', t.typdefault,
                'collation', nullif(t.typcollation, 0)::regcollation::text,
                'check', (SELECT string_agg(pg_get_expr(conbin, 0), ' AND ') FROM pg_constraint WHERE contypid = t.oid),
                'not valid', (SELECT bool_or(NOT convalidated) FROM pg_constraint WHERE contypid = t.oid))
            WHEN 'c' THEN json_build_object('fields', (
                SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = t.typrelid AND NOT attisdropped)) END
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace LEFT JOIN pg_class c ON c.oid = t.typrelid
    WHERE t.typtype <> 'm' AND t.typcategory <> 'A' AND coalesce(c.relkind, 'c') = 'c' AND {_own("pg_type", "t.oid")}
    UNION ALL SELECT 'extension', extname, NULL, NULL,
        json_build_object('version', extversion, 'schema', extnamespace::regnamespace::text)
    FROM pg_extension WHERE extname <> 'plpgsql'
    UNION ALL SELECT 'schema', nspname, NULL, NULL, json_build_object() FROM pg_namespace n
    WHERE nspname <> 'public' AND nspname !~ '^pg_' AND {_own("pg_namespace", "n.oid")}
    UNION ALL SELECT 'foreign table', r.name, NULL, NULL, NULL FROM r WHERE r.relkind = 'f'
""" + "".join(
    _unread(kind, catalog)
    for kind, catalog in {
        "cast": "pg_cast",
        "collation": "pg_collation",
        "event trigger": "pg_event_trigger",
        "foreign server": "pg_foreign_server",
        "operator": "pg_operator",
        "operator class": "pg_opclass",
        "publication": "pg_publication",
        "statistics object": "pg_statistic_ext",
        "text search configuration": "pg_ts_config",
        "text search dictionary": "pg_ts_dict",
    }.items()
)

# kind, name, column, role, privilege, whether it may be passed on, and whether every new object has it.
# The roles that the harness makes for a run are the database's owner and the members that are named after it.
# A row with no role is a right that the owner needs in order to use the object, and has revoked from itself.
GRANTS = f"""{RELATIONS}, acl(kind, name, attname, owner, rights) AS (
        SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' WHEN relkind = 'S' THEN 'sequence' ELSE 'table' END,
            name, NULL::text, relowner, relacl
        FROM r WHERE relacl IS NOT NULL
        UNION ALL SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
            r.name, a.attname::text, r.relowner, a.attacl
        FROM r JOIN pg_attribute a ON a.attrelid = r.oid
        WHERE a.attrelid >= 16384 AND a.attacl IS NOT NULL AND NOT a.attisdropped
        UNION ALL SELECT 'routine', {_name("n.nspname", "p.proname")} || '(' || oidvectortypes(p.proargtypes) || ')',
            NULL, p.proowner, coalesce(p.proacl, acldefault('f', p.proowner))
        FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE {_own("pg_proc", "p.oid")}
        UNION ALL SELECT 'schema', nspname::text, NULL, nspowner, nspacl
        FROM pg_namespace n WHERE nspname = 'public' OR nspname !~ '^pg_' AND {_own("pg_namespace", "n.oid")}
        UNION ALL SELECT 'default privileges',
            CASE defaclobjtype WHEN 'r' THEN 'tables' WHEN 'S' THEN 'sequences' WHEN 'f' THEN 'routines'
                WHEN 'T' THEN 'types' WHEN 'n' THEN 'schemas' ELSE 'large objects' END
            || coalesce(' in ' || nullif(defaclnamespace, 0)::regnamespace::text, ''), NULL, defaclrole, defaclacl
        FROM pg_default_acl
    )
    SELECT DISTINCT acl.kind, acl.name, acl.attname, coalesce(g.rolname::text, 'PUBLIC'), x.privilege_type,
        x.is_grantable, acl.kind = 'routine' AND x.grantee = 0
    FROM acl CROSS JOIN aclexplode(acl.rights) x LEFT JOIN pg_roles g ON g.oid = x.grantee
        JOIN pg_database d ON d.datname = current_database()
    WHERE x.grantee NOT IN (acl.owner, d.datdba) AND (x.grantee = 0 OR NOT (
        starts_with(g.rolname, 'harness_') AND starts_with(g.rolname, pg_get_userbyid(d.datdba))))
    UNION ALL SELECT kind, name, NULL, NULL, needed, false, false
    FROM acl, unnest(CASE WHEN kind IN ('table', 'view') THEN ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']
        WHEN kind IN ('sequence', 'schema') THEN ARRAY['USAGE'] WHEN kind = 'routine' THEN ARRAY['EXECUTE'] END) needed
    WHERE attname IS NULL AND NOT rights @> makeaclitem(owner, owner, needed, false)
        AND NOT rights @> makeaclitem(0, owner, needed, false)
    ORDER BY 1, 2, 3, 4, 5"""

HAS_LARGE_OBJECTS = "SELECT EXISTS (SELECT FROM pg_catalog.pg_largeobject_metadata)"

# Only a superuser may read pg_largeobject itself. An object is read in parts, for it can be larger than any value.
# The server leaves the join out of a query that only counts.
LARGE_OBJECTS = """(
    SELECT m.oid::bigint AS oid, d.content
    FROM pg_catalog.pg_largeobject_metadata m LEFT JOIN LATERAL (
        WITH RECURSIVE part(size, digest) AS (
            SELECT 0::bigint, ''::bytea
            UNION ALL SELECT size + length(bytes), sha256(bytes)
            FROM part, pg_catalog.lo_get(m.oid, size, 1048576) bytes WHERE length(bytes) > 0
        )
        SELECT max(size) || ' bytes, digest ' || left(encode(sha256(string_agg(digest, '' ORDER BY size)), 'hex'), 16)
        FROM part
    ) d(content) ON true
) pg_largeobject"""
