"""Gives functions that are already loaded other code: a mutant's, or their own with probes."""

from __future__ import annotations
import __future__

import ast
import builtins
import functools
import gc
import json
import os
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from . import files, loading, process, rewrite
from .protocol import Writer

Swaps = list[tuple[FunctionType, CodeType]]

_MOST_ON_A_LINE = 16


class Swapper:
    """What is slow is done once, before the forks that use it."""

    def __init__(self) -> None:
        self.live: dict[str, list[FunctionType]] = {}
        self.plan_file: str | None = None
        self.plan: dict[str, Any] = {}
        self.codes: dict[tuple[str, str], CodeType] = {}
        self.swaps: dict[str, Swaps] = {}
        self.outlines: dict[str, list[tuple[int, int, str]]] = {}
        self.memoized: list[Any] = []
        self.originals: Swaps = []
        #: A module was imported with a mutant in it, which can't be taken back.
        self.is_tainted = False
        memoizer = type(functools.lru_cache(len))
        for found in gc.get_objects():
            inner = getattr(found, "__wrapped__", None) if type(found) is memoizer else found
            if type(inner) is FunctionType and (file := files.measured(inner.__code__.co_filename)):
                (self.live.setdefault(file.name, []) if inner is found else self.memoized).append(found)
        self.restore()

    def restore(self) -> None:
        """Takes back a mutant. A remembered result would hide the next one."""
        apply(self.originals)
        self.originals = []
        loading.provider = None
        os.environ.pop(process.MUTANT, None)
        for function in self.memoized:
            function.cache_clear()

    def use(self, plan_file: str | None) -> None:
        if plan_file in (None, self.plan_file):
            return
        self.plan_file = plan_file
        self.plan = json.loads(files.read(str(plan_file)))
        self.codes.clear()
        self.swaps.clear()

    def probes(self, trace: bool) -> Swaps:
        """The watched functions with their probes; for a trace, all that the failing tests execute."""
        names = [*self.plan["watched"], *(self.plan["traced"] if trace else ())]
        for name in names:
            if name not in self.swaps and name in self.live:
                path = self.live[name][0].__code__.co_filename
                file = files.measured(path)
                self.swaps[name] = _pairs(self.live[name], self.probed(file, path)) if file else []
        return [swap for name in names for swap in self.swaps.get(name, ())]

    def probed(self, file: files.File, path: str) -> CodeType:
        if (file.name, path) not in self.codes:
            watched = self.plan["watched"].get(file.name)
            self.codes[file.name, path] = (
                rewrite.compiled(watched["text"], path, file.sites_by_line(), dict(watched["arguments"]))
                if watched
                else loading.probed(file, path)
            )
        return self.codes[file.name, path]

    def outline(self, name: str) -> list[tuple[int, int, str]]:
        """A file's outermost functions: the first line, the last, and a head that stands for what is around it."""
        if name not in self.outlines:
            self.outlines[name] = list(_outermost(ast.parse(self.plan["sources"][name]), "if 1:"))
        return self.outlines[name]

    def mutate(self, position: int, reached: dict[int, int]) -> None:
        """Puts the plan's mutant in force. Its statement adds to `reached` whenever it runs."""
        mutant = self.plan["mutants"][position]
        name, line = mutant["file"], mutant["line"]
        source = self.plan["sources"][name].encode()
        mutated = _mutated(source, mutant)
        vars(builtins)[rewrite.HITS] = reached
        os.environ[process.MUTANT] = f"{position} {self.plan_file}"
        sites = _sites(mutant)

        def on_import(file: files.File, path: str) -> CodeType | None:
            if file.name != name:
                return None
            self.is_tainted = True
            return rewrite.compiled(mutated.decode(), path, sites)

        loading.provider = on_import
        live = self.live.get(name, [])
        for first, last, head in self.outline(name):
            if live and first <= line <= last:
                # Only the one function is compiled, on its own lines.
                last += mutated.count(b"\n") - source.count(b"\n")
                text = b"\n".join(mutated.split(b"\n")[first - 1 : last]).decode() + "\n"
                before = "\n" * (first - 2) + head + "\n" if text[0].isspace() else "\n" * (first - 1)
                flags = live[0].__code__.co_flags & __future__.annotations.compiler_flag
                code = rewrite.compiled(before + text, live[0].__code__.co_filename, sites, None, flags, True)
                swaps = _pairs([found for found in live if first <= found.__code__.co_firstlineno <= line], code)
                self.originals += [(function, function.__code__) for function, _ in swaps]
                apply(swaps)


class _ReportsReaching:
    """Stands for the hits of a mutant in a process that a test has started."""

    def __init__(self) -> None:
        self.has_reported = False

    def __setitem__(self, _site: int, _value: int) -> None:
        if not self.has_reported:
            self.has_reported = True
            Writer(process.JOB).write([("*", ("reached",))])


def mutate_child(setting: str) -> None:
    """Puts the mutant of a trial in force in a process that one of its tests has started."""
    position, _, plan_file = setting.partition(" ")
    plan = json.loads(files.read(plan_file))
    mutant = plan["mutants"][int(position)]
    mutated = _mutated(plan["sources"][mutant["file"]].encode(), mutant).decode()

    def on_import(file: files.File, path: str) -> CodeType | None:
        return rewrite.compiled(mutated, path, _sites(mutant)) if file.name == mutant["file"] else None

    vars(builtins)[rewrite.HITS] = _ReportsReaching()
    loading.provider = on_import


def _mutated(source: bytes, mutant: dict[str, Any]) -> bytes:
    text: str = mutant["text"]
    return source[: mutant["start"]] + text.encode() + source[mutant["end"] :]


def _sites(mutant: dict[str, Any]) -> dict[int, list[int]]:
    """Every statement on a mutant's line gets the one probe, which tells that it was reached."""
    return {mutant["line"]: [0] * _MOST_ON_A_LINE}


def apply(swaps: Swaps) -> None:
    for function, code in swaps:
        function.__code__ = code


def _pairs(functions: list[FunctionType], module: CodeType) -> Swaps:
    """A function that can't be told from another, or whose closure no longer fits, keeps its code."""
    codes: dict[tuple[str, int, tuple[str, ...]], CodeType | None] = {}
    for code in _nested(module):
        codes[_key(code)] = None if _key(code) in codes else code
    return [(function, new) for function in functions if (new := codes.get(_key(function.__code__)))]


def _key(code: CodeType) -> tuple[str, int, tuple[str, ...]]:
    return code.co_name, code.co_firstlineno, code.co_freevars


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _outermost(node: ast.AST, head: str) -> Iterator[tuple[int, int, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = min([child.lineno, *(decorator.lineno for decorator in child.decorator_list)])
            yield first, child.end_lineno or first, head
        elif not isinstance(child, ast.expr):
            # Private names and `super()` need the class.
            yield from _outermost(child, f"class {child.name}:" if isinstance(child, ast.ClassDef) else head)
