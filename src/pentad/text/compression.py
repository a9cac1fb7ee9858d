"""Zstandard, at the level that is quicker than writing what it saves."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CompressionError = zstd.ZstdError
decompressed = zstd.decompress

_COMPRESSOR = zstd.ZstdCompressor(level=1)


def compressed(data: bytes) -> bytes:
    return _COMPRESSOR.compress(data, _COMPRESSOR.FLUSH_FRAME)
