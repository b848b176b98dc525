"""Altered copies of real Nsight Systems exports, and a look into what they become."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

EXPORTS = Path(__file__).resolve().parent.parent / "nsys"
CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"
MEMSETS = "CUPTI_ACTIVITY_KIND_MEMSET"
WAITS = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"

# Of frames-streams.sqlite, the export that is altered unless a test names another.
PID = 1376
GLOBAL_PID = 1 << 48 | PID << 24
GLOBAL_TID = GLOBAL_PID | PID
AFTER_NS = 10**9  # later than all of its records


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA synchronous = OFF;" + script)


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def altered(folder, script="", name="frames-streams"):
    path = folder / "export.sqlite"
    shutil.copyfile(EXPORTS / f"{name}.sqlite", path)
    execute(path, script)
    return path


def string_id(text):
    """SQL for the id of a text in the export."""
    return f"(SELECT max(id) FROM StringIds WHERE value = '{text}')"


def add_call(name, start, end, correlation, thread=GLOBAL_TID):
    """SQL that adds a call. Times count from AFTER_NS."""
    layer = 0 if name.startswith("cuda") else 1
    return f"""
        INSERT INTO StringIds (value) VALUES ('{name}');
        INSERT INTO {CALLS} VALUES ({AFTER_NS + start}, {AFTER_NS + end},
            {layer}, {thread}, {correlation}, {string_id(name)}, 0, NULL);
    """


def add_copy(start, end, correlation, **columns):
    """SQL that adds a copy, by default a pinned upload of 100 bytes on the null stream."""
    row = {"start": AFTER_NS + start, "end": AFTER_NS + end, "correlationId": correlation,
           "deviceId": 0, "contextId": 1, "streamId": 7, "globalPid": GLOBAL_PID, "bytes": 100,
           "copyKind": 1, "srcKind": 1, "dstKind": 2, **columns}
    return f"INSERT INTO {COPIES} ({', '.join(row)}) VALUES ({', '.join(map(str, row.values()))});"


def add_process(pid, shift_ns=1000):
    """SQL that repeats the run in a second process, with the same correlation ids."""
    script = f"""
        INSERT INTO PROCESSES VALUES ({1 << 48 | pid << 24}, {pid}, '/bin/a b/../twin 2');
        INSERT INTO TARGET_INFO_CUDA_CONTEXT_INFO VALUES (7, 0, 1, {pid}, 0, 1, 0, 0);
    """
    for table in CALLS, KERNELS, COPIES, MEMSETS, WAITS, "NVTX_EVENTS":
        column = "globalTid" if table in (CALLS, "NVTX_EVENTS") else "globalPid"
        script += f"""
            CREATE TEMP TABLE twin AS SELECT * FROM {table};
            UPDATE twin SET {column} = {column} + {pid - PID << 24},
                            start = start + {shift_ns}, end = end + {shift_ns};
            INSERT INTO {table} SELECT * FROM twin;
            DROP TABLE twin;
        """
    return script
