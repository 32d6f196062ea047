"""The way back of Django's own apps, from their latest migrations to their first."""

import subprocess
import sys

import pytest

MANAGE = """
import sys
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.core.management import call_command

APPS = ["admin", "auth", "contenttypes", "redirects", "sites"]  # all that have more than one migration

url = urlsplit(sys.argv[2])
database = {"ENGINE": "django.db.backends.sqlite3", "NAME": url.path[1:]}
if url.scheme != "sqlite":
    database |= {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password}
    database["ENGINE"] = f"django.db.backends.{url.scheme}"
if url.scheme == "mysql":
    import pymysql

    pymysql.install_as_MySQLdb()
settings.configure(DATABASES={"default": database}, INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS])
django.setup()
if sys.argv[1] == "latest":
    call_command("migrate", skip_checks=True)
else:
    for app in APPS:
        call_command("migrate", app, "0001", skip_checks=True)
"""

ROWS = """
INSERT INTO auth_user (password, last_login, is_superuser, username, first_name, last_name, email,
                       is_staff, is_active, date_joined)
VALUES ('!', '2020-01-02 03:04:05', FALSE, 'ann', 'Ann', 'Lee', 'ann@example.org', TRUE, TRUE, '2020-01-01 00:00:00');
INSERT INTO auth_group (name) VALUES ('editors');
"""

SUITE = f"""
stores = "stores"
drop = [{{ table = "django_content_type", columns = "name" }}]

[subject]
upgrade = "{sys.executable} manage.py latest {{dsn}}"
downgrade = "{sys.executable} manage.py first {{dsn}}"
"""

WIDENED = {"auth_group.name", *(f"auth_user.{name}" for name in ("username", "first_name", "last_name", "email"))}


@pytest.mark.nightly
@pytest.mark.parametrize(("engine", "refused"), [("sqlite", set()), ("postgres", WIDENED), ("mysql", WIDENED)])
def test_only_longer_texts_stop_the_way_back(lab, engine, refused):
    lab.write("manage.py", MANAGE)
    database = lab.database(engine)
    subprocess.run([sys.executable, "manage.py", "first", database.placeholders()["dsn"]], cwd=lab.folder, check=True)
    lab.run(database, ROWS)
    recording = lab.cli("record", database.placeholders()["url"], "--out", "stores/first", engines=[engine])
    assert recording.returncode == 0, recording.stderr
    lab.write("upgrade-harness.toml", SUITE)

    (run,) = lab.cells(engines=[engine])

    ours = [found for found in run.result.findings if found.code.startswith("downgrade.")]
    assert {(found.code, f"{found.table}.{found.object}") for found in ours} == {
        ("downgrade.not-restored", "django_content_type.name"),
        ("downgrade.null-filled", "auth_user.last_login"),
        *(("downgrade.row-refused", column) for column in refused),
    }, "\n".join(found.message for found in ours)
