import importlib.util
import math
import unicodedata

import pytest
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers import tokenizer_ja_mecab

from nmt.demo import generate_pairs
from nmt.errors import NmtError, UsageError
from nmt.scoring import Scorer, score
from nmt.scoring.tokenizers import choose_tokenizer

GERMAN = [german for _, german in generate_pairs(60, seed=5)]
CHINESE = "我的猫今天在花园里睡觉。"
JAPANESE = "私の猫は今日庭で寝ています。"
KOREAN = "내 고양이는 오늘 정원에서 잡니다."
THAI = "แมวของฉันนอนอยู่ในสวน"


def insert_errors(lines, interval):
    return [
        line.replace(" ", " nie ", 1) if index % interval == 0 else line
        for index, line in enumerate(lines)
    ]


def test_scores_match_closed_form_values():
    scores = score(["a b c d e"], ["a b c d f g"], ter=True)
    precisions = 4 / 5 * 3 / 4 * 2 / 3 * 1 / 2
    assert scores.bleu == pytest.approx(100 * math.exp(1 - 6 / 5) * precisions**0.25)
    precision = (4 / 5 + 3 / 4 + 2 / 3 + 1 / 2 + 0) / 5
    recall = (4 / 6 + 3 / 5 + 2 / 4 + 1 / 3 + 0) / 5
    assert scores.chrf == pytest.approx(100 * 5 * precision * recall / (4 * precision + recall))
    assert scores.ter == pytest.approx(100 * 2 / 6)
    assert scores.signatures["bleu"].startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|")


def test_any_of_multiple_references_can_match():
    scores = score(["a b c d", "e f g h"], [["a b c d", "x x x x"], ["y y y y", "e f g h"]])
    assert (scores.bleu, scores.chrf, scores.ter) == (pytest.approx(100), 100, None)
    assert scores.signatures["chrf"].startswith("nrefs:2|")


def test_reference_count_can_vary_per_sentence():
    scorer = Scorer([["a b c d"], ["x x x x", "y y y y", "e f g h"]], "en")
    assert scorer.compute_metrics(["a b c d", "e f g h"]) == pytest.approx(
        {"bleu": 100, "chrf": 100}
    )
    assert scorer.missing_bleu_warning is None


def test_blank_reference_does_not_disable_brevity_penalty():
    long_reference = "a b c d e f g h i j k l"
    assert score(["a b c d"], [[long_reference], [""]]).bleu == pytest.approx(
        100 * math.exp(1 - 12 / 4)
    )


def test_decomposed_accents_match_composed_accents():
    decomposed = [unicodedata.normalize("NFD", line) for line in GERMAN]
    assert decomposed != GERMAN
    assert score(decomposed, GERMAN).chrf == score(GERMAN, decomposed).chrf == 100


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (["a"], ["a", "b"], "hypotheses has 1 and references has 2"),
        (["a", "b", "c"], [["a", "A"], ["b", "B"], ["c", "C"]], r"has 3 and references\[0\] has 2"),
        (["a", "b"], [["a", "b"], ["a"]], r"has 2 and references\[1\] has 1"),
        (["a", ""], ["a"], "ends in blank lines"),
        (["a\rb"], ["a", "b"], "carriage returns"),
        ([], ["a"], "One of them is empty"),
        ("ab", ["a", "b"], "hypotheses must be a list of sentences"),
        (["a", "b"], "ab", "references must be a list of sentences"),
        (["a", "b"], [["a", "b"], "ab"], r"references\[1\] must be a list"),
        (["a", None], ["a", "b"], "item 2 is of type NoneType"),
        ([], [], "references are empty"),
        (["a"], [" "], "references are empty"),
    ],
)
def test_invalid_argument_shapes_raise(hypotheses, references, message):
    with pytest.raises(NmtError, match=message):
        score(hypotheses, references)


def test_compute_metrics_rejects_line_count_mismatch():
    with pytest.raises(NmtError, match="Line counts differ"):
        Scorer([[line] for line in GERMAN], "de").compute_metrics(GERMAN[:-1])


@pytest.mark.parametrize(
    ("text", "languages", "tokenizer"),
    [
        (CHINESE, ["zh", "zh-CN", "zh_Hant_TW", "ZH", "cmn", "zho", "yue", "Chinese"], "zh"),
        (JAPANESE, ["ja", "ja-JP", "jpn"], "ja-mecab"),
        (KOREAN, ["ko", "ko_KR", "kor_Hang"], "ko-mecab"),
        (THAI, ["th"], "char"),
        ("Wo de mao zai shuijiao.", ["zh-Latn", "de", "kok", None], "13a"),
    ],
)
def test_language_selects_tokenizer(text, languages, tokenizer):
    for language in languages:
        assert choose_tokenizer([text], language) == (tokenizer, None)


