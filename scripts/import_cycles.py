#!/usr/bin/env python3
"""Fails if files of a crate import each other in a circle: import_cycles.py [FOLDER]

A name counts for the file that defines it, however it is re-exported. A module and the modules
inside it are one unit, so only circles between siblings count. Inline test modules are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Names = tuple[str, ...]

NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\b[bc]?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'""",
    re.DOTALL,
)
INLINE_MODULE = re.compile(r"(#\[cfg\(test\)\]\s*)?(?:pub(?:\(\w+\))? )?\bmod (\w+) \{")
USE = re.compile(r"\buse\s+([\w:{][^;]*);")
PATH = re.compile(r"(?<![\w.:])\w+(?:::\w+)*")
DEFINITION = re.compile(r"\b(?:struct|enum|union|trait|type|fn|const|static)\s+(?!fn\b)(\w+)")


@dataclass
class Module:
    file: Path
    defines: set[str] = field(default_factory=set)
    imports: dict[str, Names] = field(default_factory=dict)
    globs: list[Names] = field(default_factory=list)
    mentions: set[Names] = field(default_factory=set)


def use_tree(tree: str) -> Iterator[tuple[str, Names]]:
    """The names that a `use` brings in, each with its path. A glob's name is `*`."""
    groups: list[Names] = [()]
    path: Names = ()
    for token in [*re.findall(r"\w+|[{},*]", tree), ","]:
        if token == "{":
            groups.append(groups[-1] + path)
        elif token not in ",}":
            path += (token,)
            continue
        elif path:
            whole = groups[-1] + (path[:-2] if "as" in path else path)
            whole = whole[:-1] if whole[-1] in ("self", "*") else whole
            yield whole[-1] if path[-1] == "self" else path[-1], whole
        if token == "}":
            groups.pop()
        path = ()


class Crate:
    def __init__(self, root: Path) -> None:
        self.modules: dict[Names, Module] = {}
        for file in sorted(root.parent.rglob("*.rs")):
            name = file.relative_to(root.parent).with_suffix("").parts
            name = name[:-1] if file == root or name[-1] == "mod" else name
            self.read(name, file, NOT_CODE.sub(" ", file.read_text(encoding="utf-8")))

    def read(self, name: Names, file: Path, code: str) -> None:
        while inline := INLINE_MODULE.search(code):
            end, depth = inline.end(), 1
            while depth:
                depth += {"{": 1, "}": -1}.get(code[end], 0)
                end += 1
            if not inline[1]:
                self.read((*name, inline[2]), file, code[inline.end() : end])
            code = code[: inline.start()] + code[end:]
        module = self.modules[name] = Module(file, set(DEFINITION.findall(code)))
        for tree in USE.findall(code):
            for imported, path in use_tree(tree):
                module.mentions.add(path)
                if imported == "*":
                    module.globs.append(path)
                else:
                    module.imports[imported] = path
        module.mentions |= {tuple(it.split("::")) for it in PATH.findall(USE.sub("", code))}

    def home(self, at: Names, path: Names, seen: frozenset[tuple[Names, str]]) -> Names | None:
        """The module that defines what `path` means in the module `at`, if it is in this crate."""
        if not path:
            return at
        if (at, path[0]) in seen or at not in self.modules:
            return None
        module, first, rest, seen = self.modules[at], path[0], path[1:], seen | {(at, path[0])}
        if first in ("crate", "super", "self"):
            return self.home({"crate": (), "super": at[:-1], "self": at}[first], rest, seen)
        is_module = (*at, first) in self.modules
        if is_module and (rest or first not in module.imports):
            return self.home((*at, first), rest, seen)
        if first in module.imports:
            return self.home(at, module.imports[first] + rest, seen)
        if first in module.defines:
            return at
        sources = (self.home(at, glob, seen) for glob in module.globs if glob[0] != first)
        homes = (self.home(source, path, seen) for source in sources if source is not None)
        return next((home for home in homes if home is not None), None)

    def circles(self) -> Iterator[list[str]]:
        """Each circle as the imports that make it. No import is named twice."""
        imports: dict[Names, dict[Names, str]] = {}
        for name, module in self.modules.items():
            for path in sorted(module.mentions):
                is_local_variable = len(path) == 1 and path[0].islower()
                home = None if is_local_variable else self.home(name, path, frozenset())
                parting = [n + 1 for n, (a, b) in enumerate(zip(name, home or ())) if a != b]
                if home and parting:
                    reason = f"{module.file} uses {'::'.join(path)} of {self.modules[home].file}"
                    imports.setdefault(name[: parting[0]], {}).setdefault(
                        home[: parting[0]], reason
                    )
        while True:
            try:
                graphlib.TopologicalSorter(imports).prepare()
                return
            except graphlib.CycleError as error:
                circle = error.args[1][::-1]
                yield [imports[user].pop(used) for user, used in zip(circle, circle[1:])]


def crate_roots(folder: Path) -> Iterator[Path]:
    if (folder / "Cargo.toml").exists():
        sources = [folder / "src/lib.rs", folder / "src/main.rs"]
        yield from [root for root in sources if root.exists()][:1]
        yield from sorted(folder.glob("tests/*/main.rs"))
    for inner in sorted(folder.iterdir()):
        if inner.is_dir() and inner.name != "target" and not inner.name.startswith("."):
            yield from crate_roots(inner)


def main(folder: Path) -> int:
    roots = list(crate_roots(folder))
    circles = [circle for root in roots for circle in Crate(root).circles()]
    for circle in circles:
        print("a circle of imports:", *circle, sep="\n  ")
    print(f"{len(circles)} circles of imports in {len(roots)} crates")
    return 1 if circles or not roots else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
