import csv
import gzip
import io
import json
import re
import unicodedata

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nmt.config.data import ParallelFilesConfig
from nmt.data.readers.entries import read_pairs
from nmt.errors import NmtError

PAIRS = [
    ("The door is green.", "Die Tür ist grün."),
    ('"No," he said; twice.', "„Nein“, sagte er zweimal."),
    ("Good night", "Gute Nacht"),
]
TSV = "".join(f"{en}\t{de}\n" for en, de in PAIRS)


def format_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def format_tmx(*units):
    variants = (
        "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        for unit in units
    )
    return f"<tmx><body>{''.join(f'<tu>{unit}</tu>' for unit in variants)}</body></tmx>"


@pytest.fixture
def read_file(tmp_path):
    def read_file(name, content=None, languages=("en", "de"), **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        files = read_pairs(
            ParallelFilesConfig(path=tmp_path / name, **options), languages, "data.train."
        )
        return [pair for file in files for pair in zip(file.sources, file.targets, strict=True)]

    return read_file


EQUIVALENT_FILES = {
    "plain.tsv": TSV,
    "windows.txt": "\ufeff" + TSV.replace("\n", "\r\n\r\n").rstrip(),
    "decomposed.tsv": unicodedata.normalize("NFD", TSV),
    "packed.tsv.gz": gzip.compress(TSV.encode()),
    "titled.tsv": "My corpus\n\nEnglish\tGerman\n" + TSV,
    "only-titled.tsv": "My corpus\n" + TSV,
    "ids.tsv": "".join(f"s{n}\t{en}\t{de}\tnews\n" for n, (en, de) in enumerate(PAIRS)),
    "bars.txt": TSV.replace("\t", " ||| "),
    "comma.csv": format_csv(PAIRS),
    "roles.csv": format_csv([("source", "target"), *PAIRS]),
    "one-named.csv": format_csv([("Deutsch", "phrase"), *(pair[::-1] for pair in PAIRS)]),
    "semicolon.csv": format_csv(
        [("Deutsch", "Notiz", "Englisch"), *((de, "a b", en) for en, de in PAIRS)], delimiter=";"
    ),
    "breaks.csv": format_csv([(en.replace(" ", "\r\n"), de) for en, de in PAIRS]),
    "hub.jsonl": "\n".join(
        json.dumps({"id": 1, "translation": {"de": d, "en": e}}) for e, d in PAIRS
    ),
    "array.json": json.dumps([{"src": en, "tgt": de} for en, de in PAIRS], indent=2),
    "memory.tmx": format_tmx(*({"fr": "x", "DE-de": de, "en-US": en} for en, de in PAIRS)),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_all_formats_yield_the_same_pairs(read_file, name):
    assert read_file(name, EQUIVALENT_FILES[name]) == PAIRS


WORDS = st.text('ab,;"|\t語', min_size=1).map(lambda text: f"x{text}x")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1), st.sampled_from(",;"))
def test_csv_with_header_round_trips(read_file, pairs, delimiter):
    assert read_file("any.csv", format_csv([("en", "de"), *pairs], delimiter=delimiter)) == pairs


def test_columns_are_selected_by_name_or_number_for_custom_languages(read_file):
    text = format_csv([("note", "old", "new"), *(("a b", *pair) for pair in PAIRS)])
    assert read_file("a.csv", text, ("old", "new")) == PAIRS
    assert read_file("a.csv", columns=["Old", "New"]) == PAIRS
    assert read_file("a.csv", columns=[2, 3], header=True) == PAIRS


def test_glob_reads_files_in_sorted_order(read_file, tmp_path):
    (tmp_path / "[x]").mkdir()
    for number, line in enumerate(TSV.splitlines()):
        (tmp_path / f"[x]/{number}.tsv").write_text(line, encoding="utf-8")
    assert read_file("[x]/*.tsv") == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "a b\tc d\te f\ng h\ti j\tk l\n", "more than two columns hold text"),
        ("a.tsv", "fr\tes\n" + TSV, "other languages than en and de"),
        ("a.tsv", "en\tde\tde\n", "columns 2 (de), 3 (de) name the same side"),
        ("a.tsv", TSV + "a\tb\tc\n", "line 4: 3 cells where the table has 2"),
        ("a.tsv", TSV + 'a\t"two\nlines"\n', "line 4: its cells look quoted"),
        ("a.csv", "a,b;c\nd;e,f\n", "both ',' and ';'"),
        ("a.csv", 'en,de\na,b\n"open,c\nd,e\n', "line 3: a quoted cell is not terminated"),
        ("a.en", "One, two.\nThree.\n", "found no columns"),
        ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": \n', "line 2: not valid JSON"),
        ("a.xlf", '<?xml version="1.0"?>\n\t<a>\n\t</a>\n', "only XML format for a corpus"),
        ("a.xlsx", "text", "not a readable xlsx"),
        ("a.tmx", format_tmx({"en": "a", "fr": "b"}), "Its languages are: en, fr"),
        ("a.tmx", format_tmx({"en": "a", "de-AT": "b", "de-CH": "c"}), "both de-AT and de-CH"),
        ("a.tsv", "a\tb\nc\td\n".encode("utf-16-le"), "If it is UTF-16"),
    ],
)
def test_ambiguous_or_invalid_input_names_the_cause(read_file, name, content, message):
    with pytest.raises(NmtError, match=re.escape(message)):
        read_file(name, content)


def test_suggested_options_resolve_the_errors(read_file):
    assert read_file("a.tsv", TSV + "a\tb\tc\n", extra_cells="drop") == PAIRS
    assert read_file("a.tsv", 'a\t"two\nlines"\n', quoted=True) == [("a", "two lines")]
    with pytest.raises(NmtError, match=r"a.tsv, line 1: .* data.train.encoding"):
        read_file("a.tsv", TSV.encode("cp1252"))
    assert read_file("a.tsv", encoding="cp1252") == PAIRS


