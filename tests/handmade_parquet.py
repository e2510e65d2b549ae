"""Writes Parquet byte by byte, for the forms that no current library produces.

A Thrift struct is a dict from the field ids of parquet.thrift to values.
"""

import struct

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, DECIMAL, DATE, TIMESTAMP_MILLIS, UINT_32 = 0, 1, 2, 3, 5, 6, 9, 13
PLAIN, RLE, BIT_PACKED, RLE_DICTIONARY, ALP = 0, 3, 4, 8, 10


class Long(int):
    """An i64. Other integers are i32."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def type_code(value):
    if isinstance(value, bool):
        return 1 if value else 2
    return {int: 5, Long: 6, str: 8, bytes: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    if isinstance(value, bool):
        return bytes([type_code(value)])
    if isinstance(value, int):
        return varint(value << 1 ^ value >> 63)
    if isinstance(value, str):
        return thrift(value.encode())
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        header = bytes([0xF0 | type_code(value[0] if value else {})]) + varint(len(value))
        return header + b"".join(map(thrift, value))
    fields = (
        bytes([type_code(item)]) + thrift(key) + (b"" if isinstance(item, bool) else thrift(item))
        for key, item in sorted(value.items())
        if item is not None
    )
    return b"".join(fields) + b"\0"


def leaf(name, physical=INT32, repetition=REQUIRED, converted=None, more=None):
    return [{1: physical, 3: repetition, 4: name, 6: converted, **(more or {})}]


def group(name, repetition, *children, converted=None):
    return [{3: repetition, 4: name, 5: len(children), 6: converted}, *sum(children, [])]


def ints(*values):
    return struct.pack(f"<{len(values)}i", *values)


def strings(*values):
    return b"".join(ints(len(value)) + value for value in values)


def levels(*values):
    """Each level as a run of its own, behind the length of them all."""
    return strings(b"".join(bytes([2, value]) for value in values))


def page(count, body, encoding=PLAIN, level_encoding=RLE, plain_size=None):
    details = {1: count, 2: encoding, 3: level_encoding, 4: level_encoding}
    return count, thrift({1: 0, 2: plain_size or len(body), 3: len(body), 5: details}) + body


def dictionary_page(count, body):
    return 0, thrift({1: 2, 2: len(body), 3: len(body), 7: {1: count, 2: PLAIN}}) + body


def write(path, columns, rows, chunks, codec=0, statistics=None, footer=None):
    """One row group. `chunks` has a list of pages for each leaf."""
    schema = group("schema", REQUIRED, *columns)
    content, described = b"PAR1", []
    for element, pages in zip((each for each in schema if 1 in each), chunks, strict=True):
        data = b"".join(body for _, body in pages)
        size, values = Long(len(data)), Long(sum(count for count, _ in pages))
        details = {1: element[1], 2: [PLAIN], 3: [element[4]], 4: codec, 5: values, 6: size}
        details |= {7: size, 9: Long(len(content)), 12: statistics}
        described.append({2: Long(0), 3: details})
        content += data
    groups = [{1: described, 2: Long(len(content)), 3: Long(rows)}]
    metadata = thrift({1: 1, 2: schema, 3: Long(rows), 4: groups, **(footer or {})})
    path.write_bytes(content + metadata + ints(len(metadata)) + b"PAR1")
    return path
