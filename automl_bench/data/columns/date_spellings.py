"""The usual ways of writing a date or a period, each rewritten year first so that pandas cannot mistake it."""

import re
import unicodedata
from datetime import date

# In English, German, French, Spanish, Italian, Portuguese and Dutch. Any prefix of three letters or more matches.
_MONTH_NAMES = """january januar janner janvier enero gennaio janeiro januari
february februar fevrier febrero febbraio fevereiro februari
march marz maerz mrz mars marzo marco maart mrt
april avril abril aprile
may mai mayo maggio maio mei
june juni juin junio giugno junho
july juli juillet julio luglio julho
august aout agosto augustus
september septembre septiembre settembre setembro
october oktober octobre octubre ottobre outubro
november novembre noviembre novembro
december dezember decembre diciembre dicembre dezembro"""
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES.splitlines(), 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}

_PIECES = {
    "YYYY": r"(?P<year>[12]\d{3}|9999|0001)",
    "YY": r"(?P<year>[12]\d{3}|9999|\d\d)",
    "MM": r"(?P<month>0?[1-9]|1[0-2])",
    "DD": r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?",
    "MONTH": r"(?P<name>[^\W\d_]{3,9})\.?",
    "WEEKDAY": r"(?:[^\W\d_]{2,10}\.?,? )?",
    "QUARTER": r"(?P<quarter>[1-4])",
    "WEEK": r"(?:W|CW|KW|week) ?(?P<week>\d\d?)",
    # A zone that has only a name, such as EST, is left out.
    "TIME": r"(?: ?г\.)?(?:(?:,? (?:at )?|[-T:])(?P<time>\d\d?[:.h]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?)"
    r"(?: ?(?:Z|(?-i:[A-Z]{3,4}))? ?(?P<zone>[-+]\d\d(?::?\d\d)?)?(?: UTC| \(.+\))?))?",
}


def _pattern(template: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"<([A-Z]+)>", lambda piece: _PIECES[piece[1]], template), re.I)


YEAR_FIRST = _pattern(r"<YYYY>(?P<mark>[-/.:]|\. )<MM>(?P=mark)<DD><TIME>")
# 1.2.10 is a version, so with dots a short year needs a padded day and month.
YEAR_LAST = _pattern(
    r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)<WEEKDAY>"
    r"(?P<first>\d\d?)(?P<mark>[-/.]|\. )(?P<second>\d\d?)(?P=mark)<YY><TIME>"
)
SEASON = _pattern(r"(?:FY ?)?<YYYY>[-/–](?:\d\d)?(?P<next>\d\d)")  # 2023-24
_OTHER_TEMPLATES = [
    r"<WEEKDAY><DD>[- /]?(?:de |of )?<MONTH>,?[- /]?(?:de )?<YY><TIME>",
    r"<WEEKDAY><MONTH>[- /]<DD>,?[- /]<YY><TIME>",
    r"<WEEKDAY><MONTH> <DD><TIME> <YYYY>",
    r"<YYYY>[- /]<MONTH>(?:[- /]<DD><TIME>)?",
    r"<YYYY> ?[年년] ?<MM> ?[月월](?: ?<DD> ?[日일]<TIME>)?",
    r"<YYYY>(?P<month>\d\d)(?P<day>\d\d)T(?P<time>\d{6})Z?",
    r"<YYYY>-<MM>-<DD>/[\d-]{10}",  # a week, as pandas writes it
    r"<YYYY>(?:[-/](?=\d\d)|-?M)<MM>",
    r"<MM>[-/]<YYYY>",
    r"<MONTH>(?:-| ?'|[ /]?(?=\d{4}))<YY>",
    r"(?:FY ?)?<YYYY>[- /]?Q<QUARTER>",
    r"FY ?<YY>(?:[- ]?Q<QUARTER>)?",
    r"Q<QUARTER>(?:[- /]| ?'| ?FY ?|(?=\d{4}))<YY>",
    r"<QUARTER>Q ?<YY>",
    r"<YYYY>[- /]?H(?P<half>[12])",
    r"H(?P<half>[12])[- /]<YYYY>",
    r"<YYYY>[- /]?<WEEK>(?:-(?P<weekday>[1-7]))?",
    r"<WEEK>,?[- /]<YYYY>",
]
_SPELLINGS = [YEAR_FIRST, YEAR_LAST, *map(_pattern, _OTHER_TEMPLATES)]
LONGEST = 80


def is_date(text: str) -> bool:
    return bool(year_first(text, True)[0]) or is_season(text)


def is_season(text: str) -> bool:
    match = SEASON.fullmatch(text)
    return bool(match and (int(match["year"]) + 1) % 100 == int(match["next"]))


def year_first(text: str, day_first: bool | None) -> tuple[str, bool]:
    """The date, or the period's first day, as 2024-01-31 10:30; and whether its century is only a placeholder."""
    if not 4 <= len(text) <= LONGEST or text.isdecimal() or text.isalpha():
        return "", False
    for pattern in _SPELLINGS:
        if (match := pattern.fullmatch(text)) and (spelled := _spell(match.groupdict(""), day_first)):
            return spelled, len(match["year"]) == 2
    return "", False


def _spell(parts: dict[str, str], day_first: bool | None) -> str:
    year = int(parts["year"]) + 2000 * (len(parts["year"]) == 2)
    month, day = int(parts.get("month") or 1), int(parts.get("day") or 1)
    if "first" in parts:  # the order decides only where both can be the month
        first, second = int(parts["first"]), int(parts["second"])
        day, month = (first, second) if first > 12 or (day_first and second <= 12) else (second, first)
    elif "name" in parts:
        unaccented = unicodedata.normalize("NFKD", parts["name"].lower()).encode("ascii", "ignore").decode()
        month = _MONTHS.get(unaccented, 0)
    elif parts.get("quarter"):
        month = 3 * int(parts["quarter"]) - 2
    elif "half" in parts:
        month = 6 * int(parts["half"]) - 5
    elif "week" in parts:  # counted from ISO's first week, so a week 0 or 53 is never refused
        days = 7 * (int(parts["week"]) - 1) + int(parts.get("weekday") or 1) - 1
        return str(date.fromordinal(date.fromisocalendar(year % 9000, 1, 1).toordinal() + days))
    time = re.sub(r"[:.h]", ":", parts.get("time", ""), count=2).replace(",", ".")
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return ""
    return f"{year:04}-{month:02}-{day:02} {time}{parts.get('zone', '')}".strip()
