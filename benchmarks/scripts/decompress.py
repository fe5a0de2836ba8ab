"""Decompresses every log under a folder, and keeps nothing."""

import sys
from pathlib import Path

import zstandard

buffer = bytearray(1 << 18)
for path in Path(sys.argv[1]).rglob("*.zstd"):
    with zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True) as stream:
        while stream.readinto(buffer):
            pass
