"""Caption file formats and their errors."""

import json

import pytest

from nmt.config.captioning import CaptionFilesConfig
from nmt.data.captions.files import read_captions
from nmt.errors import NmtError

ROWS = [("a.jpg", "A dog, wet."), ("a.jpg", "Un café."), ("b.png", 'A "cat" sits.')]
CSV = 'a.jpg,"A dog, wet."\na.jpg,Un café.\nb.png,"A ""cat"" sits."\n'
COCO = {
    "images": [{"id": 9, "file_name": "b.png"}, {"id": 4, "file_name": "a.jpg", "width": 1}],
    "annotations": [
        {"image_id": 4 if name == "a.jpg" else 9, "caption": f"{caption}\n"}
        for name, caption in ROWS
    ],
}
FILES = {
    "Flickr8k.token.txt": "".join(
        f"{name}#{i}\t{caption}\n" for i, (name, caption) in enumerate(ROWS)
    ),
    "captions.txt": "image,caption\n" + CSV,
    "bare.csv": CSV.replace("é", "e\u0301"),
    "excel.csv": "\ufeffMy photos,\r\n\r\nDatei,Titel\r\n" + CSV.replace("\n", "\r\n") + ",\r\n",
    "results.csv": "image_name| number| comment\n"
    + "".join(f"{name}| 0| {caption}\n" for name, caption in ROWS),
    "swapped.tsv": "text\tby\tfile\n"
    + "".join(f"{caption}\tAnn Lee\t{name}\n" for name, caption in ROWS),
    "wide.tsv": 'file\tcaption_1\tcaption_2\na.jpg\tA dog, wet.\tUn café.\nb.png\tA "cat" sits.\t',
    "metadata.jsonl": "".join(
        json.dumps({"file_name": name, "text": caption}) + "\n" for name, caption in ROWS
    ),
    "coco.json": json.dumps(COCO),
}


@pytest.mark.parametrize("name", FILES)
def test_caption_file_formats_yield_the_same_captions(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    captions = read_captions(CaptionFilesConfig(path=tmp_path / name), "data.train", print)
    assert [(p.name, text) for p, texts in captions.items() for text in texts] == ROWS
    assert {path.parent for path in captions} == {tmp_path}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "image,caption\n" + CSV * 4 + "a.jpg,A dog, wet.\n", "line 14: 3 cells"),
        ("a.csv", "a.jpg,A dog,Ann\nb.jpg,A cat,Bo\n", r"not clear.*data.train.columns"),
        ("a.csv", "1,A dog\n2,A cat\n", "no column has names"),
        ("a.csv", "", "contains no captions"),
        ("a.json", json.dumps({**COCO, "images": []}), "annotations.0: no image has the id 4"),
        ("a.json", '{"images": [], "annotations": [{"image_id": 1}]}', "annotations.0.caption"),
    ],
)
def test_invalid_caption_file_error_names_the_location(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(NmtError, match=message):
        read_captions(CaptionFilesConfig(path=tmp_path / name), "data.train", print)
