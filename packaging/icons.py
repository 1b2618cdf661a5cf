"""resources/icon.svg in each system's format, drawn afresh at every size so that small ones stay sharp."""

import struct

from product import ROOT
from PySide6.QtCore import QBuffer, QSize
from PySide6.QtGui import QImageReader

SVG = ROOT / "resources" / "icon.svg"
SIZES_PX = (16, 24, 32, 48, 64, 256)
ICNS_SIZES_PX = {b"ic11": 32, b"ic12": 64, b"ic07": 128, b"ic08": 256, b"ic09": 512, b"ic10": 1024}


def png(size_px: int) -> bytes:
    reader, buffer = QImageReader(str(SVG)), QBuffer()
    reader.setScaledSize(QSize(size_px, size_px))
    if not reader.read().save(buffer, "PNG"):
        raise SystemExit(f"Qt could not draw {SVG}: {reader.errorString()}")
    return bytes(buffer.data().data())


def ico() -> bytes:
    directory, pictures = struct.pack("<3H", 0, 1, len(SIZES_PX)), b""
    start = len(directory) + 16 * len(SIZES_PX)
    for size_px in SIZES_PX:
        picture, side = png(size_px), size_px % 256  # the format writes 256 as 0
        directory += struct.pack("<4B2H2I", side, side, 0, 0, 1, 32, len(picture), start + len(pictures))
        pictures += picture
    return directory + pictures


def icns() -> bytes:
    def chunk(tag: bytes, content: bytes) -> bytes:
        return tag + struct.pack(">I", 8 + len(content)) + content

    return chunk(b"icns", b"".join(chunk(tag, png(size_px)) for tag, size_px in ICNS_SIZES_PX.items()))
