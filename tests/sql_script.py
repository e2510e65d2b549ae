"""Runs many statements in one process, and keeps their results apart."""

import json
from decimal import Decimal


def results(lochan, statements, *options):
    """One list of row tuples for each statement."""
    script = "".join(f"{text};\nSELECT 1 AS end_of_result;\n" for text in statements)
    output = lochan.run("sql", "--format", "json", *options, input=script).stdout
    found = [[]]
    for line in filter(None, output.split("\n")):
        pairs = json.loads(line, parse_float=Decimal, object_pairs_hook=list)
        if pairs == [("end_of_result", 1)]:
            found.append([])
        else:
            found[-1].append(tuple(value for _, value in pairs))
    assert len(found) == len(statements) + 1
    return found[:-1]


def check(lochan, *steps):
    """Each step is a statement, or a statement and the rows that it must give."""
    pairs = [(step, []) if isinstance(step, str) else step for step in steps]
    found = results(lochan, [text for text, _ in pairs])
    for (text, expected), rows in zip(pairs, found, strict=True):
        assert rows == expected, text


def files_of(lochan):
    """The warehouse's files, but for the catalog's."""
    paths = lochan.warehouse.rglob("*")
    return sorted(path for path in paths if path.is_file() and path.parent != lochan.warehouse)
