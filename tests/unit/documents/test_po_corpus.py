"""Reading a PO catalog as a parallel corpus."""

import pytest

from nmt.config.data import ParallelFilesConfig
from nmt.data.readers.context import ReaderContext
from nmt.data.readers.po import read_po
from nmt.errors import NmtError
from tests.helpers.documents import make_catalog


def read_pairs(tmp_path, text):
    path = tmp_path / "a.po"
    path.write_text(text, encoding="utf-8")
    pairs = read_po(ReaderContext(path, ParallelFilesConfig(path=path), ("en", "de"), "--"))
    return list(zip(pairs.sources, pairs.targets, strict=True))


def test_domains_and_byte_escapes_are_read(tmp_path):
    text = make_catalog('domain "a"\nmsgid "door"\nmsgstr "T\\303\\274r"\n')
    assert read_pairs(tmp_path, text) == [("door", "Tür")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (make_catalog('msgid "a"\nmsgstr b\n'), "line 10: invalid PO syntax"),
        (make_catalog("", 'de\\n"\n"X-Source-Language: es'), "its msgids are in es"),
    ],
    ids=["syntax", "language"],
)
def test_unusable_catalog_raises(tmp_path, text, message):
    with pytest.raises(NmtError, match=message):
        read_pairs(tmp_path, text)
