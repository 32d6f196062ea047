"""Alembic and Django projects as people lay them out, each with a real database that no run may reach."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.lab import ROOT

BIN = Path(sys.executable).parent
ACTIVATED = os.pathsep.join([str(BIN), os.environ["PATH"]])


def engines(*in_every_run):
    """As parameters. The others are for the nightly run."""
    return [
        pytest.param(engine, marks=() if engine in in_every_run else pytest.mark.nightly)
        for engine in ("sqlite", "postgres", "mysql")
    ]


SECOND_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"

def upgrade():
    {body}
"""
SECOND_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]
    operations = [{operation}]
"""


def alembic_project(lab, url, upgrade="pass"):
    """As `alembic init` writes it, in a folder named alembic, with the tutorial's models."""
    from alembic import command
    from alembic.config import Config

    ini = lab.folder / "alembic.ini"
    command.init(Config(ini), str(lab.folder / "alembic"), package=True)
    ini.write_text(ini.read_text().replace("driver://user:pass@localhost/dbname", url))
    env = lab.folder / "alembic/env.py"
    env.write_text(
        env.read_text().replace("target_metadata = None", "from models import Base\ntarget_metadata = Base.metadata")
    )
    sample = ROOT / "examples/tutorial"
    shutil.copy(sample / "models.py", lab.folder)
    shutil.copy(sample / "migrations/versions/0001_customers.py", lab.folder / "alembic/versions")
    lab.write("seed.py", (sample / "seed.py").read_text().replace("sqlite:///app.db", url))
    lab.write("alembic/versions/0002.py", SECOND_REVISION.format(body=upgrade))


def django_project(lab, databases, apps=()):
    """As `django-admin startproject` writes it, with one app at its first migration."""
    from django.core.management import call_command

    call_command("startproject", "site_of_ours", lab.folder)
    with (lab.folder / "site_of_ours/settings.py").open("a") as settings:
        settings.write(f"DATABASES = {databases!r}\nINSTALLED_APPS = {[*apps, 'shop']!r}\n")
    lab.write("site_of_ours/urls.py", "urlpatterns = []")
    lab.write("shop/__init__.py", "")
    lab.write("shop/migrations/__init__.py", "")
    fields = '[("id", models.BigAutoField(primary_key=True)), ("name", models.CharField(max_length=80))]'
    first = SECOND_MIGRATION.format(operation=f'migrations.CreateModel("Customer", {fields})')
    lab.write("shop/migrations/0001_initial.py", first.replace('[("shop", "0001_initial")]', "[]"))
    lab.write(
        "shop/models.py",
        "from django.db import models\nclass Customer(models.Model):\n    name = models.CharField(max_length=80)\n",
    )
    lab.write("demo.json", '[{"model": "shop.customer", "pk": 1, "fields": {"name": "Zoë"}}]')


def django_settings(database):
    backend = {"sqlite": "sqlite3", "postgres": "postgresql", "mysql": "mysql"}[database.engine_name]
    parts = database.placeholders()
    place = {name.upper(): parts[name] for name in ("host", "port", "user", "password")}
    return {"ENGINE": f"django.db.backends.{backend}", "NAME": database.name, **place}


def environment_with(lab, *packages):
    uv = [BIN / "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, lab.folder / ".venv"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", lab.folder / ".venv", *packages], check=True)
    return lab.folder / ".venv/bin/python"