@pytest.mark.parametrize("language", [None, "target", "en"])
@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        (CHINESE, "zh"),
        ("请在 Windows Explorer 中打开 configuration 文件。", "zh"),
        (JAPANESE, "ja-mecab"),
        (KOREAN, "ko-mecab"),
        (THAI, "char"),
        ("The temple is called 金閣寺 by those who live there.", "13a"),
        ("मेरी बिल्ली बगीचे में सो रही है।", "13a"),
    ],
)
def test_script_selects_tokenizer_as_fallback(text, tokenizer, language):
    assert choose_tokenizer([text], language)[0] == tokenizer


def test_conflicting_tokenizer_warns_and_unknown_tokenizer_raises():
    assert "requires '13a'" in choose_tokenizer(GERMAN, "zh")[1]
    assert "requires 'zh'" in choose_tokenizer([CHINESE], None, "13a")[1]
    with pytest.raises(UsageError, match="Choose from 13a"):
        choose_tokenizer(GERMAN, None, "flores200")


def test_chinese_is_scored_by_character():
    scores = score(["我的猫睡觉"], ["我的猫睡着"], "zh-CN", ter=True)
    assert scores.bleu == pytest.approx(100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)
    assert scores.ter == pytest.approx(20)


@pytest.mark.skipif(not importlib.util.find_spec("MeCab"), reason="needs the 'ja' extra")
def test_japanese_is_scored_by_word():
    scores = score([JAPANESE.replace("猫", "犬")], [JAPANESE], "jpn")
    assert "tok:ja-mecab" in scores.signatures["bleu"]
    # 私 の 猫 は 今日 庭 で 寝 て い ます 。
    assert scores.bleu == pytest.approx(100 * (11 / 12 * 9 / 11 * 7 / 10 * 6 / 9) ** 0.25)


def test_missing_ja_extra_falls_back_to_chrf_and_fails_score(monkeypatch):
    monkeypatch.setattr(tokenizer_ja_mecab, "MeCab", None)
    scorer = Scorer([[JAPANESE]], "ja")
    assert scorer.compute_metrics([JAPANESE]) == {"chrf": 100}
    assert "chrF alone" in scorer.missing_bleu_warning
    with pytest.raises(NmtError, match=r"\.\[ja\]"):
        score([JAPANESE], [JAPANESE], "ja")


@pytest.mark.parametrize(
    "line", ["▁Der ▁Hu nd", "Der Hu@@ nd", "Der Hu ##nd", "Der Hu￭ nd", "Der</w> Hu nd</w>"]
)
def test_subword_markers_warn(line):
    with pytest.warns(UserWarning, match="hypotheses: subword markers in 1 of 2 lines .* line 2"):
        score(["Ja", line], ["Ja", "Der Hund"])


def test_tokenized_text_warns_unless_tokenizer_is_none():
    system = ("out.de", ["Der Hund bellt ."])
    assert "look tokenized" in Scorer([["Der Hund bellt."]]).get_warnings([system])[0]
    assert Scorer([["Der Hund bellt ."]], tokenize="none").get_warnings([system]) == []


def test_plain_text_has_no_warnings():
    lines = ["## Titel", "Schreib an a@b.de oder @@ 3", "C## ist #1."]
    assert Scorer([[line] for line in lines]).get_warnings([("out", lines)]) == []


def test_paired_bootstrap_matches_sacrebleu():
    systems = [("a", insert_errors(GERMAN, 4)), ("b", insert_errors(GERMAN, 5)), ("c", GERMAN)]
    baseline, similar, perfect = Scorer([[line] for line in GERMAN]).score(systems)
    _, expected = PairedTest(systems, {"b": BLEU(), "c": CHRF()}, [GERMAN], test_type="bs")()
    assert baseline.p_values == {}
    assert baseline.confidence["bleu"] == pytest.approx(expected["BLEU"][0].ci)
    assert similar.p_values["bleu"] == expected["BLEU"][1].p_value > 0.05
    assert perfect.p_values["chrf"] == expected["chrF2"][2].p_value < 0.01


def test_identical_systems_have_p_value_one():
    system = ("a", insert_errors(GERMAN, 3))
    _, copy = Scorer([[line] for line in GERMAN]).score([system, system])
    assert copy.p_values == {"bleu": 1, "chrf": 1}
