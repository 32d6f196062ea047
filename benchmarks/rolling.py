"""What `--rolling` adds to a cell of fixture-18.0, against one run of the subject and one cell's overhead.

python -m benchmarks.rolling [ENGINE ...]
"""

import sys

from benchmarks.locks import ratios
from benchmarks.measuring import ENGINES, show

if __name__ == "__main__":
    show(ratio for engine in sys.argv[1:] or ENGINES for ratio in ratios(engine, "rolling"))
