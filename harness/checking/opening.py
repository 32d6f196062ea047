"""From the options of `check` to a run whose base's store is built."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.checking.base import find_base
from harness.checking.base_store import BaseStore
from harness.checking.declarations import limited_to_the_branch
from harness.checking.old_release import old_release
from harness.checking.repository import Repository
from harness.checking.run import CheckRun
from harness.checking.setup import Setup, with_variables
from harness.errors import InputError
from harness.report import files
from harness.results import Measurement
from harness.run.runner import pool_for
from harness.run.server_pool import ServerPool
from harness.suite.loading import BASE_STORE, Matrix, load, normalised

_OF_THE_POOL = ("servers", "server_versions", "keep")
_LEAVES_NO_TRACE = {"PYTHONDONTWRITEBYTECODE": "1"}
_USUAL_OUT, _STORE_FOLDER = Path("reports/latest"), "base-store"


@contextmanager
def opened_check(
    options: Mapping[str, Any],
    start: Path,
    say: Callable[[str], object],
    pool: ServerPool | None = None,
    progress: int | None = None,
    *,
    writes_reports: bool = False,
) -> Iterator[CheckRun]:
    """`say` hears what was found before any of it runs. With `writes_reports`, they need no `out`."""
    start = start.resolve()
    given = normalised({name: value for name, value in options.items() if name not in ("base", "tool")})
    repository = Repository.around(start)
    out = start / given["out"] if "out" in given else _usual_out(repository, start) if writes_reports else None
    if out:
        _clear(out, is_ours="out" not in given or not out.exists())
    base = find_base(repository, options.get("base"))
    setup = Setup.find(given, start, options.get("tool"))
    if not setup.folder.is_relative_to(repository.root):
        raise InputError(f"{setup.file} is outside the repository {repository.root}. Move it into the project.")
    setup.check_downgrade()
    for line in filter(None, [f"Base:    {base}", *setup.account(), base.remark]):
        say(line)
    with pool_for(pool, given, progress) as servers:
        scratch = servers.folder.path
        store = BaseStore(setup, base, old_release(setup, repository, base, scratch), say)
        store.build(servers, scratch / BASE_STORE)
        if out:  # to read beside a finding, and to give to `run`
            shutil.copytree(scratch / BASE_STORE, out / _STORE_FOLDER)
        run_options = {name: value for name, value in setup.run_options.items() if name not in _OF_THE_POOL}
        matrix = _matrix(store, run_options, start, scratch / BASE_STORE)
        models = setup.models_of(setup.project, matrix.suite.subject)
        within = setup.folder / setup.project.folder if setup.project else setup.folder
        added = [
            file for file in repository.added_since(base.commit) if (repository.root / file).is_relative_to(within)
        ]
        models = models and with_variables(models, _LEAVES_NO_TRACE)
        with CheckRun(
            store, models, added, run_options, folder=start, pool=servers, default_out=out, matrix=matrix
        ) as run:
            yield run


def _matrix(store: BaseStore, options: dict[str, Any], start: Path, path: Path) -> Matrix:
    setup = store.setup
    data = setup.data(next(iter(store.learnt.values())).answers)
    data["stores"] = [str(path), *setup.stores]
    data.setdefault("engines", setup.engines[0])
    if "stores" in options:
        options = options | {"stores": [BASE_STORE, *options["stores"]]}
    matrix = load(options, start, (data, setup.file, setup.folder))
    subject = with_variables(matrix.suite.subject, _LEAVES_NO_TRACE)
    if not subject.fresh:  # without one, a migration that was edited after it shipped would pass
        subject = subject.model_copy(
            update={"fresh": setup.steps_of("install") if setup.keys.install else subject.upgrade}
        )
    # A tool need not create each of its ledgers, so those are no claims of the suite's.
    inherited = {**matrix.inherited, "ledger": matrix.inherited.get("ledger", 0) + len(setup.tools_ledgers)}
    suite = matrix.suite.model_copy(update={"subject": subject})
    matrix = replace(matrix, suite=suite, inherited=inherited, previous=BASE_STORE)
    return limited_to_the_branch(matrix, setup.own, store.old.own)


def _usual_out(repository: Repository, start: Path) -> Path:
    """As for `run`, unless the project has committed its reports."""
    if Repository(start).listed("ls-files", "--", str(_USUAL_OUT)):
        return Path(repository.git("rev-parse", "--absolute-git-dir").removesuffix("\n"), "upgrade-harness")
    return start / _USUAL_OUT


def _clear(out: Path, *, is_ours: bool) -> None:
    """If the base cannot be built, nobody can take an earlier report for this one's."""
    files.write_unfinished(Measurement(format=1, cells=(), incomplete=True, exit_status=3), out)
    shutil.rmtree(out / _STORE_FOLDER, ignore_errors=True)
    if is_ours and not (out / ".gitignore").exists():
        files.write_whole(out / ".gitignore", "*\n")
