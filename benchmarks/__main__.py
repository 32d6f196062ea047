"""python -m benchmarks [NAME ...]"""

import subprocess
import sys

NAMES = (
    "startup",
    "peer",
    "cell",
    "use",
    "locks",
    "rolling",
    "fill",
    "check",
    "aimed",
    "ceremony",
    "tables",
    "workers",
    "schemas",
    "rows",
    "growth",
    "restore",
    "attribution",
    "faults_caught",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)}. There are: {', '.join(NAMES)}.")
failures = 0
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    # A process each, so that none finds another's imports, caches or memory.
    failures += bool(subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode)
sys.exit(bool(failures))
