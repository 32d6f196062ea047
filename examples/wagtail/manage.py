"""A whole Wagtail site, for either release: python manage.py URL COMMAND..."""

import sys

import dj_database_url
import django
from django.conf import settings
from django.core.management import execute_from_command_line


def set_up(url: str) -> None:
    settings.configure(
        DATABASES={"default": dj_database_url.parse(url.replace("+psycopg:", ":"))},
        INSTALLED_APPS=[
            "wagtail.contrib.search_promotions",
            "wagtail.search",
            "wagtail",
            "django.contrib.auth",
            "django.contrib.contenttypes",
        ],
        SECRET_KEY="for an example",
        STATIC_URL="/static/",
        USE_TZ=True,
    )
    django.setup()


if __name__ == "__main__":
    set_up(sys.argv[1])
    execute_from_command_line(["manage.py", *sys.argv[2:]])
