"""Synthetic letters, forms, cheques, specimen cards and notes. Sizes are in millimetres."""

import numpy as np

from sigjax.documents.synthetic import ornaments
from sigjax.documents.synthetic.sheet import Box, Sheet
from sigjax.documents.synthetic.wording import pick

PAGE = (210.0, 290.0)
_ENTRIES = ("name", "date", "date", "number", "amount", "note")


def signature_field(
    sheet: Sheet, x: float, y: float, width: float, signed: bool = True, exact: bool = False
) -> None:
    """A place to sign, centred on (x, y), with a line, a box, captions or a stamp."""
    random, height = sheet.random, width * sheet.random.uniform(0.28, 0.6)
    if signed:
        _, top, _, bottom = sheet.sign(x, y, width, height, exact)
        height = bottom - top
    left, right = x + width * random.uniform((-1, 0.35), (-0.35, 1))
    level, size = y + height * random.uniform(-0.05, 0.6), random.uniform(2, 4.5)
    kind = random.random()
    if kind < 0.55:
        sheet.line(left, level, right)
    elif kind < 0.75:
        sheet.frame(left, y - max(height * random.uniform(0.3, 1), 4), right, level + 2)
    align = pick((0, 0.5, 0.5, 1), random)
    anchor = left + align * (right - left)
    for row in range(pick((0, 1, 1, 1, 2), random)):
        sheet.type(
            pick(("caption", "name"), random), anchor, level + size * (0.8 + 1.2 * row), size, align
        )
    if sheet.chance(0.3):
        sheet.type("caption", anchor, y - height * random.uniform(0.2, 0.8), size, align)
    if sheet.chance(0.3):
        sheet.type("caption", left - 1, level - size / 2, size, 1)
    if sheet.chance(0.15):
        offset = random.normal(0, (0.3 * width, 0.3 * height))
        ornaments.stamp(sheet, np.add(offset, (x, y)), random.uniform(20, 48))


def background(sheet: Sheet, box: Box, patterned: float, ruled: float) -> None:
    """Perhaps a security pattern, a ruling or specks, with these chances for the first two."""
    if sheet.chance(patterned):
        for _ in range(pick((1, 1, 2), sheet.random)):
            (ornaments.swoosh if sheet.chance(0.1) else ornaments.security_pattern)(sheet)
    elif sheet.chance(ruled):
        ornaments.ruling(sheet, box)
    if sheet.chance(0.15):
        ornaments.dirt(sheet)


def cheque(sheet: Sheet, width: float, height: float, signed: bool = True) -> None:
    """A cheque or a slip, mostly filled in by hand, with its place to sign near the bottom."""
    random = sheet.random
    background(sheet, (0, 0, width, height), 0.65, 0)
    for _ in range(pick((0, 0, 1, 2), random)):
        corner = random.random(2) * (width, height) * sheet.chance(0.6)
        far = corner + random.uniform((30, 8), (width, 40))
        ornaments.panel(sheet, (corner[0], corner[1], far[0], far[1]), random.uniform(0.05, 0.3))
    if sheet.chance(0.5):
        sheet.frame(2, 2, width - 2, height - 2)
    size, hand, filled = random.uniform(2, 3.6), random.uniform(4, 8.5), sheet.chance(0.8)
    ornaments.logo(sheet, random.uniform(8, 16), random.uniform(7, 11), random.uniform(6, 13))
    for row in range(random.integers(1, 4)):
        sheet.type("name", 24, 5 + 1.3 * size * row, size * (1 if row else 1.4))
    sheet.type("number", width - 6, 5, size, 1)
    if sheet.chance(0.3):  # an initial, a currency's sign or a seal
        x, y = random.uniform((0.6, 0.3), (0.95, 0.6)) * (width, height)
        if sheet.chance(0.5):
            sheet.type("caption", x, y, random.uniform(7, 14), width=9)
        else:
            ornaments.logo(sheet, x, y, random.uniform(4, 10))

    def entry(kind: str, left: float, share: float, right: float, boxed: bool = False) -> None:
        y = height * (share + random.normal(0, 0.012))
        left += sheet.type("caption", left, y - size / 2, size, width=22) + 1
        if boxed:
            sheet.frame(left, y - 7, right, y + 1)
        else:
            sheet.line(left, y, right)
        room = max(right - left, 10)
        if filled and sheet.chance(0.92):
            left += random.uniform(0.02, 0.2) * room
            left += sheet.write(kind, left, y, hand * random.uniform(0.8, 1.2), 0.8 * room)
            if kind in ("amount", "name") and right - left > 12 and sheet.chance(0.35):
                path = np.c_[np.linspace(left + 3, right, 6), random.normal(y - 2, 0.3, 6)]
                sheet.rules([path], 0.3, sheet.pen)  # the rest of the line is struck out
        elif sheet.chance(0.3):
            sheet.type(kind, left + 3, y - 2.5, 3.5, width=room)

    entry("date", width * random.uniform(0.55, 0.7), 0.2, width - 7, sheet.chance(0.3))
    rows = [("name", 0.35), ("amount", 0.48)][:: pick((1, 1, -1), random)]
    boxed_row = int(random.integers(2))
    for number, ((kind, _), share) in enumerate(zip(rows, (0.35, 0.48), strict=True)):
        entry(kind, 6, share, width * (0.7 if number == boxed_row else 0.93))
        if number == boxed_row:
            entry("number", width * 0.72, share, width - 6, sheet.chance(0.8))
    if sheet.chance(0.3):
        entry("amount", 6, 0.59, width * 0.55)
    else:
        sheet.type("name", 20, height * 0.62, size * 1.2)
        ornaments.logo(sheet, 11, height * 0.63, random.uniform(5, 10))
    second = sheet.chance(0.1)
    if second:
        signature_field(sheet, width * 0.3, height * 0.76, random.uniform(25, 42), signed)
    elif sheet.chance(0.6):
        entry(pick(("note", "name"), random), 6, 0.8, width * 0.42)
    x, y = width * random.uniform(0.68, 0.84), height * random.uniform(0.68, 0.83)
    signature_field(sheet, x, y, random.uniform(24, 60), signed)
    sheet.font, left = sheet.stock.font(random), random.uniform(8, 40)
    for _ in range(3):
        left += sheet.type("number", left, height - 6, 4.5) + 5
    if sheet.chance(0.15):
        ornaments.stamp(sheet, random.random(2) * (width * 0.7, height), random.uniform(20, 45))


