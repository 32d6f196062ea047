"""Run the downgrades that a package ships and has no command for.

python alembic_down.py PACKAGE FOLDER REVISION URL
"""

import logging
import sys
from importlib.resources import files

from alembic import command
from alembic.config import Config

package, folder, revision, url = sys.argv[1:]
logging.basicConfig()  # or env.py looks for a file of settings
config = Config()
config.set_main_option("script_location", str(files(package) / folder))
config.set_main_option("sqlalchemy.url", url.replace("%", "%%"))
command.downgrade(config, revision)
