"""Prepares a translation run for training: its tokenizers, held-out sets and manifest."""

from pathlib import Path

import numpy as np
import torch

from nmt.config.translation import TranslationRecipe
from nmt.data.batches import IndexArray
from nmt.data.dataset import TokenizedDataset
from nmt.data.parallel.cached_corpus import CachedCorpus
from nmt.data.parallel.encoding import load_tokenized_corpus, write_tokenized_corpus
from nmt.data.parallel.sampling import CorpusSlice, WeightedCorpusSampler
from nmt.data.parallel.spool import SpooledPairs
from nmt.io.checksums import compute_checksum, compute_file_checksum
from nmt.models.layers import Embedding
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.locking import has_weights
from nmt.runs.run import Run
from nmt.runs.run_files import FileContents, load_or_build_files
from nmt.tasks.base import TaskBuilder
from nmt.tasks.translation.assets import (
    ALPHABET_FILE,
    WORD_PREFIXES_FILE,
    TranslationAssets,
    TranslationCorpusStats,
    get_tokenizer_filenames,
)
from nmt.tasks.translation.defaults import resolve_defaults
from nmt.tasks.translation.pretrained import PretrainedRun
from nmt.tasks.translation.task import TranslationTask
from nmt.tasks.word_vectors import initialize_from_word_vectors
from nmt.text.alphabet import collect_characters
from nmt.text.placeholders.word_prefixes import collect_word_prefixes
from nmt.text.tokenizer import Tokenizer
from nmt.training.callbacks import TrainingCallback

_MIN_PAIRS_FOR_PROGRESS = 100_000  # Fewer are tokenized too quickly to need a progress report.


