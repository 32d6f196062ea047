"""pg_dump's tar and directory formats."""

import gzip
import shutil
import tarfile

import pytest
from support.awkward import native_dump

from harness.errors import InputError
from harness.stores import dumps
from harness.stores.store import find_stores, load_store


@pytest.fixture
def original(lab):
    rows = "CREATE TABLE t AS SELECT md5(n::text) FROM generate_series(1, 999) n;\n"
    return lab.database("postgres", rows + "CREATE TABLE empty (a int);\nGRANT SELECT ON t TO PUBLIC")


def test_each_format_is_a_store_in_a_folder_and_comes_back_whole(lab, original):
    tar = native_dump(original, "--format=tar")
    lab.write("stores/a.tar", tar)
    lab.write("stores/b.tar.gz", gzip.compress(tar))
    native_dump(original, "--format=directory", f"--file={lab.folder}/stores/c")
    native_dump(original, "--format=directory", "--compress=0", "--inserts", f"--file={lab.folder}/stores/d")
    with tarfile.open(lab.folder / "stores/other.tar", "w") as other:
        other.add(lab.write("notes.txt", "no dump"), "notes.txt")
    stores = find_stores(lab.folder / "stores", [])
    assert [store.name for store in stores] == ["a", "b", "c", "d"]
    for store in stores:
        assert "GRANT SELECT" in "".join(dumps.text_of(store.path))
        assert lab.run(lab.shared.restore(store, "postgres", False), "TABLE t") == lab.run(original, "TABLE t")
    with pytest.raises(InputError, match="pg_dump did not write"):
        load_store(lab.folder / "stores/other.tar")


def test_an_archive_that_is_cut_short_is_refused(lab, original):
    tar = native_dump(original, "--format=tar")
    damaged = [lab.write(f"{size}.tar", tar[:size]) for size in (9, 700, len(tar) // 2)]
    for level in (0, 6):
        whole = lab.folder / f"whole-{level}"
        native_dump(original, "--format=directory", f"--compress={level}", f"--file={whole}")
        rows = max(whole.iterdir(), key=lambda path: path.stat().st_size)
        for name, size in [(rows.name, 0), (rows.name, 3300), (rows.name, None), ("toc.dat", 300)]:
            damaged.append(shutil.copytree(whole, lab.folder / f"cut-{len(damaged)}"))
            (damaged[-1] / name).unlink()
            if size is not None:
                (damaged[-1] / name).write_bytes((whole / name).read_bytes()[:size])
    for path in damaged:
        with pytest.raises(InputError, match=f"{path.name} is cut short or damaged"):
            lab.shared.restore(load_store(path), "postgres", False)