def page(sheet: Sheet, signed: bool = True) -> None:
    """A letter or a form: a heading, then paragraphs, entries, tables and places to sign."""
    random, (width, height) = sheet.random, PAGE
    background(sheet, (0, 0, width, height), 0.06, 0.06)
    margin, size, hand = random.uniform(12, 32), random.uniform(2.8, 4.6), random.uniform(4, 8)
    ornaments.logo(sheet, random.uniform(20, 190), random.uniform(12, 25), random.uniform(10, 28))
    body, sheet.font = sheet.font, sheet.stock.font(random)
    sheet.type("name", width / 2, random.uniform(14, 30), random.uniform(5, 12), 0.5)
    sheet.font, y, inner = body, random.uniform(35, 50), width - 2 * margin
    is_form = sheet.chance(0.6)
    while y < height - 25:
        kind, columns = random.random(), pick((1, 2, 2, 3), random)
        lefts, room = margin + inner * np.arange(columns) / columns, inner / columns
        if kind < 0.3:
            wide = min(random.uniform(25, 75), 0.75 * room)
            for column, left in enumerate(lefts):
                x = left + room / 2 + random.uniform(-0.5, 0.5) * (0.8 * room - wide)
                if column and sheet.chance(0.6):
                    sheet.line(left + 8, y + 16, left + room - 4)
                    sheet.type("caption", left + 8, y + 16 + size, size)
                    sheet.write(
                        pick(("date", "date", "name"), random), left + 10, y + 16, hand, room - 14
                    )
                else:
                    sheet.pen = sheet.any_pen()
                    signature_field(sheet, x, y + 12, wide, signed and sheet.chance(0.85))
            y += random.uniform(24, 45)
        elif kind < 0.8 and is_form:
            is_table = sheet.chance(0.4)
            for _ in range(random.integers(1, 5)):
                y += hand + 3
                for left in lefts:
                    start = (
                        left
                        + sheet.type("caption", left + 1, y - size, size * 0.8, width=room / 3)
                        + 3
                    )
                    if is_table:
                        sheet.frame(left, y - hand - 2, left + room, y + 1)
                    else:
                        sheet.line(start, y, left + room - 3)
                    if sheet.chance(0.75):
                        sheet.write(
                            pick(_ENTRIES, random), start + 2, y, hand, left + room - start - 4
                        )
            y += 6
        else:
            for _ in range(random.integers(2, 9)):
                sheet.type("prose", margin, y := y + 1.3 * size, size, width=inner)
            y += 5
    if sheet.chance(0.3):
        ornaments.stamp(sheet, random.random(2) * PAGE, random.uniform(25, 55))
    if sheet.chance(0.25):
        sheet.write(
            pick(_ENTRIES, random), random.uniform(5, 150), random.uniform(8, 35), hand * 1.3
        )


