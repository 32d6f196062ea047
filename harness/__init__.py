"""Will this upgrade carry the databases that our users really have?"""

__version__ = "0.1.0"
