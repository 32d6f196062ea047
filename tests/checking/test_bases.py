"""Which commit is the base, and what `check` says where it cannot go on."""

import pytest
from support.branches import Branch, failures

from harness import api
from harness.checking.base import find_base
from harness.checking.repository import Repository

MANAGE = "import django"


@pytest.fixture
def remote(branch):
    """Its default branch is trunk, which has gone on since feature left it."""
    branch.scripts("CREATE TABLE customer (id integer PRIMARY KEY, fax text)")
    branch.ship()
    branch.git("tag", "fork")
    branch.write("migrations/2.sql", "ALTER TABLE customer DROP COLUMN fax")
    branch.commit()
    branch.git("checkout", "-qb", "trunk", "main")
    branch.commit()
    return branch


@pytest.fixture
def clone(remote, pool):
    def cloned(*flags):
        folder = remote.folder.with_name("clone")
        remote.git("clone", "-q", "--branch", "feature", *flags, f"file://{remote.folder}", folder)
        return remote.enter_context(Branch(pool, folder))

    return cloned


def base_of(branch, ref=None):
    return find_base(Repository.around(branch.folder), ref)


def test_the_default_is_the_merge_base_with_the_remotes_default_branch(remote, clone):
    ours, fork = clone(), remote.git("rev-parse", "fork")
    assert (base_of(ours).commit, "origin/trunk" in base_of(ours).how) == (fork, True)
    assert base_of(ours, "origin/trunk...").commit == fork
    named = base_of(ours, "origin/trunk")
    assert named.commit == remote.git("rev-parse", "trunk")
    assert "has 1 commit that this branch lacks" in named.remark
    assert failures(ours.check()) == {"rows.column-dropped customer.fax"}


@pytest.mark.parametrize("flags", [[], ["--no-single-branch"]])
@pytest.mark.parametrize("ref", [None, "HEAD~1", "origin/trunk..."])
def test_a_shallow_clone_is_told_how_to_deepen(clone, flags, ref):
    with pytest.raises(api.InputError, match=r"shallow.*git fetch --unshallow.*fetch-depth: 0"):
        clone("--depth=1", *flags).check(base=ref)


def test_a_shallow_clone_will_do_if_it_has_the_base(clone):
    assert failures(clone("--depth=2").check(base="HEAD~1")) == {"rows.column-dropped customer.fax"}


def test_a_clone_that_knows_no_default_branch(clone):
    with pytest.raises(api.InputError, match="git remote set-head origin --auto"):
        clone("--single-branch").check()


@pytest.mark.parametrize(("ref", "says"), [("trunk", "origin/trunk"), ("frok", "'fork'"), ("--all", ""), ("a\0b", "")])
def test_an_unknown_ref(clone, ref, says):
    with pytest.raises(api.InputError, match=f"Unknown base.*{says}"):
        clone().check(base=ref)


def test_no_repository_and_no_commit(branch):
    with pytest.raises(api.InputError, match="is in no git repository"):
        branch.check()
    branch.git("init", "-q")
    with pytest.raises(api.InputError, match="no commit yet"):
        branch.check()


def test_a_base_that_cannot_migrate_leaves_no_earlier_report(remote):
    assert remote.check(out="out").exit_status == 0
    remote.write("migrations/2.sql", "ALTER TABLE nowhere DROP COLUMN fax")
    remote.ship()
    with pytest.raises(api.HarnessError, match=r"(?s)cannot migrate.*no such table: nowhere.*another --base"):
        remote.check(out="out")
    assert api.report(remote.folder / "out").exit_status == 3


def test_a_submodule_is_copied_as_the_base_pins_it(remote, pool):
    (remote.folder.parent / "outer").mkdir()
    outer = remote.enter_context(Branch(pool, remote.folder.parent / "outer"))
    outer.write("upgrade-harness.toml", '[subject]\nupgrade = { call = "db.migrate:main", args = ["{path}"] }')
    outer.git("init", "-q")
    outer.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", remote.folder, "db")
    outer.ship()
    outer.git("-C", "db", "checkout", "-q", "origin/feature")
    assert failures(outer.check()) == {"rows.column-dropped customer.fax"}


@pytest.mark.parametrize(
    ("files", "options", "says"),
    [
        ([], {}, "Found no migration tool.*Alembic.*--upgrade"),
        (["manage.py", "api/alembic.ini"], {}, r"(?s)--tool django .*--tool alembic .*api/alembic.ini"),
        (["a/manage.py", "b/manage.py"], {"tool": "django"}, r"(?s)--tool a/manage.py .*--tool b/manage.py"),
        (["a/manage.py", "b/manage.py"], {"tool": "b/manage.py"}, "has no Django project, so there is no old store"),
        (["manage.py"], {"tool": "alembic"}, "Found no migration tool"),
        (["manage.py"], {"suite": "ownership"}, "own suite"),
        ([], {"upgrade": "migrate {url}", "downgrade": True}, "--downgrade CMD"),
    ],
)
def test_two_tools_or_none(branch, files, options, says):
    branch.ship()
    for name in files:
        branch.write(name, MANAGE)
    with pytest.raises(api.InputError, match=says):
        branch.check(**options)
