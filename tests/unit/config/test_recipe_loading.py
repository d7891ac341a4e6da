import re

import pytest

from nmt.config.builtin_recipes import find_builtin_recipes
from nmt.config.loading import load_recipe
from nmt.config.translation import TranslationRecipe
from nmt.config.validation import validate_config
from nmt.errors import NmtError, UsageError

MINIMAL_RECIPE = "source_lang: en\ntarget_lang: de\ndata:\n  train: {source: a.en, target: a.de}\n"


@pytest.fixture
def load_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "project" / "mine.yaml"
    path.parent.mkdir()

    def load_text(text, *overrides):
        path.write_text(text, encoding="utf-8")
        return load_recipe("project/mine.yaml", overrides)[1]

    return load_text


def test_paths_resolve_against_recipe_directory_and_overrides_against_cwd(load_text, tmp_path):
    recipe = load_text(
        MINIMAL_RECIPE + "tokenizer: {model: t.model}", "data.train.target=b.de", "data.test=a.en"
    )
    assert recipe.data.train[0].source == (tmp_path / "project/a.en",)
    assert recipe.tokenizer.model == tmp_path / "project/t.model"
    assert recipe.data.train[0].target == (tmp_path / "b.de",)
    assert recipe.data.test["test"][0].path == (tmp_path / "a.en",)
    assert validate_config(TranslationRecipe, recipe.model_dump(mode="json"), "stored") == recipe


def test_override_applies_to_short_form_entries(load_text, tmp_path):
    recipe = load_text(MINIMAL_RECIPE + "  valid: [a.csv, b.csv]", "data.valid.encoding=cp1252")
    assert [files.encoding for files in recipe.data.valid] == ["cp1252", "cp1252"]
    assert recipe.data.valid[1].path == (tmp_path / "project/b.csv",)


def test_yaml_scalars_resolve_to_expected_types(load_text):
    text = (
        "  test: {2016: t.tsv}\nmodel:\ntraining: {learning_rate: 1e-3, max_steps: 1e4, seed: 010}"
    )
    recipe = load_text(MINIMAL_RECIPE.replace("g: en", "g: no") + text + "\ntokenizer: {joint: no}")
    assert (recipe.source_lang, list(recipe.data.test)) == ("no", ["2016"])
    assert (recipe.training.learning_rate, recipe.training.max_steps) == (0.001, 10_000)
    assert (recipe.training.seed, recipe.tokenizer.joint) == (10, False)


EXPONENTIAL_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 29)
)


@pytest.mark.parametrize(
    ("extra_yaml", "message"),
    [
        ("model: {atention: luong}", "unknown key model.atention. Did you mean model.attention?"),
        ("max_steps: 5", "Did you mean training.max_steps?"),
        ("  test: {sorce: a, target: b}", "data.test.sorce. Did you mean data.test.source?"),
        ("  valid: {source: a}", "data.valid: set either source and target"),
        ("model: {cell: rnn}", "model.cell should be 'gru' or 'lstm', but is 'rnn'"),
        ("  encoding: klingon", "data.encoding: unknown encoding 'klingon'"),
        ("  valid: {path: a, delimiter: '\"'}", "data.valid.delimiter should be 1 to 8 characters"),
        ("  test: {a/b: a.tsv}", "should be up to 64 letters, digits or underscores"),
        ("source_lang: fr", "line 5: source_lang is already set on line 1"),
        ("\tvalid: a.tsv", "line 5: found a tab"),
        ("  valid: *.tsv", "in quotes"),
        ("a: !!python/object/apply:os.getcwd []", "line 5: could not determine a constructor"),
        pytest.param(EXPONENTIAL_ALIASES, "limit of 100,000 values", id="aliases"),
        ("a: &a [*a]", "32 levels"),
        pytest.param("a: " + "[" * 2000, "32 levels", id="depth"),
        pytest.param("#" * 300_000, "size limit of 256 KB", id="size"),
    ],
)
def test_invalid_recipe_error_names_the_cause(load_text, extra_yaml, message):
    with pytest.raises(NmtError, match=re.escape(message)):
        load_text(MINIMAL_RECIPE + extra_yaml)


def test_invalid_tag_error_describes_the_pattern(load_text):
    with pytest.raises(NmtError, match=r"data\.train\.tag should be one word .* but is '<bt>'"):
        load_text(MINIMAL_RECIPE, "data.train.tag=<bt>")


def test_malformed_override_and_unknown_recipe_raise(load_text):
    with pytest.raises(UsageError, match="key=value"):
        load_text(MINIMAL_RECIPE, "training.seed")
    with pytest.raises(NmtError, match=r"Did you mean multi30k-en-de\?"):
        load_recipe("multi30k-en-dee")


@pytest.mark.parametrize("name", find_builtin_recipes())
def test_builtin_recipe_name_matches_corpus_and_languages(name):
    loaded_name, recipe = load_recipe(name)
    assert loaded_name == name
    assert name.startswith(recipe.data.corpus.removesuffix("2018"))
    if recipe.task == "translation":
        assert name.startswith(f"{recipe.data.corpus}-{recipe.source_lang}-{recipe.target_lang}")
