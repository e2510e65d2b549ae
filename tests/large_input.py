"""Long statements, deep types and decompression bombs."""

import functools
import gzip
import zlib

import zstandard

MB = 1 << 20


def scan(path):
    return f"SELECT * FROM '{path}'"


def nest(wrap, inner, levels):
    return functools.reduce(lambda inside, _: wrap(inside), range(levels), inner)


def columns(count, suffix=""):
    return ", ".join(f"c{number}{suffix}" for number in range(count))


def deflate_bomb(megabytes):
    """Raw deflate of that many spaces. A full flush makes a piece that can be repeated."""
    packer = zlib.compressobj(wbits=-15)
    piece = packer.compress(b" " * MB) + packer.flush(zlib.Z_FULL_FLUSH)
    return piece * megabytes + packer.flush()


def gzip_bomb(megabytes, byte=b" "):
    return gzip.compress(byte * MB) * megabytes


def zstd_bomb(megabytes, byte=b" "):
    return zstandard.compress(byte * MB) * megabytes
