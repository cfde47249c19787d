"""Writes grey frames as an MP4 that browsers play, with no encoder.

The video is H.264 in its simplest form: a 16 x 16 block is stored raw where it has changed, and
skipped where it has not.
"""

from __future__ import annotations

import re
import struct

FRAMES_A_SECOND = 4
NO_COLOUR = b"\x80" * 128
MATRIX = struct.pack(">9I", 1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)


def golomb(*numbers: int) -> str:
    return "".join("0" * ((number + 1).bit_length() - 1) + f"{number + 1:b}" for number in numbers)


def padded(bits: str) -> bytes:
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")


def nal(header: int, payload: bytes) -> bytes:
    return bytes([header]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def picture(number: int, frame: bytes, last: bytes, width: int) -> bytes:
    bits = golomb(0, 5 if number else 7, 0) + f"{number % 256:08b}"
    bits += ("000" if number else golomb(0) + "00") + golomb(0, 1)
    payload, skipped = b"", 0
    for top in range(0, len(frame), 16 * width):
        band, earlier = frame[top : top + 16 * width], last[top : top + 16 * width]
        for left in range(0, width, 16):
            rows = range(left, len(band), width)
            if band == earlier or all(band[at : at + 16] == earlier[at : at + 16] for at in rows):
                skipped += 1
                continue
            payload += padded(bits + (golomb(skipped, 30) if number else golomb(25)))
            payload += b"".join(band[at : at + 16] for at in rows) + NO_COLOUR
            bits, skipped = "", 0
    bits += golomb(skipped) if skipped else ""
    unit = nal(0x41 if number else 0x65, payload + padded(bits + "1"))
    return struct.pack(">I", len(unit)) + unit


def box(kind: str, *parts: bytes) -> bytes:
    return struct.pack(">I", 8 + sum(map(len, parts))) + kind.encode() + b"".join(parts)


def words(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}I", *numbers)


def description(width: int, height: int) -> bytes:
    blocks = golomb(width // 16 - 1, height // 16 - 1)
    sequence = nal(0x67, b"\x42\xc0\x1e" + padded(golomb(0, 4, 2, 1) + "0" + blocks + "11001"))
    settings = nal(0x68, padded("1100111000111100" + "1"))
    sets = struct.pack(">H", len(sequence)) + sequence + struct.pack(">BH", 1, len(settings))
    codec = box("avcC", b"\x01\x42\xc0\x1e\xff\xe1", sets, settings)
    size = struct.pack(">6xH16xHHII4xH32xHh", 1, width, height, 72 << 16, 72 << 16, 1, 24, -1)
    return box("stsd", words(0, 1), box("avc1", size, codec))


def mp4(frames: list[bytes], width: int) -> bytes:
    """Each frame is a byte for each pixel, and both of its sides are multiples of 16."""
    height, count = len(frames[0]) // width, len(frames)
    samples = [picture(n, frames[n], frames[n - 1] if n else b"", width) for n in range(count)]
    kind = box("ftyp", b"isom", words(0), b"isomavc1")
    table = box(
        "stbl",
        description(width, height),
        box("stts", words(0, 1, count, 1)),
        box("stss", words(0, 1, 1)),
        box("stsc", words(0, 1, 1, count, 1)),
        box("stsz", words(0, 0, count, *map(len, samples))),
        box("stco", words(0, 1, len(kind) + 8)),
    )
    where = box("dinf", box("dref", words(0, 1), box("url ", words(1))))
    media = box(
        "mdia",
        box("mdhd", words(0, 0, 0, FRAMES_A_SECOND, count, 0x55C40000)),
        box("hdlr", words(0, 0), b"vide", bytes(13)),
        box("minf", box("vmhd", words(1, 0, 0)), where, table),
    )
    size = words(width << 16, height << 16)
    track = box("trak", box("tkhd", words(3, 0, 0, 1, 0, count, 0, 0, 0, 0), MATRIX, size), media)
    timing = words(0, 0, 0, FRAMES_A_SECOND, count, 1 << 16, 1 << 24, 0, 0)
    movie = box("moov", box("mvhd", timing, MATRIX, bytes(24), words(2)), track)
    return kind + box("mdat", *samples) + movie
