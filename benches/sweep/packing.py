"""Compressed text, by the ending of a file's name, through libraries that share no code with skep."""

import bz2
import gzip
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

HADOOP_BLOCK = 200_000
LZ4_FRAME = b"\x04\x22\x4d\x18"


def arrow_packed(plain: bytes, codec: str) -> bytes:
    import pyarrow

    return pyarrow.compress(plain, codec, asbytes=True)


def hadoop_packed(text: bytes, codec: str) -> bytes:
    blocks = (text[at : at + HADOOP_BLOCK] for at in range(0, len(text), HADOOP_BLOCK))
    pairs = ((block, arrow_packed(block, codec)) for block in blocks)
    return b"".join(struct.pack(">II", len(block), len(packed)) + packed for block, packed in pairs)


def hadoop_unpacked(packed: bytes, codec: str) -> bytes:
    import pyarrow

    at, blocks = 0, []
    while at < len(packed):
        plain, length = struct.unpack_from(">II", packed, at)
        blocks.append(pyarrow.decompress(packed[at + 8 : at + 8 + length], plain, codec, asbytes=True))
        at += 8 + length
    return b"".join(blocks)


def lz4_unpacked(packed: bytes) -> bytes:
    import pyarrow

    if packed.startswith(LZ4_FRAME):
        return pyarrow.input_stream(pyarrow.py_buffer(packed), compression="lz4").read()
    return hadoop_unpacked(packed, "lz4_raw")


def zlib_unpacked(packed: bytes) -> bytes:
    texts = []
    while packed:
        stream = zlib.decompressobj()
        texts.append(stream.decompress(packed))
        packed = stream.unused_data
    return b"".join(texts)


PACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda text: gzip.compress(text, 6),
    ".zst": lambda text: arrow_packed(text, "zstd"),
    ".bz2": bz2.compress,
    ".deflate": zlib.compress,
    ".snappy": lambda text: hadoop_packed(text, "snappy"),
    ".lz4": lambda text: hadoop_packed(text, "lz4_raw"),
}
# Those that DuckDB does not read.
UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".bz2": bz2.decompress,
    ".deflate": zlib_unpacked,
    ".snappy": lambda packed: hadoop_unpacked(packed, "snappy"),
    ".lz4": lz4_unpacked,
}


def rewriter(change: Callable[[bytes], bytes], ending: str = "") -> Callable[[Path], None]:
    """Replaces a file by one with other bytes, and an ending added to its name."""

    def rewrite(path: Path) -> None:
        changed = change(path.read_bytes())
        path.unlink()
        path.with_name(path.name + ending).write_bytes(changed)

    return rewrite