class TranslationTaskBuilder(TaskBuilder[TranslationRecipe]):
    def __init__(self, run: Run, recipe: TranslationRecipe, callback: TrainingCallback) -> None:
        super().__init__(run, recipe, callback)
        init_from = recipe.training.init_from
        self._pretrained = PretrainedRun(init_from) if init_from else None
        self._recipe = self._pretrained.merge_recipe(recipe) if self._pretrained else recipe
        languages = recipe.source_lang, recipe.target_lang
        self._cache = run.open_cache(callback.on_message)
        self._corpus = CachedCorpus(
            self._cache,
            recipe.data,
            languages,
            self._hold_out_test,
            callback.on_download_progress,
            callback.on_message,
        )
        for line in self._corpus.metadata.report.format_lines():
            callback.on_message(line)

    def build_task(self, device: torch.device) -> TranslationTask:
        run, recipe, metadata = self._run, self._recipe, self._corpus.metadata
        fingerprints = metadata.fingerprints | self._compute_fingerprints()
        files = load_or_build_files(
            run, recipe, fingerprints, lambda: self._get_cached_text_files(fingerprints)
        )
        tokenizers = [Tokenizer(files[name]) for name in get_tokenizer_filenames(recipe)]
        sources, targets = self._tokenize_corpus((tokenizers[0], tokenizers[-1]))
        self._corpus.release_text()
        if not run.is_replica:
            self._corpus.save_metadata()
        pair_count = metadata.report.kept_count
        augmented_slice = CorpusSlice(len(sources) - pair_count)
        sampler = WeightedCorpusSampler([*metadata.sampler.slices, augmented_slice])
        epoch_indices = sampler.sample_epoch(recipe.training.seed, 0)
        stats = _compute_corpus_stats(sources, targets, epoch_indices, pair_count)
        stats = self._pretrained.merge_corpus_stats(stats) if self._pretrained else stats
        defaults = resolve_defaults(recipe, stats.target_token_count, max(map(len, tokenizers)))
        held_out_sets = {
            name: zip(split.sources, split.references, strict=True)
            for name, split in metadata.held_out.items()
        }
        self._write_run(defaults, fingerprints, files, held_out_sets, stats)
        assets = TranslationAssets.read(run)
        task = TranslationTask(assets, sources, targets, sampler, metadata.valid, device)
        self._load_initial_weights(task.model, assets)
        if task.scorer.missing_bleu_warning:
            self._callback.on_message(task.scorer.missing_bleu_warning)
        return task

    def _compute_fingerprints(self) -> dict[str, str]:
        """Return the checksums of the recipe's files other than its data, by recipe key."""
        fingerprints = {
            key: compute_checksum(tokenizer.model_bytes)
            for key, tokenizer in _load_pretrained_tokenizers(self._recipe).items()
        }
        if paths := self._recipe.model.word_vectors:
            fingerprints["model.word_vectors"] = " ".join(map(compute_file_checksum, paths))
        if self._pretrained:
            fingerprints["training.init_from"] = self._pretrained.fingerprint
        return fingerprints

    def _get_cached_text_files(self, fingerprints: dict[str, str]) -> FileContents:
        def write_files(directory: Path) -> None:
            for name, content in self._build_text_files().items():
                (directory / name).write_bytes(content)

        key = fingerprints, self._recipe.tokenizer.model_dump()
        directory = self._cache.get_or_create("text", key, write_files)
        names = *get_tokenizer_filenames(self._recipe), ALPHABET_FILE, WORD_PREFIXES_FILE
        return {name: (directory / name).read_bytes() for name in names}

    def _build_text_files(self) -> FileContents:
        """Return the files of the tokenizers, the source alphabet and the source word prefixes."""
        train, pretrained = self._corpus.load_train_pairs(), self._pretrained
        if pretrained:
            models = pretrained.read_tokenizer_models()
            alphabet, prefixes = {*pretrained.read_alphabet()}, {*pretrained.read_word_prefixes()}
        else:
            models, alphabet, prefixes = _build_tokenizer_models(self._recipe, train), set(), set()
        alphabet.update(collect_characters(train.sources))
        prefixes.update(collect_word_prefixes(train.sources))
        return dict(zip(get_tokenizer_filenames(self._recipe), models, strict=True)) | {
            ALPHABET_FILE: "".join(sorted(alphabet)).encode(),
            WORD_PREFIXES_FILE: "\n".join(sorted(prefixes)).encode(),
        }

    def _tokenize_corpus(
        self, tokenizers: tuple[Tokenizer, Tokenizer]
    ) -> tuple[TokenizedDataset, TokenizedDataset]:
        metadata, seed = self._corpus.metadata, self._recipe.training.seed

        def on_progress(completed: int) -> None:
            if completed >= _MIN_PAIRS_FOR_PROGRESS:
                total = metadata.report.kept_count
                self._callback.on_preprocessing_progress("Encoding pairs", completed, total)

        def write_files(directory: Path) -> None:
            train, sampler = self._corpus.load_train_pairs(), metadata.sampler
            write_tokenized_corpus(train, tokenizers, sampler, seed, directory, on_progress)

        checksums = [compute_checksum(tokenizer.model_bytes) for tokenizer in tokenizers]
        key = metadata.fingerprints, checksums, seed
        return load_tokenized_corpus(self._cache.get_or_create("pairs", key, write_files))

    def _load_initial_weights(self, model: Seq2Seq, assets: TranslationAssets) -> None:
        """Apply training.init_from or model.word_vectors to `model`, if either is set."""
        if self._pretrained:
            self._callback.on_message(self._pretrained.copy_weights_to(model))
        elif (paths := assets.recipe.model.word_vectors) and not has_weights(self._run):
            modules = [module for module in model.modules() if isinstance(module, Embedding)]
            tokenizers = assets.source_tokenizer, assets.target_tokenizer
            embeddings = list(zip(modules, tokenizers, strict=False))
            self._callback.on_message(initialize_from_word_vectors(embeddings, *paths))


def _load_pretrained_tokenizers(recipe: TranslationRecipe) -> dict[str, Tokenizer]:
    paths = {key: path for key, path in recipe.tokenizer if isinstance(path, Path)}
    return {f"tokenizer.{key}": Tokenizer.load(path) for key, path in paths.items()}


def _build_tokenizer_models(recipe: TranslationRecipe, train: SpooledPairs) -> list[bytes]:
    config, pretrained = recipe.tokenizer, _load_pretrained_tokenizers(recipe)
    sources, targets = train.sources, train.targets
    texts = {"source_model": sources, "target_model": targets}
    return [
        (
            pretrained.get(f"tokenizer.{key}")
            or Tokenizer.train(lines, config.type, config.vocab_size)
        ).model_bytes
        for key, lines in ({"model": sources + targets} if config.joint else texts).items()
    ]


def _compute_corpus_stats(
    sources: TokenizedDataset, targets: TokenizedDataset, epoch_indices: IndexArray, pair_count: int
) -> TranslationCorpusStats:
    source_lengths = sources.lengths[epoch_indices]
    target_token_count = int(targets.lengths[epoch_indices].sum())
    return TranslationCorpusStats(
        pairs=pair_count,
        target_tokens=target_token_count + len(epoch_indices),
        length_ratio=round(target_token_count / int(source_lengths.sum()), 3),
        long_source=max(16, int(1.25 * np.quantile(source_lengths, 0.999))),
    )
