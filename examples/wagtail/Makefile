RELEASE = 4.2.4
ENGINES ?= sqlite postgres
POPULATE = build/old/bin/python populate.py {url}

include ../example.mk

build/old/ready:
	$(call install_python,2023-06-01,wagtail==$(RELEASE) dj-database-url psycopg2-binary)

build/new/ready:
	$(call install_python,2026-12-24,wagtail==8.1.1 dj-database-url 'psycopg[binary]')
