"""Unpacking a file, and handing it to the reader for its format. The content decides, not the suffix."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from automl_bench.contract import InputError, one_line
from automl_bench.settings.table import ReadSettings
from automl_bench.tables.formats.delimited import read_delimited
from automl_bench.tables.formats.frames import read_frame
from automl_bench.tables.formats.layout import Wanted
from automl_bench.tables.formats.records import read_arff, read_json
from automl_bench.tables.limits import check_size
from automl_bench.tables.table import Table

_COMPRESSED: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, rb"\xfd7zXZ": lzma.open}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_ARFF = re.compile(rb"(?i)(?:\s|%[^\n]*+)*+@relation\b")
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_MARKUP = re.compile(rb"(?i)\s*<(?:!doctype|html|\?xml)")
# Among all code pages, a few accents in a table of numbers would often be taken for the wrong one.
UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8-sig"]
CODE_PAGES = ["cp1252", "iso-8859-1", "gb18030", "cp932", "cp949"]
CHUNK = 2**24


def read_file(content: bytes, settings: ReadSettings, wanted: Wanted, path: Path | None = None) -> Table:
    """Read a file's `content`. Given its `path` too, pandas can parse it on several cores."""
    try:
        data = _unpacked(content)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be unpacked ({one_line(error)})") from None
    if data.startswith((_ZIP, _OLD_EXCEL)):
        from automl_bench.tables.formats.workbook import read_workbook

        return read_workbook(data, settings, wanted)
    if data.startswith(_PARQUET):
        return _read_parquet(data)

    data, notes = _as_utf8(data, settings.encoding)
    if _MARKUP.match(data):
        raise InputError("it is a web page or XML, not a table")
    if _ARFF.match(data):
        table = read_arff(data.decode())
    elif _JSON.match(data):
        table = read_json(data.decode())
    else:
        table = read_delimited(data, settings, wanted, path if data == content else None)
    return replace(table, notes=(*notes, *table.notes))


def read_bounded(stream: Any, packed: int | None = None) -> bytes:
    """All of a stream, refused as soon as it passes the size limit."""
    chunks, size = [], 0
    while chunk := stream.read(CHUNK):
        chunks.append(chunk)
        check_size(size := size + len(chunk), packed)
    return b"".join(chunks)


def _unpacked(data: bytes) -> bytes:
    for magic, opener in _COMPRESSED.items():
        if re.match(magic, data):
            with opener(io.BytesIO(data)) as stream:
                return _unzipped(read_bounded(stream, len(data)))
    return _unzipped(data)


def _unzipped(data: bytes, nested: bool = False) -> bytes:
    """The one file in a zip archive. A workbook, which is one too, is only checked for its size."""
    if not data.startswith(_ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), len(data))
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return data
        names = [
            name for name in archive.namelist() if name[-1] != "/" and PurePosixPath(name).name[0] != "."
        ]
        if len(names) != 1 or nested:
            raise InputError(
                f"the archive must hold one table, and it holds {', '.join(names[:6]) or 'nothing'}"
            )
        with archive.open(names[0]) as stream:
            return _unzipped(read_bounded(stream, len(data)), nested=True)


def _as_utf8(data: bytes, given: str | None) -> tuple[bytes, tuple[str, ...]]:
    if not given and data.isascii():
        return data.replace(b"\0", b""), ()
    import chardet

    found = (
        given or chardet.detect(data, max_bytes=len(data), include_encodings=UNICODE + CODE_PAGES)["encoding"]
    )
    try:
        text = data.decode(found or "utf-8")
    except (LookupError, UnicodeError) as error:
        problem = f"the --encoding does not fit: {error}"
        raise InputError(problem if given else "it is not a table in a known format or --encoding") from None
    guessed = found and not given and found.lower() not in UNICODE
    notes = (f"Read the text as {found}; if letters look wrong, give --encoding.",) if guessed else ()
    return text.removeprefix("\ufeff").replace("\0", "").encode(), notes


def _read_parquet(data: bytes) -> Table:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs the 'parquet' extra: pip install pyarrow") from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        frame: pd.DataFrame = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"it is not valid Parquet ({one_line(error)})") from None
    return read_frame(frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame)
