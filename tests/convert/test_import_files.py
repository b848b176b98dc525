"""The import says what is wrong with its input, and never harms or litters the output's folder."""

import os
import resource
import signal
import stat

import pytest
from exports import (CALLS, COPIES, EXPORTS, KERNELS, MEMSETS, add_process, altered, execute, query)

EXPORT = EXPORTS / "flux.sqlite"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def refused(gapprof, out):
    """The one line with which an import fails, leaving the folder as it was."""
    def run(export, output="trace", status=2, **options):
        before = sorted(out.rglob("*"))
        result = gapprof("import", export, "-o", output, status=status, cwd=out, **options)
        assert sorted(out.rglob("*")) == before
        [line] = result.stderr.splitlines()
        return line
    return run


@pytest.mark.parametrize("name", ["trace.sqlite", "a b é.sqlite", "file:x?mode=ro", ":memory:"])
def test_the_trace_is_one_private_file(gapprof, out, name):
    result = gapprof("import", EXPORT, "-o", name, cwd=out, umask=0)
    [(calls,)] = query(out / name, "SELECT count(*) FROM calls")
    assert f"{calls:,} calls, 3,402 GPU operations" in result.stdout
    assert os.listdir(out) == [name]
    assert stat.S_IMODE((out / name).stat().st_mode) == 0o600
    assert query(out / name, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("folder", [".", "new/"])
def test_a_folder_gets_a_trace_under_the_usual_name(gapprof, out, folder):
    gapprof("import", EXPORTS / "train.sqlite", "-o", folder, cwd=out)
    assert os.listdir(out / folder) == ["gapprof-python3-1565.sqlite"]


def test_nothing_is_overwritten(refused, tmp_path, out):
    (out / "trace").write_text("mine")
    (out / "link").symlink_to("nowhere")
    (out / "gapprof-twin_2-2000.sqlite").write_text("mine")
    job = altered(tmp_path, add_process(2000))
    for export, output in [(EXPORT, "trace"), (EXPORT, "link"),
                           (job, "trace"), (job, "."), (job, job)]:
        assert "exists already" in refused(export, output)
    assert (out / "trace").read_text() == (out / "gapprof-twin_2-2000.sqlite").read_text() == "mine"


@pytest.mark.parametrize("output, cause",
                         [("no/trace", "No such file"), ("-", "stdout"), ("", "empty")])
def test_an_output_that_cannot_be_written(refused, output, cause):
    assert cause in refused(EXPORT, output)


def test_the_output_must_be_named(gapprof):
    assert "-o TRACE" in gapprof("import", EXPORT, status=2).stderr


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def test_a_full_disk_leaves_nothing(refused):
    def without_signal():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        limit_file_size()
    assert "cannot write" in refused(EXPORT, "job/", preexec_fn=without_signal)


def test_a_signal_leaves_nothing(gapprof, out):
    result = gapprof("import", EXPORT, "-o", "job/", cwd=out, status=None,
                     preexec_fn=limit_file_size)
    assert result.returncode != 0
    assert os.listdir(out) == []


@pytest.mark.parametrize("name, content, advice", [
    ("run.nsys-rep", b"\1\2", "nsys export -t sqlite"),
    ("run.qdstrm", b"\1\2", "QdstrmImporter"),
    ("empty.sqlite", b"", "is empty"),
    ("notes.txt", b"hello", "not a SQLite file"),
    ("cut.sqlite", EXPORT.read_bytes()[:200_000], "cut off"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_files_are_named_for_what_they_are(refused, tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    line = refused(tmp_path / name)
    assert name in line and advice in line


def test_other_databases_are_told_apart(gapprof, refused, tmp_path):
    gapprof("import", EXPORT, "-o", tmp_path / "trace")
    assert "gapprof trace already" in refused(tmp_path / "trace")
    execute(tmp_path / "other", "CREATE TABLE t (x)")
    assert "not an Nsight Systems export" in refused(tmp_path / "other")
    execute(tmp_path / "nvprof", f"CREATE TABLE StringTable (x); CREATE TABLE {CALLS} (cbid)")
    assert "nvprof" in refused(tmp_path / "nvprof")
    assert "No such file" in refused(tmp_path / "missing")


@pytest.mark.parametrize("removal", ["DROP TABLE", "DELETE FROM"])
def test_an_export_without_cuda_activity(refused, tmp_path, removal):
    tables = CALLS, KERNELS, COPIES, MEMSETS
    export = altered(tmp_path, "".join(f"{removal} {table};" for table in tables))
    assert "no CUDA activity" in refused(export, status=3)


def test_the_exports_own_sql_never_runs(refused, tmp_path):
    export = altered(tmp_path, f"""
        DROP TABLE {KERNELS};
        CREATE VIEW {KERNELS} AS WITH RECURSIVE n (start) AS (SELECT 1 UNION ALL SELECT 1 FROM n)
        SELECT * FROM n""")
    assert "not a plain table" in refused(export)


@pytest.mark.parametrize("change, limit", [("globalPid = rowid << 24", "1024 CUDA processes"),
                                           ("deviceId = rowid", "1024 GPUs")])
def test_an_absurd_export_is_refused(refused, tmp_path, change, limit):
    assert limit in refused(altered(tmp_path, f"UPDATE {COPIES} SET {change}", name="flux"))