def test_workbook_sheet_selection(read_file, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Made by", "us"])
    sheet = workbook.create_sheet("Pairs")
    for row in [["Title"], [], ["en", "de"], *PAIRS]:
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert read_file("a.xlsx") == PAIRS
    assert read_file("a.xlsx", sheet=1) == [("Made by", "us")]
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(NmtError, match="several sheets"):
        read_file("a.xlsx")
    assert read_file("a.xlsx", sheet="Pairs") == PAIRS


def test_tmx_codes_become_the_same_placeholders_on_both_sides(read_file):
    bold, image = '<bpt i="1">&lt;b></bpt>{}<ept i="1">&lt;/b></ept>', "<ph>&lt;img/></ph>"
    unit = {
        "en": f"{bold.format('See')} {image} {{1}}",
        "de": f"{image} {bold.format('<hi>da</hi>')}",
    }
    assert read_file("a.tmx", format_tmx(unit)) == [("{2}See{3} {4} {1}", "{4} {2}da{3}")]


def test_region_subtag_selects_its_variant(read_file):
    text = format_tmx(
        {"en": "bus", "pt-PT": "autocarro", "pt-BR": "ônibus"}, {"en": "a", "pt-PT": "b"}
    )
    assert read_file("a.tmx", text, ("pt_BR", "en")) == [("ônibus", "bus")]


PO = r"""
msgid ""
msgstr "Language: de\nContent-Type: text/plain; charset=ISO-8859-1\n"

msgid "Open\n"
"the door"
msgstr "Tür öffnen"

#, fuzzy
msgid "Close"
msgstr "Nah"

msgid "Empty"
msgstr ""

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d Datei"
msgstr[1] "%d Dateien"

#~ msgid "Old"
#~ msgstr "Alt"
"""


def test_po_is_read_in_both_directions(read_file):
    pairs = [("Open the door", "Tür öffnen"), ("%d file", "%d Datei"), ("%d files", "%d Dateien")]
    assert read_file("a.po", PO.encode("latin-1")) == pairs
    assert read_file("a.po", languages=("de", "en")) == [pair[::-1] for pair in pairs]
    assert read_file("a.po", PO.replace("\n", "\r\n", 8).encode("latin-1")) == pairs
    with pytest.raises(NmtError, match="its translations are in de, not en or fr"):
        read_file("a.po", languages=("en", "fr"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("name", ["bars.txt", "titled.tsv", "comma.csv", "hub.jsonl", "memory.tmx"])
def test_byte_order_mark_sets_the_encoding(read_file, name, encoding):
    assert read_file(name, f"\ufeff{EQUIVALENT_FILES[name]}".encode(encoding)) == PAIRS


@pytest.mark.parametrize(
    ("code", "language"),
    [("zh_Hans", "zh-CN"), ("zho", "zh"), ("nb-NO", "no"), ("sr@latin", "sr-Latn"), ("hch", "hch")],
)
def test_codes_match_by_language_and_script(read_file, code, language):
    unit = {"en": "a b", "zh-TW": "c", "sr-Cyrl": "d", "nn": "e", code: "f g"}
    assert read_file("a.tmx", format_tmx(unit), ("en", language)) == [("a b", "f g")]
    table = format_csv([unit.keys(), unit.values()])
    assert read_file("a.csv", table, ("en", language)) == [("a b", "f g")]


def test_different_script_does_not_match(read_file):
    with pytest.raises(NmtError, match="Its languages are: en, zh-TW"):
        read_file("a.tmx", format_tmx({"en": "a", "zh-TW": "b"}), ("en", "zh"))
    assert read_file("a.tmx", None, ("en", "zh"), columns=["en", "zh-TW"]) == [("a", "b")]


@pytest.mark.parametrize(
    ("header", "language", "template"),
    [
        (("id", "en", "translation"), "id", "row-{}"),
        (("No", "English", "Translation"), "no", "{}"),
        (("source", "en", "text"), "de", "wiki"),
        (("de_len", "English", "Translation"), "de", "{}"),
        (("number", "question", "answer"), "de", "{}"),
    ],
)
def test_metadata_columns_are_not_read_as_a_side(read_file, header, language, template):
    rows = [header, *((template.format(index), *pair) for index, pair in enumerate(PAIRS))]
    assert read_file("a.csv", format_csv(rows), ("en", language)) == PAIRS


@pytest.mark.parametrize("header", [("id", "en"), ("row", "text")])
def test_numeric_column_is_rejected_for_a_natural_language(read_file, header):
    rows = [header, *((index, en) for index, (en, _) in enumerate(PAIRS))]
    with pytest.raises(NmtError, match="fewer than two columns hold text"):
        read_file("a.csv", format_csv(rows), ("id", "en"))


def test_numeric_column_is_accepted_for_custom_languages(read_file):
    pairs = [("21", "twenty one"), ("32", "thirty two")]
    assert read_file("a.csv", format_csv(pairs), ("digits", "words")) == pairs


def test_unnamed_json_keys_take_the_order_of_complete_records(read_file):
    records = [{"b": "Nur Deutsch."}, *({"a": en, "b": de} for en, de in PAIRS)]
    assert read_file("a.jsonl", "\n".join(map(json.dumps, records)))[1:] == PAIRS


def test_csv_field_size_limit_is_restored(read_file):
    limit = csv.field_size_limit()
    assert len(read_file("a.csv", f"en,de\n{'a' * (limit + 1)},b\n")[0][0]) == limit + 1
    assert csv.field_size_limit() == limit
