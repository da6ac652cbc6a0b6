"""Changes the code of the project's modules as they are imported. Their own bytecode caches are never written."""

from __future__ import annotations

import marshal
import os
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader

from . import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager
    from types import CodeType, ModuleType

#: Gives a measured file's code from its path, or None to load it as it is.
provider: Callable[[files.File, str], CodeType | None] | None = None
#: Surrounds the top level of each measured module.
around_import: Callable[[], AbstractContextManager[None]] | None = None

_CODE_CACHE = os.environ["FAULTLOC_CODE"]


def install(frameworks: dict[str, str]) -> None:
    """`frameworks` names the module of ours that attaches to each of theirs."""
    usual_get_code = SourceFileLoader.get_code
    usual_exec_module = SourceFileLoader.exec_module

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        file = files.measured(self.path)
        if file is None:
            return usual_get_code(self, fullname)
        code = provider(file, self.path) if provider else None
        if code is None and file.is_changed():
            code = compile(file.source(self.path), self.path, "exec", dont_inherit=True)
        return code or usual_get_code(self, fullname)

    def exec_module(self: SourceFileLoader, module: ModuleType) -> None:
        if around_import and files.measured(self.path):
            with around_import():
                usual_exec_module(self, module)
        else:
            usual_exec_module(self, module)
        if self.name in frameworks:
            import_module(frameworks[self.name]).attach(module)

    # A warning passes over frames of this name on its way to the importer, whose filters must apply to it.
    exec_module.__code__ = exec_module.__code__.replace(co_filename="<faultloc importlib._bootstrap>")
    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]
    if files.COPY:
        from . import moving

        moving.install(files.ROOT, files.COPY)


def probed(file: files.File, path: str) -> CodeType:
    """A file's code with a probe before every statement. It is kept between runs."""
    source = file.source(path)
    key = (source, path, file.row, sys.flags.optimize)
    name = f"{file.name.replace('/', '%')[-200:]}.{sys.implementation.cache_tag}"
    kept = os.path.join(_CODE_CACHE, name)
    try:
        stored: tuple[object, CodeType] = marshal.loads(files.read(kept))
        if stored[0] == key:
            return stored[1]
    except (OSError, EOFError, ValueError):
        pass
    from . import rewrite

    code = rewrite.compiled(source, path, file.sites_by_line())
    try:
        with open(f"{kept}.{os.getpid()}", "wb") as out:
            out.write(marshal.dumps((key, code)))
        os.replace(out.name, kept)
    except OSError:  # A confined process can't write there.
        pass
    return code
