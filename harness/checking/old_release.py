"""The base as a subject: its copy, made ready, and the commands that it had."""

import logging
import os
import shlex
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness.checking.base import Base
from harness.checking.choosing import twin_in
from harness.checking.copy import BaseCopy
from harness.checking.repository import Repository
from harness.checking.setup import Data, Setup, read_suite, running, suite_file_in, with_variables
from harness.errors import HarnessError, InputError
from harness.report.text import without_passwords
from harness.run import output
from harness.run.launchers import Launch
from harness.run.subject import SubjectRunner
from harness.suite.model import Subject
from harness.tools.installed import installed_tools
from harness.tools.projects import Project
from harness.validation import validate

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class OldRelease:
    """Each of its subjects has one job, as its `upgrade`."""

    folder: Path  # the twin of the suite's
    own: Data  # its suite file's, or nothing
    project: Project | None
    migrations: Subject
    fresh: Subject | None  # where a new install is made otherwise
    models: Subject | None


def old_release(setup: Setup, repository: Repository, base: Base, scratch: Path) -> OldRelease:
    copy = BaseCopy(repository, scratch.resolve() / "copy" / repository.root.name)
    repository.export(base.commit, copy.root)
    copy.repoint_paths(base.commit)
    folder = copy.twin_of(setup.folder)
    if not folder.is_dir():
        raise InputError(f"The base {base} has no folder {setup.folder.name}. Give a later commit with --base.")
    own = _suite_in(folder, setup)
    copy.copy_local_files()
    if setup.keys.prepare:
        _prepare(setup, folder, scratch)
    else:
        copy.link_dependencies()
    project = twin_in(folder, setup.project) if setup.project else None
    subject = _subject(setup, own, project, base)
    _add_helpers(setup, folder)

    def in_copy(subject: Subject) -> Subject:
        folders = [copy.root, folder, *([folder / project.folder] if project else [])]
        search_path = subject.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
        return with_variables(subject, copy.variables(folders, search_path if isinstance(search_path, str) else ""))

    migrations = running(subject, setup.steps_of("install") if setup.keys.install else subject.upgrade)
    fresh = running(subject, subject.fresh) if subject.fresh and subject.fresh != migrations.upgrade else None
    models = setup.models_of(project, subject)
    return OldRelease(folder, own, project, in_copy(migrations), fresh and in_copy(fresh), models and in_copy(models))


def _suite_in(folder: Path, setup: Setup) -> Data:
    """The branch may be mending it, so one that cannot be read counts as none."""
    try:
        same_name = folder / setup.file.name if setup.file else None
        file = same_name if "config" in setup.options else suite_file_in(folder)
        return read_suite(file) if file and file.exists() else {}
    except InputError as error:
        logger.warning("The base's suite file is left aside: %s", error)
        return {}


def _subject(setup: Setup, own: Data, project: Project | None, base: Base) -> Subject:
    new = setup.suite.subject
    if not setup.has_own_commands:
        assert setup.project
        if project is None:
            raise InputError(
                f"The base {base} has no {setup.project.tool.name} project, so there is no old store to upgrade. "
                "Give a later commit with --base, or say how the base builds its schema with `install` in [check]."
            )
        old = validate(Subject, setup.subject_from(project), project.tool.name)
        return old.model_copy(update={"timeout": new.timeout})
    if "upgrade" in setup.options or not isinstance(own.get("subject"), dict):
        return new
    try:
        old = validate(Subject, own["subject"], "The base's suite")
    except InputError as error:
        logger.info("The base runs the branch's commands: %s", error)
        return new
    # The branch may be adding what the base needs in order to run here.
    kept = {"timeout": new.timeout, "inherit": new.inherit, "virtualenv": old.virtualenv or new.virtualenv}
    return old.model_copy(update={"env": new.env | old.env, "fresh": old.fresh or new.fresh, **kept})


def _add_helpers(setup: Setup, folder: Path) -> None:
    """Those that `init` wrote since the base."""
    for name in {name for tool in installed_tools().values() for name in tool.helpers}:
        if (setup.folder / name).is_file() and not os.path.lexists(folder / name):
            shutil.copy(setup.folder / name, folder)


def _prepare(setup: Setup, folder: Path, scratch: Path) -> None:
    """The commands are given no database, and inherit none."""
    subject = setup.suite.subject.model_copy(update={"virtualenv": None, "folder": ".", "preload": []})
    runner = SubjectRunner(setup.suite.model_copy(update={"subject": subject}), folder, scratch)
    with closing(runner), runner.launchers.borrow() as launcher, tempfile.TemporaryDirectory(dir=scratch) as files:
        for command in setup.keys.prepare:
            launch = Launch(shlex.split(command), runner.inheritance.variables(), subject.timeout, Path(files))
            if problem := launcher.run(launch).problem(launch):
                lines, _ = output.telling_lines(output.read(Path(files, "output"), {}))
                said = [f"In the base's copy, `{command}` {problem}. Mend `prepare` in [check].", *lines]
                raise HarnessError(without_passwords("\n  ".join(said)))