def card(sheet: Sheet, signed: bool = True) -> None:
    """A page of specimens in rows and columns, in a grid, on lines or on bare paper."""
    random, (width, height) = sheet.random, PAGE
    background(sheet, (0, 0, width, height), 0.05, 0.15)
    columns, margin, kind = pick((1, 2, 2, 3, 4), random), random.uniform(8, 30), random.random()
    room = (width - 2 * margin) / columns
    wide = min(room * random.uniform(0.35, 0.85), random.uniform(50, 110))
    pitch = max(wide * random.uniform(0.4, 1.1), 14)
    sheet.write(pick(_ENTRIES, random), random.uniform(20, 140), 18, random.uniform(4, 7))
    sheet.type("caption", margin, 10, 5)
    for top in np.arange(25, height - pitch, pitch):
        for left in margin + room * np.arange(columns):
            if kind < 0.5:
                sheet.frame(left, top, left + room, top + pitch)
            elif kind < 0.65:
                sheet.line(left + 4, top + 0.7 * pitch, left + room - 4)
            if signed and sheet.chance(0.9):
                x = left + room / 2 + random.uniform(-0.25, 0.25) * (room - wide)
                y = top + pitch * random.uniform(0.45, 0.55)
                sheet.sign(x, y, wide * random.uniform(0.85, 1), pitch * random.uniform(0.6, 0.85))


def notes(sheet: Sheet, signed: bool = True) -> None:
    """A handwritten page: lines of words, names, dates and sums, and perhaps a signature."""
    random, (width, height) = sheet.random, PAGE
    background(sheet, (0, 0, width, height), 0, 0.4)
    hand, y, end = random.uniform(5, 11), random.uniform(15, 30), random.uniform(120, 270)
    pitch, gap = hand * random.uniform(1.1, 2.2), random.uniform(4, 18)
    while y < end:
        x, stop = random.uniform(10, 18), random.uniform(60, 180)
        while x < stop:
            x += sheet.write(pick((*_ENTRIES, "name", "note"), random), x, y, hand, width - x) + gap
        y += pitch
    if signed and sheet.chance(0.4):
        sheet.sign(random.uniform(40, 170), y + 14, random.uniform(40, 75), 30)


def cutting(sheet: Sheet, width: float, signed: bool = True, exact: bool = False) -> None:
    """What lies around one signature, about `width` wide and centred on the origin."""
    random, kind = sheet.random, sheet.random.random()
    corner = sheet.origin + np.array(sheet.printed.shape[1::-1]) / sheet.scale
    if kind < (0.12 if exact else 0.25) and signed:
        sheet.sign(0, 0, width, width * random.uniform(0.4, 0.9), exact)
        return
    background(sheet, (sheet.origin[0], sheet.origin[1], corner[0], corner[1]), 0.27, 0.27)
    if kind < (0.3 if exact else 0.4):
        if signed:
            sheet.sign(0, 0, width, width * random.uniform(0.3, 0.7), exact)
        if sheet.chance(0.7) and sheet.stock.pages:
            ornaments.real_print(sheet)
    elif kind < 0.52:
        if signed:
            sheet.sign(0, 0, width, width * random.uniform(0.3, 0.7), exact)
        ornaments.stamp(
            sheet, random.normal(0, (0.25 * width, 0.1 * width)), width * random.uniform(0.4, 1.1)
        )
    else:
        signature_field(sheet, 0, 0, width, signed, exact)
    if sheet.chance(0.12):
        size, y = random.uniform(2.5, 5), random.uniform(-0.3, 0.3) * width
        for row in range(random.integers(1, 4)):
            sheet.type("prose", -width, y + np.sign(y) * row * size * 1.3, size)
    if sheet.chance(0.08):
        x, y = random.normal(0, (0.5 * width, 0.25 * width))
        ornaments.logo(sheet, x, y, random.uniform(4, 14))
    if sheet.chance(0.08):
        left, top = random.uniform(-0.8, 0.3, 2) * (width, width / 2)
        ornaments.panel(
            sheet,
            (left, top, left + width, top + random.uniform(4, 30)),
            random.uniform(0.05, 0.35),
        )
