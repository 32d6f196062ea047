"""Will this upgrade carry the databases that our users really have?"""

import logging

__version__ = "0.2.0"

logging.getLogger(__name__).addHandler(logging.NullHandler())
