import json
import tarfile
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from nmt.commands.init import run_init
from nmt.config.loading import load_recipe
from nmt.data.parallel.corpus import prepare_parallel_corpus
from nmt.errors import NmtError, UsageError

PAIRS = [(f"house number {n}", f"Haus Nummer {n}") for n in range(40)]
TSV = "".join(f"{en}\t{de}\n" for en, de in PAIRS)


def format_tmx(header_attributes, unit_attributes):
    units = (
        f'<tu {unit_attributes}><tuv xml:lang="de"><seg>{de}</seg></tuv>'
        f'<tuv xml:lang="en"><seg>{en}</seg></tuv></tu>'
        for en, de in PAIRS
    )
    return f"<tmx><header {header_attributes}/><body>{''.join(units)}</body></tmx>"


FILES = {
    "my text.en": "".join(f"{en}\n" for en, _ in PAIRS),
    "my text.de": "".join(f"{de}\n" for _, de in PAIRS),
    "bare.tsv": TSV,
    "roles.tsv": "source\ttarget\n" + TSV,
    "named.csv": "id;English;Deutsch\n" + "".join(f"7;{en};{de}\n" for en, de in PAIRS),
    "hub.jsonl": "\n".join(json.dumps({"translation": {"en": e, "de": d}}) for e, d in PAIRS),
    "unicode.txt": "\ufeffen\tde\r\n" + TSV,
    "roles.csv": "Target (de),Source (en)\n" + "".join(f"{de},{en}\n" for en, de in PAIRS),
    "first-key.jsonl": '{"de": "Nur Deutsch."}\n'
    + "\n".join(json.dumps({"en": en, "de": de}) for en, de in PAIRS),
    "header.tmx": format_tmx('srclang="EN-us"', ""),
    "unit.tmx": format_tmx('srclang="*all*"', 'srclang="en"'),
    "a.po": 'msgid ""\nmsgstr "Language: de\\n"\n'
    + "".join(f'\nmsgid "{en}"\nmsgstr "{de}"\n' for en, de in PAIRS),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, "utf-16-le" if name == "unicode.txt" else "utf-8")


def invoke_init(*arguments):
    app = typer.Typer()
    app.command()(run_init)
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0


def get_direction(path):
    _, recipe = load_recipe(path)
    train = prepare_parallel_corpus(recipe.data, recipe.source_lang, recipe.target_lang).train
    assert len(train) == 36
    return recipe.source_lang, recipe.target_lang, train.sources[0][:4], train.targets[0][:4]


@pytest.mark.parametrize(
    "arguments",
    [
        ["my text.en", "my text.de"],
        ["my text.de", "my text.en", "--from", "en"],
        ["*.en", "*.de"],
        ["bare.tsv", "--from", "en", "--to", "de"],
        ["roles.tsv", "--from", "en", "--to", "de"],
        ["named.csv"],
        ["named.csv", "--columns", "2,3"],
        ["hub.jsonl", "named.csv"],
        ["a.po"],
        ["unicode.txt"],
        ["unicode.txt", "unicode.txt"],
        ["roles.csv"],
        ["first-key.jsonl"],
        ["header.tmx"],
        ["unit.tmx"],
    ],
)
def test_generated_recipe_reads_the_files_in_both_directions(arguments):
    invoke_init(*arguments)
    invoke_init(*arguments, "--reverse", "-o", "other/back.yaml")
    assert get_direction("recipe.yaml") == ("en", "de", "hous", "Haus")
    assert get_direction("other/back.yaml") == ("de", "en", "Haus", "hous")


def test_undeclared_languages_raise_a_usage_error():
    with pytest.raises(UsageError, match="--source-lang"):
        invoke_init("bare.tsv")
    assert not Path("recipe.yaml").exists()


def test_existing_recipe_is_not_overwritten():
    Path("recipe.yaml").write_text("mine")
    with pytest.raises(NmtError, match="already exists"):
        invoke_init("named.csv")
    assert Path("recipe.yaml").read_text() == "mine"


