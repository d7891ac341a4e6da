"""Splitting of a captioning corpus."""

from nmt.config.captioning import CaptioningDataConfig
from nmt.data.captions.corpus import prepare_caption_corpus


def test_splits_are_disjoint_by_image_content(tmp_path):
    for number in range(80):
        (tmp_path / f"{number}.jpg").write_bytes(b"%d" % (number % 40))
    (tmp_path / "all.tsv").write_text("".join(f"{n}.jpg\tPhoto {n}\n" for n in range(81)))
    (tmp_path / "test.txt").write_text("0.jpg\n1.jpg\n\nother.jpg\n")
    test = {"path": tmp_path / "all.tsv", "only": tmp_path / "test.txt"}
    data, notes = CaptioningDataConfig(train=tmp_path / "all.tsv", test=test), []
    train, valid, held_out = prepare_caption_corpus(data, notes.append, print)
    assert (len(train), len(valid), list(held_out)) == (36, 2, ["valid"])
    numbers = [int(image.path.stem) for image in [*train.values(), *valid.values()]]
    assert sorted(numbers) == list(range(2, 40))
    assert all(len(image.captions) == 2 for image in train.values())
    assert f"Skipped: {tmp_path / '80.jpg'} cannot be read: No such file or directory." in notes
    assert f"Skipped: {tmp_path / 'other.jpg'} has no caption." in notes
