"""Picture files in forms that Pillow does not write."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def packed_tiff(values, bits):
    """Grey, with each row's bits in one stream."""
    rows = np.packbits(values[..., None] >> np.arange(bits)[::-1] & 1, axis=None)
    height, width = values.shape
    assert width * bits % 8 == 0
    tags = {256: width, 257: height, 258: bits, 262: 1, 273: 8, 279: len(rows)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + len(rows))
    return head + rows.tobytes() + struct.pack("<H", len(tags)) + entries + bytes(4)


def deep_png(values, significant_bits=None):
    png = saved(Image.fromarray(values), "PNG")
    if significant_bits is None:
        return png
    chunk = b"sBIT" + bytes([significant_bits])
    return png[:33] + struct.pack(">I5sI", 1, chunk, zlib.crc32(chunk)) + png[33:]


def pgm(values, white):
    height, width = values.shape
    head = f"P5\n# A camera\n{width} {height}\n{white}\n".encode()
    return head + values.astype(">u2" if white > 255 else "u1").tobytes()


def run_length_bmp(bits):
    """8 by 2 pixels, in runs and in literal stretches."""
    literal = b"\0\5\1\2\3\4\5\0" if bits == 8 else b"\0\6\x12\x34\x56\0"
    row = literal + (b"\3\7" if bits == 8 else b"\2\x79")
    palette = b"".join(bytes([16 * n, 255 - 9 * n, n, 0]) for n in range(16))
    runs = row + b"\0\0" + b"\x08\x0b" + b"\0\1"
    start = 54 + len(palette)
    header = struct.pack("<2sI4xIIiiHH", b"BM", start + len(runs), start, 40, 8, 2, 1, bits)
    return header + struct.pack("<II8xII", 8 // bits, len(runs), 16, 0) + palette + runs


def masked_bmp(values, header_size):
    """Rows of 16-bit values, with five bits of red, six of green and five of blue."""
    height, width = values.shape
    start = max(14 + header_size, 66)
    fields = (header_size, width, -height, 1, 16, 3, 0xF800, 0x7E0, 0x1F)
    header = struct.pack("<2s8xIIiiHHI20xIII", b"BM", start, *fields)
    return header.ljust(start, b"\0") + values.astype("<u2").tobytes()