def test_error_names_the_encoding_flag_and_the_recipe_stores_it():
    Path("wide.csv").write_text(FILES["named.csv"], encoding="utf-16-le")
    with pytest.raises(NmtError, match="set --encoding utf-16-le"):
        invoke_init("wide.csv")
    invoke_init("wide.csv", "--encoding", "utf-16-le")
    assert get_direction("recipe.yaml") == ("en", "de", "hous", "Haus")


def get_languages(*arguments):
    invoke_init(*arguments)
    _, recipe = load_recipe("recipe.yaml")
    return recipe.source_lang, recipe.target_lang


def write_table(header, row_template):
    rows = (
        row_template.format(n=n, en=en, de=de, word="abcdefgh"[n % 8] + "ijklm"[n // 8])
        for n, (en, de) in enumerate(PAIRS)
    )
    Path("table.csv").write_text("\n".join([header, *rows]))


@pytest.mark.parametrize(
    ("header", "row_template"),
    [
        ("id,en,translation", "row-{n},{en},{de}"),
        ("id,en,translation", "menu.{word},{en},{de}"),
        ("id,en,translation", "{en} again,{en},{de}"),
        ("No,English,Translation", "{n},{en},{de}"),
        ("No.,English,Translation", "{n}.,{en},{de}"),
        ("it,en,text", "{word},{en},{de}"),
        ("en,translation,is", "{en},{de},yes"),
        ("id,en", "{word},{en}"),
        ("en,to", "{en},{de}"),
        ("key,de", "{en},{de}"),
        ("src,mt", "{en},{de}"),
        ("src,tgt,split,score", "{en},{de},train,0.{n}"),
        ("foo,bar", "{en},{de}"),
        ("aaa,bbb", "{en},{de}"),
        ("en_id,de_id,a,b", "{n},{n},{en},{de}"),
    ],
)
def test_field_names_are_not_detected_as_languages(header, row_template):
    write_table(header, row_template)
    with pytest.raises(UsageError, match="--source-lang"):
        invoke_init("table.csv")


@pytest.mark.parametrize(
    ("header", "row_template", "expected"),
    [
        ("id,en", "{de},{en}", ("id", "en")),
        ("No,en,it", "{n},{en},{de}", ("en", "it")),
        ("id,en,no,split", "{n},{en},{de},train", ("en", "no")),
        ("key,es,hch,score", "{word},{en},{de},0.{n}", ("es", "hch")),
        ("en_text,de_text", "{en},{de}", ("en", "de")),
        ("en_sent,de_sent", "{en},{de}", ("en", "de")),
        ("en,it,note", "{en},{de},see row {n}", ("en", "it")),
        ("zh-CN,zh-TW", "{en},{de}", ("zh-CN", "zh-TW")),
        ("eng_Latn,nah_Latn", "{en},{de}", ("eng_Latn", "nah_Latn")),
    ],
)
def test_languages_come_from_the_headings_of_text_columns(header, row_template, expected):
    write_table(header, row_template)
    assert get_languages("table.csv") == expected


def test_po_header_sets_the_source_language():
    catalog = FILES["a.po"].replace("Language: de", "X-Source-Language: fr\\nLanguage: de")
    Path("a.po").write_text(catalog)
    assert get_languages("a.po") == ("fr", "de")


@pytest.mark.parametrize("code", ["tar", "nah", "hch", "mo", "tab"])
def test_any_language_code_is_a_file_suffix(code):
    Path("my text.de").rename(f"my text.{code}")
    assert get_languages(f"my text.{code}", "my text.en") == (code, "en")


@pytest.mark.parametrize("names", [("a.src", "a.tgt"), ("old.txt", "new.txt"), ("a.in", "a.out")])
def test_file_role_names_are_not_detected_as_languages(names):
    for old_name, name in zip(("my text.en", "my text.de"), names, strict=True):
        Path(old_name).rename(name)
    with pytest.raises(UsageError, match="--source-lang"):
        invoke_init(*names)


@pytest.mark.parametrize("arguments", [["a.tar"], ["my text.en", "a.tar"]])
def test_tar_archive_is_rejected(arguments):
    with tarfile.open("a.tar", "w") as archive:
        archive.add("my text.de")
    with pytest.raises(NmtError, match=r"does not read \.tar files"):
        invoke_init(*arguments)
