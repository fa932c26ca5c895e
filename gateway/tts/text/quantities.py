"""Numbers that espeak misreads: versions, dates, money, units and ranges."""

import re

from gateway.tts.text.lexicon import CURRENCIES, MONTHS, SCALES, UNITS

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_CURRENCY = f"[{''.join(CURRENCIES)}]"
AMOUNT = re.compile(rf"~?{_CURRENCY}{_NUMBER}")
SCALE = re.compile(rf"(?:{'|'.join(SCALES.values())})\b")

_COUNT = re.compile(rf"[~<>(*]*{_NUMBER}(?:[-–]{_NUMBER})?")
_SCALE = "|".join([*SCALES.values(), *SCALES])
_MONEY = re.compile(rf"({_CURRENCY})({_NUMBER})(?:[-–]{_CURRENCY}?({_NUMBER}))?({_SCALE})?(?:/(\w+))?")
_MEASURE = re.compile(rf"({_NUMBER})(?:[-–]({_NUMBER}))?([a-zA-Zµμ%×]*)(?:/([a-z]+))?")
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:T(\d\d:\d\d)\S*)?")
_DOTTED = re.compile(r"\d+(?:\.(?:\d+|x\b))+")
_DURATION = re.compile(r"(\d+)([hm])([\d.]+)[ms]")
_OUT_OF = re.compile(r"(\d+)/(\d+)")


def say_quantity(word: str, previous: str) -> str:
    """The word as a date, a duration, a sum of money, a measure or a range, or "" if it is none of them."""
    if match := _DATE.fullmatch(word):
        year, month, day, time = match.groups()
        return f"{MONTHS[int(month) - 1]} {int(day)} {year}" + (f" at {time}" if time else "")
    if match := _DURATION.fullmatch(word):
        large, small = ("hr", "min") if match[2] == "h" else ("min", "s")
        return f"{match[1]} {say_unit(large, match[1])} {match[3]} {say_unit(small, match[3])}"
    if match := _MONEY.fullmatch(word):
        return _say_money(*match.groups())
    if (match := _OUT_OF.fullmatch(word)) and int(match[1]) <= int(match[2]):
        return f"{match[1]} out of {match[2]}"
    if match := _MEASURE.fullmatch(word):
        return _say_measure(*match.groups(), previous=previous)
    return ""


def say_unit(word: str, previous: str) -> str:
    """A unit that stands apart from its number, as in "5 MB", or ""."""
    unit, _, per = word.partition("/")
    if unit not in UNITS or (len(unit) == 1 and unit != "s") or not _COUNT.fullmatch(previous):
        return ""
    return _count_of(UNITS[unit], one=previous == "1") + _per(per)


def say_versions(text: str) -> str:
    """espeak reads 3.11 as "three point one one", which suits a decimal and not a version."""
    return _DOTTED.sub(_say_dotted, text)


def _say_dotted(match: re.Match[str]) -> str:
    parts = match[0].split(".")
    if len(parts) == 2 and (len(parts[1]) != 2 or parts[0] == "0" or parts[1].startswith("0")):
        return match[0] if parts[1] != "x" else f"{parts[0]} point x"
    is_address = len(parts) == 4
    return (" dot " if is_address else " point ").join(parts)


def _say_money(sign: str, low: str, high: str | None, scale: str | None, per: str | None) -> str:
    currency = _count_of(CURRENCIES[sign], one=low in ("1", "1.00") and not (high or scale))
    whole, _, cents = low.partition(".")
    if high or scale or len(cents) != 2:
        words = [low, high and f"to {high}", scale and SCALES.get(scale, scale), currency]
        return " ".join(filter(None, words)) + _per(per)
    if whole == "0" and sign != "£":
        return f"{int(cents)} {_count_of('cent', one=cents == '01')}{_per(per)}"
    currency = _count_of(CURRENCIES[sign], one=whole == "1")
    return f"{whole} {currency}" + (f" {int(cents)}" if int(cents) else "") + _per(per)


def _say_measure(low: str, high: str | None, unit: str, per: str | None, *, previous: str) -> str:
    number = f"{low} to {high}" if high else low
    if unit in ("x", "×"):
        return f"{number} times"
    if unit in ("k", "K", "M"):
        return f"{number} {SCALES[unit]}{_per(per)}"
    if unit == "%":
        return f"{number}%{_per(per)}"
    # "The 1990s" and "some 404s" are plurals.
    if unit == "s" and re.fullmatch(r"(?:19|20)\d0|[45]0[1-9]|429", number):
        return f"{number}'s"
    if unit in UNITS:
        # "A 200 millisecond delay" takes the singular.
        one = number == "1" or previous.lower() in ("a", "an")
        return f"{number} {_count_of(UNITS[unit], one=one)}{_per(per)}"
    return "" if unit else say_versions(number) + _per(per)


def _count_of(noun: str, *, one: bool) -> str:
    return noun if one or noun.endswith(("hertz", "yen")) else f"{noun}s"


def _per(unit: str | None) -> str:
    return f" per {UNITS.get(unit, unit)}" if unit else ""
