"""Migration tools, one data file each."""

from pathlib import Path

FOLDER = Path(__file__).parent / "files"
