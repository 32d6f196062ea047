"""Every migration of Django's own apps, under strict: a real and correct upgrade, to show false alarms."""

import sys

import pytest
from support.lab import codes
from support.projects import engines

MANAGE = """
import sys
from urllib.parse import urlsplit

import django, pymysql
from django.conf import settings
from django.core.management import call_command
from django.db import connection

APPS = ["contenttypes", "auth", "admin", "sessions", "sites", "flatpages", "redirects"]
ROWS = [
    "auth_user (password, last_login, is_superuser, username, first_name, last_name, email, is_staff, is_active, date_joined) VALUES ('x', '2014-09-02 10:00', TRUE, 'zoe', 'Zoë', 'Ng', 'z@example.com', TRUE, TRUE, '2014-09-02 09:00')",
    "auth_group (name) VALUES ('editors')",
    "auth_user_groups (user_id, group_id) VALUES (1, 1)",
    "auth_group_permissions (group_id, permission_id) VALUES (1, 1)",
    "django_admin_log (action_time, object_repr, action_flag, change_message, content_type_id, user_id) VALUES ('2014-09-02 11:00', 'a', 1, '', 1, 1)",
    "django_session VALUES ('abc', 'def', '2014-09-16 10:00')",
    "django_flatpage (url, title, content, enable_comments, template_name, registration_required) VALUES ('/a/', 'A', 'Text', FALSE, '', FALSE)",
    "django_flatpage_sites (flatpage_id, site_id) VALUES (1, 1)",
    "django_redirect (old_path, new_path, site_id) VALUES ('/b/', '/a/', 1)",
]

pymysql.install_as_MySQLdb()
url = urlsplit(sys.argv[1])
database = {"ENGINE": "django.db.backends." + url.scheme.replace("sqlite", "sqlite3"), "NAME": url.path[1:]}
database |= {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password}
settings.configure(DATABASES={"default": database}, INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS], SITE_ID=1)
django.setup()
if sys.argv[2:] == ["first"]:
    for app in APPS:
        call_command("migrate", app, "0001", skip_checks=True)
    connection.cursor().execute("UPDATE django_content_type SET name = model")
    for row in ROWS:
        connection.cursor().execute("INSERT INTO " + row)
else:
    call_command("migrate", skip_checks=True)
"""
SUITE = f"""
strict = true
stores = "first"
[subject]
upgrade = "{sys.executable} manage.py {{dsn}}"
fresh = "{sys.executable} manage.py {{dsn}}"
"""
DECLARATIONS = """
[[drop]]
table = "django_content_type"
columns = "name"
[[alter]]
table = "auth_user"
objects = "last_login"
"""


@pytest.mark.parametrize("engine", engines())
def test_only_what_django_meant_to_give_up_is_reported(lab, engine):
    engine = lab.serving(engine)
    lab.write("manage.py", MANAGE)
    populate = f"{sys.executable} manage.py {{dsn}} first"
    recorded = lab.cli("record", "--populate", populate, "--engine", engine, "--out", "first", engines=[engine])
    assert recorded.returncode == 0, recorded.stderr
    lab.write("upgrade-harness.toml", SUITE)
    (run,) = lab.cells(engines=[engine])
    assert codes(run.result) == {"rows.column-dropped django_content_type", "schema.not-null-lost auth_user"}
    lab.write("upgrade-harness.toml", SUITE + DECLARATIONS)
    (run,) = lab.cells(engines=[engine])
    assert (run.result.verdict, codes(run.result)) == ("pass", set())
