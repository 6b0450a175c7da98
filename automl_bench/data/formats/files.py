"""Unpacking a file, and handing it to the reader for its format. The content decides, not the suffix."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

import numpy as np

from automl_bench.contract import InputError, one_line
from automl_bench.data.formats.delimited import read_delimited
from automl_bench.data.formats.fields import Content
from automl_bench.data.formats.layout import Wanted
from automl_bench.data.formats.parquet import read_parquet
from automl_bench.data.formats.records import read_json
from automl_bench.data.limits import check_size
from automl_bench.data.table import Table
from automl_bench.settings.table import ReadSettings

_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET = re.compile(rb"(?s)PAR1.{0,64}[\x00-\x08\x15]")  # a CSV may start with PAR1, but has no such bytes
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_ARFF = re.compile(rb"(?i)(?:\s|%[^\n]*+)*+@relation(?:\s|$)")
_JSON = re.compile(
    rb"""(?x)\s*+(?:
        (?:\[\s*)? \{\s*["}]                                    # objects
      | \[\s*\[\s* (?:["\d\[\]{-] | null | true | false | NaN)  # arrays in an array
      | \[\s*\]\s*$                                             # no rows
      | \[ (?="|-?\d) [^\[\]\n]*+ \]\s*\n\[                        # an array on each line
    )"""
)
_MARKUP = re.compile(rb"(?i)\s*<(?:!doctype|html|\?xml)")
# Only these encodings are guessed. Given all of them, chardet often misreads a table with few accented letters.
UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig"]
CODE_PAGES = ["cp1252", "iso-8859-1", "gb18030", "cp932", "cp949"]
CHUNK = 2**24


def read_path(path: Path, settings: ReadSettings, wanted: Wanted) -> Table:
    with path.open("rb") as file:
        if not path.is_file() or not (size := path.stat().st_size):  # a pipe, or nothing to map
            return read_stream(file, settings, wanted)
        check_size(size)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return _read(content, settings, wanted, path)


def read_stream(stream: BinaryIO, settings: ReadSettings, wanted: Wanted) -> Table:
    return _read(_read_bounded(stream), settings, wanted, None)


def _read(content: Content, settings: ReadSettings, wanted: Wanted, path: Path | None) -> Table:
    try:
        data = _unpacked(content)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be unpacked ({one_line(error)})") from None
    if data[:4] in (_ZIP, _OLD_EXCEL):
        from automl_bench.data.formats.workbook import read_workbook

        return read_workbook(data[:], settings, wanted)
    if _PARQUET.match(data):
        return read_parquet(data[:])

    data, notes = _as_utf8(data, settings.encoding)
    if _MARKUP.match(data):
        raise InputError("it is a web page or XML, not a table")
    if _ARFF.match(data):
        from automl_bench.data.formats.arff import read_arff

        table = read_arff(str(data, "utf-8"))
    elif _JSON.match(data):
        table = read_json(str(data, "utf-8"), settings, wanted)
    else:
        table = read_delimited(data, settings, wanted, path if data is content else None)
    return replace(table, notes=(*notes, *table.notes))


def _read_bounded(stream: Any, packed: io.BytesIO | None = None) -> bytes:
    """Read a whole stream, but refuse it once it is too large, or has expanded too much from `packed`."""
    chunks, size = [], 0
    while chunk := stream.read(CHUNK):
        chunks.append(chunk)
        check_size(size := size + len(chunk), packed.tell() if packed else None)
    return b"".join(chunks)


def _unpacked(data: Content) -> Content:
    for magic, opener in _COMPRESSED.items():
        if re.match(magic, data):
            with opener(packed := io.BytesIO(data)) as stream:
                return _unzipped(_read_bounded(stream, packed))
    return _unzipped(data)


def _unzipped(data: Content, nested: bool = False) -> Content:
    """The one file in a zip archive. A workbook, which is one too, is only checked for its size."""
    if data[:4] != _ZIP:
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), len(data))
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return data
        files = (name for name in archive.namelist() if not name.endswith("/"))
        names = [name for name in files if PurePosixPath(name).name[0] != "."]
        if len(names) != 1 or nested:
            held = ", ".join(names[:6]) or "nothing"
            raise InputError(f"the archive must hold one table, and it holds {held}")
        with archive.open(names[0]) as stream:
            return _unzipped(_read_bounded(stream), nested=True)


def _as_utf8(data: Content, given: str | None) -> tuple[Content, tuple[str, ...]]:
    """The text as UTF-8 with no byte-order mark or NUL: the same object, if it was so already."""
    if not given and np.frombuffer(data, np.int8).min(initial=1) > 0:  # plain ASCII
        return data, ()
    import chardet

    raw, candidates = data[:], UNICODE + CODE_PAGES
    found = given or chardet.detect(raw, max_bytes=len(raw), include_encodings=candidates)["encoding"]
    try:
        utf8 = raw.decode(found or "utf-8").removeprefix("\ufeff").replace("\0", "").encode()
    except (LookupError, UnicodeError) as error:
        problem = f"the --encoding does not fit: {error}"
        raise InputError(problem if given else "it is not a table in a known format or --encoding") from None
    guessed = found and not given and found.lower() not in UNICODE
    notes = (f"Read the text as {found}; if letters look wrong, give --encoding.",) if guessed else ()
    return (data if utf8 == raw else utf8), notes
