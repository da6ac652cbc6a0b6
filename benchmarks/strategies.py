#!/usr/bin/env python3
"""Compare the published strategies of `faultloc sharpen` on the same generated tests.

    bench sharpen --keep FOLDER -- --strategy all
    strategies.py FOLDER

The strategies differ only in which tests they keep, so one run of each bug serves them all. The tests that a strategy
leaves out are deleted from a copy of the saved run, and faultloc ranks the rest by Ochiai.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from scoring.harness import Record, read_jsonl
from scoring.ranks import rank_of

# From whether its spectrum has been seen at all, whether with its verdict, and whether it fails.
STRATEGIES: dict[str, Callable[[bool, bool, bool], bool]] = {
    "new-spectrum": lambda seen, seen_alike, fails: not seen,
    "new-verdict": lambda seen, seen_alike, fails: not seen_alike,
    "new-or-failing": lambda seen, seen_alike, fails: fails or not seen,
    "all": lambda seen, seen_alike, fails: True,
}
FAILING = {"failed", "crashed", "timed-out"}
SAVED = Path("sharpen/.faultloc/run.db")


class Test(NamedTuple):
    id: int
    verdict: str
    nanoseconds: int
    spectrum: bytes


class Result(NamedTuple):
    before: float
    after: float
    added: int
    suite_time: float


def select(strategy: str, own: list[Test], generated: list[Test]) -> list[Test]:
    seen = {(test.spectrum, test.verdict in FAILING) for test in own if test.verdict in {*FAILING, "passed"}}
    selected = []
    for test in generated:
        fails = test.verdict in FAILING
        alike = (test.spectrum, fails) in seen
        if STRATEGIES[strategy](alike or (test.spectrum, not fails) in seen, alike, fails):
            seen.add((test.spectrum, fails))
            selected.append(test)
    return selected


def rank_with(tool: str, saved: Path, first: int, selected: list[Test]) -> Record:
    """The ranking if `selected` were the only tests from position `first` on."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copy(saved, scratch)
        with closing(sqlite3.connect(copy)) as database, database:
            rows = [database.execute("SELECT * FROM tests WHERE id = ?", [test.id]).fetchone() for test in selected]
            database.execute("DELETE FROM tests WHERE id >= ?", [first])
            renumbered = [(at, *row[1:]) for at, row in enumerate(rows, first)]
            database.executemany("INSERT INTO tests VALUES (?, ?, ?, ?, ?, ?)", renumbered)
            database.execute("UPDATE parts SET json = '{}' WHERE name = 'evidence'")
        answer: Record = json.loads(subprocess.check_output([tool, "rank", copy, "--by=ochiai", "--format=json"]))
        return answer


def score(tool: str, bug: Record, kept: Path) -> dict[str, Result]:
    plain, sharp = (json.loads((kept / command / "answer.json").read_bytes()) for command in ("run", "sharpen"))
    with closing(sqlite3.connect(kept / SAVED)) as database:
        tests = [Test(*row) for row in database.execute("SELECT id, verdict, nanoseconds, covered FROM tests")]
    first = len(tests) - sharp["generated"]["selected"]
    faults = [(bug["file"], line) for line in bug["faulty_lines"]]
    own_time = sum(test.nanoseconds for test in tests[:first])
    results = {}
    for strategy in STRATEGIES:
        selected = select(strategy, tests[:first], tests[first:])
        after = rank_of(rank_with(tool, kept / SAVED, first, selected)["lines"], faults)
        suite_time = 1 + sum(test.nanoseconds for test in selected) / own_time
        results[strategy] = Result(rank_of(plain["lines"], faults), after, len(selected), suite_time)
    return results


def summary(results: list[Result]) -> str:
    before, after, added, suite_time = zip(*results, strict=True)
    better, worse = sum(it.after < it.before for it in results), sum(it.after > it.before for it in results)
    return (
        f"better={better} same={len(results) - better - worse} worse={worse} median_before={median(before):g} "
        f"median_after={median(after):g} tests_added={fmean(added):.1f} suite_time={median(suite_time):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tool", default="target/release/faultloc", help="default: %(default)s")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent, help="the folder that holds the cases")
    options = parser.parse_args()
    scored = []
    for bug in (bug for path in sorted(options.data.glob("bugs/*.jsonl")) for bug in read_jsonl(path)):
        if (options.folder / bug["id"] / SAVED).exists():
            scored.append(score(options.tool, bug, options.folder / bug["id"]))
            cells = (f"{it.after:g} with {it.added} ({it.suite_time:.2f})" for it in scored[-1].values())
            print(f"{bug['id']:34} {scored[-1]['all'].before:g} -> {', '.join(cells)}", flush=True)
    if not scored:
        sys.exit(f"{options.folder} holds no run. Make them with `bench sharpen --keep FOLDER -- --strategy all`.")
    for strategy in STRATEGIES:
        print(f"{strategy:15} bugs={len(scored)} {summary([results[strategy] for results in scored])}")


if __name__ == "__main__":
    main()
