"""Seeded ways to damage bytes, text and JSON values."""

import json
import re

NUMBERS = [0, 0, 1, 1, 2, 3, 7, 33, 1023, -1, -(2**31), 2**20, 2**24, 2**31, 2**50, 2**63 - 1]
FRACTIONS = [0.5, 1e-30, 1e30, float("nan"), float("inf")]
ODD_TEXT = ["", " ", "x" * 400, "\0", "\ud800", "модель/模型", "../..", "-", "²", "٣", "re:(", "\n"]
DEEP = "\0deep"  # stands for nesting that json.dumps could not write
_OTHERS = [None, True, False, 10**400, [], {}, [[]], [None], [0] * 2000, {"a": {}}, DEEP]
_NUMBER_WORDS = ["nan", "inf", "1e999", "9" * 5000, "0.0", "00", "1,5", "0.0001", "999999.99", "-0.01", "1k"]
_MARKS = [*"\"'\\$`;|&#{}[](),=:\t\r", "${", "--", "\ufeff", "\x1b[", "[" * 3000]


def damaged_bytes(random, content):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(content) + 1)
        head, tail = content[:at], content[at:]
        content = random.choice(
            [
                head,
                head + tail[random.randint(1, 20) :],
                head + random.randbytes(random.randint(1, 8)) + tail,
                head + bytes(byte ^ 1 << random.randrange(8) for byte in tail[:1]) + tail[1:],
                head + random.choice(NUMBERS).to_bytes(8, "little", signed=True) + tail[8:],
            ]
        )
    return content


def damaged_text(random, text):
    for _ in range(random.randint(1, 3)):
        pattern, replacements = random.choice(
            [
                (r"(?<=[ =,(])\d[\d.]*", [*NUMBERS, *NUMBERS, *_NUMBER_WORDS]),
                (r"\d+", [*NUMBERS, *_NUMBER_WORDS]),
                (r"[\w.-]+", [*ODD_TEXT, *text.split()]),
                (r".*\n", ["", *text.splitlines(keepends=True)]),
                (r"\W", _MARKS),
                (r"\b(?=\w)", ["\0cut"]),
            ]
        )
        if places := list(re.finditer(pattern, text)):
            start, end = random.choice(places).span()
            text = f"{text[:start]}{random.choice(replacements)}{text[end:]}".partition("\0cut")[0]
    return text


def damaged_values(random, values, spare_keys=()):
    """A copy with a few members removed or replaced, and perhaps one of `spare_keys` added."""
    values = json.loads(json.dumps(values))
    members = list(_members(values))
    members += [(values, key) for key in random.sample(spare_keys, min(len(spare_keys), 6))]
    for owner, key in random.sample(members, min(len(members), random.randint(1, 3))):
        if isinstance(owner, dict) and random.random() < 0.15:
            owner.pop(key, None)
        else:
            owner[key] = random.choice(random.choice([NUMBERS] * 4 + [FRACTIONS, ODD_TEXT, _OTHERS]))
    return values


def damaged_json(random, values, spare_keys=()):
    if random.random() < 0.1:
        return damaged_bytes(random, json.dumps(values).encode())
    depth = random.choice([50, 900, 100_000])
    text = json.dumps(damaged_values(random, values, spare_keys))
    return text.replace(json.dumps(DEEP), "[" * depth + "]" * depth).encode()


def _members(values):
    """Of a long list only the ends, which would otherwise take all the damage."""
    keys = values if isinstance(values, dict) else sorted({0, len(values) - 1}) if values else ()
    for key in keys:
        yield values, key
        if isinstance(values[key], dict | list):
            yield from _members(values[key])
