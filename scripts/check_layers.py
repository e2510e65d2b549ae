#!/usr/bin/env python3
"""Fails if a folder includes one that is not on an earlier line of LAYERS."""

import re
import sys
from pathlib import Path

# Each folder under src/format is a layer of its own, so no format includes another.
LAYERS = [
    ["include/lochan"],
    ["src/base"],
    ["src/codec", "src/storage"],
    ["src/column"],
    ["src/expr"],
    ["src/file"],
    ["src/table", "src/catalog"],
    ["src/format"],
    ["src/engine"],
    ["src/sql"],
    ["src/api"],
]
USERS = ["cli", "python", "examples"]
RANKS = {folder: rank for rank, line in enumerate(LAYERS) for folder in line}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def layer_of(path: Path) -> str:
    if path.parts[0] in USERS:
        return path.parts[0]
    return "/".join(path.parts[: 3 if path.parts[:2] == ("src", "format") else 2])


def rank_of(layer: str) -> int | None:
    return RANKS.get("/".join(layer.split("/")[:2]))


def fault_of(layer: str, included: str) -> str | None:
    if included in (layer, "include/lochan"):
        return None
    if layer in USERS:
        return "may use the public headers only"
    if included.startswith("src/format/") and layer != "src/api":
        return "may not name a format: only src/api does"
    own, other = rank_of(layer), rank_of(included)
    if own is None or other is None or other >= own:
        return f"may not include {included}"
    return None


def faults_in(root: Path, file: Path) -> list[str]:
    path = file.relative_to(root)
    layer = layer_of(path)
    if layer not in USERS and rank_of(layer) is None:
        return [f"{path}: {layer} is not a layer"]
    faults = []
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        places = (folder / match[1] for folder in (file.parent, root / "src", root / "include"))
        target = next((place.resolve() for place in places if place.is_file()), None)
        if target and (fault := fault_of(layer, layer_of(target.relative_to(root)))):
            faults.append(f"{path}:{number}: {layer} {fault}")
    return faults


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent).resolve()
    faults = [
        fault
        for top in ("include", "src", *USERS)
        for file in sorted((root / top).rglob("*"))
        if file.suffix in (".c", ".h", ".cpp")
        for fault in faults_in(root, file)
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
