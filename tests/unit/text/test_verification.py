"""Outputs are compared with their source, and repaired."""

import pytest

from nmt.tasks.translation.results import COPY_NOTE
from tests.helpers.fake_translation import reply_in_order, run_pipeline


def run(line, *replies, **options):
    """Return the translation, its notes, and the texts that the model read."""
    result, sources = run_pipeline(line, reply_in_order(*replies), **options)
    return result.candidates[0].text, result.notes, sources


@pytest.mark.parametrize(
    "wrong",
    ["1717 Hunde", "7 Hunde", "Hunde", "-17 Hunde", "17 17 Hunde", "1.7 Hunde", "sieben Hunde"],
)
def test_changed_number_is_masked_and_translated_again(wrong):
    expected = "17 Hunde", (), ["The 17 dogs", "The #0 dogs"]
    assert run("The 17 dogs", wrong, "#0 Hunde") == expected


@pytest.mark.parametrize(
    ("line", "reply", "languages"),
    [
        ("A man sees 2.5 dogs.", "2,5 Hunde.", ("en", "de")),
        ("A man sees 17 dogs.", "Siebzehn Hunde.", ("en", "de")),
        ("The 2nd dog.", "Der zweite Hund.", ("en", "de")),
        ("A man sees 17 dogs.", "１７匹", ("en", "ja")),
        ("A man sees 17 dogs.", "十七只狗", ("en", "zh")),
        ("A man sees 17 dogs.", "١٧ كلب", ("en", "ar")),
        ("Two men see 17 dogs.", "2 Männer, 17 Hunde.", ("en", "de")),
        ("5月10万", "100,000 in May", ("ja", "en")),
    ],
)
def test_number_with_the_same_value_passes(line, reply, languages):
    assert run(line, reply, languages=languages, source_characters=line)[:2] == (reply, ())


@pytest.mark.parametrize(
    ("quantity", "wrong"),
    [("-5", "5"), ("50%", "50"), ("<5", "5"), ("5 km", "5"), ("10k", "10er"), ("$1", "1 $")],
)
def test_lost_sign_or_unit_is_masked_with_its_number(quantity, wrong):
    text, notes, sources = run(f"A man sees {quantity}.", f"Mann {wrong}.", "Mann #0.")
    assert (text, notes, sources[1]) == (f"Mann {quantity}.", (), "A man sees #0.")


def test_lost_label_is_translated_separately_or_copied():
    replies = ": Ein Hund.", ":", "Ein Hund."
    note = "the sentence 'Warning:' was copied without translation"
    assert run("Warning: A dog.", *replies)[:2] == ("Warning: Ein Hund.", (note,))


def test_empty_element_is_reported():
    _, notes, _ = run("A <b>red</b> dog.", "Ein Hund#0#1.")
    assert notes == ("the translation has no text between the marks around 'red'",)


def test_another_hypothesis_is_preferred_to_masking():
    assert run("The 17 dogs", ["7 Hunde", "17 Hunde"]) == ("17 Hunde", (), ["The 17 dogs"])


def test_n_best_list_has_only_verified_candidates():
    beam = ["7 Hunde", "17 Hunde", "Hunde", "Die 17 Hunde"]
    result, _ = run_pipeline("The 17 dogs", reply_in_order(beam), n_best=4)
    assert result.candidates == [("17 Hunde", -1), ("Die 17 Hunde", -3)]


@pytest.mark.parametrize(
    ("line", "reply", "number"),
    [("A man sees.", "Ein Mann 4711230.", "4711230"), ("A man sees 5 000.", "Ein Mann 1#0.", "1")],
)
def test_added_number_is_reported(line, reply, number):
    assert run(line, reply)[1] == (f"the translation adds the number {number}",)


@pytest.mark.parametrize(
    ("number", "languages", "expected"),
    [
        ("1,250", ("en", "de"), "1.250"),
        ("1.250", ("en", "de"), "1,250"),
        ("1,000-2,000", ("en", "de"), "1.000-2.000"),
        ("-1.250", ("de", "en"), "-1,250"),
        ("1,250", ("en", "fr"), "1\u202f250"),
        ("1,250", ("en", "ja"), "1,250"),
        ("1,250", ("en", "Elvish"), "1,250"),
        ("1,250.75", ("en", "de"), "1,250.75"),
    ],
)
def test_separator_changes_only_where_a_copy_would_change_the_value(number, languages, expected):
    assert run(f"A man sees {number}.", "Mann #0", languages=languages)[0] == f"Mann {expected}"


@pytest.mark.parametrize("wrong", ["Ein roter Hund.", "Ein „roter Hund.", "Ein (roter) Hund."])
def test_lost_quotation_marks_are_masked_and_translated_again(wrong):
    text, notes, sources = run('A "red" dog.', wrong, "Ein#0 roter#1 Hund.")
    assert (text, notes, sources[1]) == ('Ein "roter" Hund.', (), "A#0 red#1 dog.")


@pytest.mark.parametrize(
    "reply", ["Ein „roter“ Hund.", "Ein »roter« Hund.", "Un « rouge » d'or.", "「赤」犬"]
)
def test_quotation_marks_may_take_the_target_style(reply):
    assert run('A "red" dog.', reply)[:2] == (reply, ())


def test_unpaired_mark_without_a_source_is_removed():
    assert run("A red dog.", "Ein roter) Hund.")[:2] == ("Ein roter Hund.", ())


@pytest.mark.parametrize(
    ("line", "replies"), [("Unpublish", []), ("Pre_ferences", []), ("Red hat", ["Red hat."])]
)
def test_copy_is_reported(line, replies):
    result, _ = run_pipeline(line, reply_in_order(*replies), word_prefixes=["red"])
    assert (result.origin, result.notes) == ("copied", (COPY_NOTE,))


def test_copied_sentence_of_a_paragraph_is_reported():
    result, _ = run_pipeline("A dog. A man sees.", reply_in_order("Ein Hund.", "A man sees."))
    note = "the sentence 'A man sees.' was copied without translation"
    assert (result.origin, result.notes) == ("model", (note,))
