"""The tables in which migration tools record what has run. A name alone proves nothing, so columns count too."""

from harness.schema import Table

_FLYWAY = (
    "installed_rank version description type script checksum installed_by installed_on execution_time success "
    "version_rank"
)
_LIQUIBASE = (
    "id author filename dateexecuted orderexecuted exectype md5sum description comments tag liquibase contexts labels "
    "deployment_id"
)
_SQITCH_ENTRY = "project note committed_at committer_name committer_email planned_at planner_name planner_email"
# By name: each form in which a tool writes it, as the columns that it may have.
_FORMS = {
    "alembic_version": ["version_num"],
    "django_migrations": ["id app name applied"],
    "flyway_schema_history": [_FLYWAY],
    "schema_version": [_FLYWAY, "id version name description applied applied_at applied_on updated_at lock upgraded"],
    "_prisma_migrations": [
        "id checksum finished_at migration_name logs rolled_back_at started_at applied_steps_count script"
    ],
    "databasechangelog": [_LIQUIBASE],
    "databasechangeloglock": ["id locked lockgranted lockedby"],
    "schema_migrations": ["id version dirty inserted_at filename name applied_at created_at statements checksum"],
    "ar_internal_metadata": ["key value created_at updated_at"],
    "knex_migrations": ["id name batch migration_time"],
    "knex_migrations_lock": ["index is_locked"],
    "sequelizemeta": ["name createdat updatedat"],
    "goose_db_version": ["id version_id is_applied tstamp"],
    "_sqlx_migrations": ["version description installed_on success checksum execution_time"],
    "__efmigrationshistory": ["migrationid productversion migration_id product_version"],
    "__efmigrationslock": ["id timestamp"],
    "__drizzle_migrations": ["id hash created_at name applied_at"],
    "__diesel_schema_migrations": ["version run_on"],
    "atlas_schema_revisions": [
        "version description type applied total executed_at execution_time error error_stmt hash partial_hashes "
        "operator_version"
    ],
    "_yoyo_log": ["id migration_hash migration_id operation username hostname comment created_at_utc"],
    "_yoyo_migration": ["id ctime migration_hash migration_id applied_at_utc"],
    "_yoyo_version": ["version installed_at_utc"],
    "yoyo_lock": ["locked ctime pid"],
    "doctrine_migration_versions": ["version executed_at execution_time"],
    "pgmigrations": ["id name run_on"],
    "kysely_migration": ["name timestamp"],
    "kysely_migration_lock": ["id is_locked"],
    "typeorm_metadata": ["type database schema table name value"],
}
# An application may well have a table of these names, so these need exactly the tool's columns.
_EXACT_FORMS = {
    "migrations": ["id timestamp name", "id migration batch"],  # TypeORM's and Laravel's
    # Sqitch's, where its registry is the database itself.
    "releases": ["version installed_at installer_name installer_email"],
    "projects": ["project uri created_at creator_name creator_email"],
    "changes": [f"change_id script_hash change {_SQITCH_ENTRY}"],
    "tags": [f"tag_id tag change_id {_SQITCH_ENTRY}"],
    "dependencies": ["change_id type dependency dependency_id"],
    "events": [f"event change_id change requires conflicts tags {_SQITCH_ENTRY}"],
}
_SQITCH = ("releases", "projects", "changes", "tags", "dependencies", "events")  # in a schema of its own
# These may have no column beyond their forms. The rest may have a few, which another release of the tool added.
_COMMON_NAMES = ("schema_version", "schema_migrations")


def is_known_ledger(table: Table) -> bool:
    schema, _, name = table.name.lower().rpartition(".")
    columns = {column.name.lower() for column in table.columns}
    if schema == "sqitch":
        return name in _SQITCH
    if name.startswith("alembic_version_"):
        name = "alembic_version"
    if any(columns == set(form.split()) for form in _EXACT_FORMS.get(name, ())):
        return True
    for form in _FORMS.get(name, ()):
        foreign = columns - set(form.split())
        if not foreign or (name not in _COMMON_NAMES and 2 * len(foreign) < len(columns)):
            return True
    return False
