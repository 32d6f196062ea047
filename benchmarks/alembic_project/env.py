import os

import sqlalchemy as sa
from alembic import context
from models import metadata
from story import FAULT, IS_FAULTY

engine = context.config.attributes.get("connection") or sa.create_engine(os.environ["APP_URL"])
with engine.connect() as connection:
    if FAULT == "cascade":
        connection.exec_driver_sql(f"PRAGMA foreign_keys = {IS_FAULTY}")
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()
    if FAULT == "second run" and sa.inspect(connection).has_table("role"):
        once = "" if IS_FAULTY else " WHERE NOT EXISTS (SELECT 1 FROM role)"
        connection.exec_driver_sql(f"INSERT INTO role (name) SELECT 'admin'{once}")
    connection.commit()
