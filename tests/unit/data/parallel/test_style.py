import pytest

from nmt.config.data import ParallelDataConfig
from nmt.data.parallel.corpus import prepare_parallel_corpus

SOURCE, TARGET = "The dog {} runs, doesn't it?", "Der Hund {} rennt, wie's scheint."


def get_report(directory, train, valid=None):
    splits = {}
    for split, templates, numbers in ("train", train, range(60)), ("valid", valid, range(60, 80)):
        if templates:
            splits[split] = directory / f"{split}.tsv"
            rows = ("\t".join(templates).format(number, number) for number in numbers)
            splits[split].write_text("\n".join(["en\tde", *rows]))
    return prepare_parallel_corpus(ParallelDataConfig.model_validate(splits), "en", "de").report


@pytest.mark.parametrize(
    ("target", "feature"),
    [
        ("Der Hund {} rennt , wie's scheint .", "have a space before punctuation"),
        (TARGET.lower(), "are all lower case"),
        (TARGET.upper(), "are all upper case"),
        ("Der Hund {} rennt wie es scheint", "have no punctuation"),
        (TARGET.replace("Hund", "Hu@@ nd"), "have subword markers"),
        (TARGET.replace("'", "&apos;"), "have XML entities"),
    ],
)
def test_preprocessed_training_target_is_reported(tmp_path, target, feature):
    (warning,) = get_report(tmp_path, (SOURCE, target), (SOURCE, TARGET)).warnings
    assert warning.startswith(f"100% of the training targets {feature}, but 0% in validation.")


def test_preprocessed_validation_source_is_reported(tmp_path):
    (warning,) = get_report(tmp_path, (SOURCE, TARGET), (SOURCE.lower(), TARGET)).warnings
    assert warning.startswith("0% of the training sources are all lower case, but 100%")


def test_preprocessing_is_noted_without_a_validation_set(tmp_path):
    report = get_report(tmp_path, (SOURCE, "Der Hund {} rennt ."))
    assert not report.warnings and "have a space before punctuation" in report.notes[0]


def test_french_punctuation_spacing_is_not_reported(tmp_path):
    templates = SOURCE, "Le chien {} court, n'est-ce pas ?"
    report = get_report(tmp_path, templates, templates)
    assert report.warnings == report.notes == []
