"""Recognizing the structured and binary formats that line-by-line translation would corrupt."""

import re

_FORMAT_SUFFIXES = {
    "JSON": ".json .jsonc .json5 .arb .xcstrings .ipynb",
    "JSON Lines": ".jsonl .ndjson",
    "YAML": ".yaml .yml",
    "TOML": ".toml",
    "CSV": ".csv",
    "XML": ".xml .resx .resw .plist .stringsdict .svg .tmx .tbx .ttml .dfxp .dita",
    "HTML": ".html .htm .xhtml",
    "Markdown": ".md .markdown .mdown .mkd .mdx",
    "reStructuredText": ".rst",
    "AsciiDoc": ".adoc .asciidoc",
    "LaTeX": ".tex",
    "Java .properties": ".properties",
    "Apple .strings": ".strings",
    "Fluent": ".ftl",
    "INI": ".ini",
    "SubStation Alpha": ".ass .ssa",
    "RTF": ".rtf",
}
_BINARY_FORMAT_SUFFIXES = {
    "Word (docx)": ".docx .docm .dotx",
    "Word (doc)": ".doc",
    "Excel": ".xlsx .xlsm .xls",
    "PowerPoint": ".pptx .ppt",
    "OpenDocument": ".odt .ods .odp",
    "EPUB": ".epub",
    "PDF": ".pdf",
}
_BINARY_SIGNATURES = {
    rb"PK\x03\x04": "a ZIP archive or an office document such as docx",
    rb"\xd0\xcf\x11\xe0": "an office document such as doc or xls",
    rb"%PDF-\d": "PDF",
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": "a compiled gettext catalog (MO)",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a[^\n]{0,8}\x00": "an image",
    rb"\x1f\x8b|\xfd7zXZ\x00|\(\xb5/\xfd|BZh\d1AY&SY": "a compressed file",
    rb"bplist0\d": "a binary property list",
}
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_MEMBER = rf'\{{\s*+{_JSON_STRING}\s*+:\s*+(?:["\[{{]|-?\d|true|false|null)'
# No prose starts like this, so these apply whatever the file's name.
_SIGNATURES = {
    "HTML": r"(?i:(?:<\?xml[^>]*+>\s*+)?(?:<!--.*?-->\s*+)?<(?:!doctype\s++html|html[\s>]))",
    "XML": r"<\?xml\s|<!DOCTYPE\s",
    "JSON": rf"(?:\[\s*+)?{_JSON_MEMBER}",
    "RTF": r"\{\\rtf\d",
}
_KEY = r"[A-Za-z_][\w.-]*+"
_PROPERTY_COMMENTS = r"(?:[#!][^\n]*+\s*+)*+"
_PROPERTY = rf"{_KEY}[ \t]*+=(?:\\\r?\n|[^\n])*+\s*+{_PROPERTY_COMMENTS}"
_COMMENTS = r"(?:(?:/\*.*?\*/|//[^\n]*+)\s*+)*+"
# Prose could quote these, so a name that ends in .txt overrides them.
_STRUCTURES = {
    "JSON": rf"\[\s*+(?:{_JSON_STRING}\s*+,\s*+)++{_JSON_STRING}\s*+(?:,|\]\s*+\Z)",
    "XML": r"<(?:resources|plist|svg|tmx|TS)[\s>]|<[\w:]++\s[^<>]*?xmlns[:=]",
    "Apple .strings": rf"{_COMMENTS}{_JSON_STRING}\s*+=\s*+{_JSON_STRING}\s*+;",
    # Every line is a property. The lookahead requires a key of several words, unlike "x = 1".
    "Java .properties": rf"(?=.*?(?<![^\n])[a-z]\w*+(?:\.[\w.-]++ ?|)=){_PROPERTY_COMMENTS}"
    rf"(?:{_PROPERTY}){{2,}}+(?:{_KEY})?\Z",
    "YAML": r"%YAML |(?:#[^\n]*+\s*+|---\s++)*+[a-z_][\w-]*+:[ \r]*+\n\s*? ++[a-z_][\w.-]*+:\s",
    "Markdown": r"(?:.*?\n)??```\w*+\r?\n.*?\n```|.*?\|[ \r]*+\n\|?(?: ?:?-{3,}+:? ?\|){2}",
}


def detect_binary_format(suffix: str, prefix: bytes) -> str | None:
    """Return the name of the binary format that starts with `prefix`, refined by `suffix`."""
    for signature, name in _BINARY_SIGNATURES.items():
        if re.match(signature, prefix):
            return _get_format_name(suffix, _BINARY_FORMAT_SUFFIXES) or name
    return None


def detect_unsupported_format(suffix: str, prefix: str) -> str | None:
    """Return the name of the format with this `suffix` or decoded `prefix`; None for plain text."""
    patterns = [*_SIGNATURES.items(), *(() if suffix == ".txt" else _STRUCTURES.items())]
    by_content = (name for name, pattern in patterns if re.match(pattern, prefix, re.DOTALL))
    by_suffix = _get_format_name(suffix, _FORMAT_SUFFIXES | _BINARY_FORMAT_SUFFIXES)
    return by_suffix or next(by_content, None)


def _get_format_name(suffix: str, table: dict[str, str]) -> str | None:
    return next((name for name, suffixes in table.items() if suffix in suffixes.split()), None)
