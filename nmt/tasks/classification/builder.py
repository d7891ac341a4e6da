"""Prepares a classification run for training: its tokenizer, held-out sets and manifest."""

import torch

from nmt.config.classification import ClassificationRecipe
from nmt.data.dataset import TokenizedDataset
from nmt.data.labels.corpus import prepare_labeled_corpus
from nmt.io.checksums import compute_checksum, compute_file_checksum
from nmt.models.cooccurrence import initialize_from_cooccurrence
from nmt.models.layers import Embedding
from nmt.runs.locking import has_weights
from nmt.runs.run import Run
from nmt.runs.run_files import FileContents, load_or_build_files
from nmt.tasks.base import TaskBuilder
from nmt.tasks.classification.assets import (
    TOKENIZER_FILE,
    ClassificationAssets,
    ClassificationCorpusStats,
)
from nmt.tasks.classification.defaults import choose_vocab_size, resolve_defaults
from nmt.tasks.classification.task import ClassificationTask
from nmt.tasks.word_vectors import initialize_from_word_vectors
from nmt.text.case_folding import split_folded_words
from nmt.text.tokenizer import Tokenizer
from nmt.training.callbacks import TrainingCallback


class ClassificationTaskBuilder(TaskBuilder[ClassificationRecipe]):
    def __init__(self, run: Run, recipe: ClassificationRecipe, callback: TrainingCallback) -> None:
        super().__init__(run, recipe, callback)
        self._corpus = prepare_labeled_corpus(
            recipe.data, callback.on_download_progress, hold_out_test=self._hold_out_test
        )
        tokenizer_path = recipe.tokenizer.model
        self._pretrained_tokenizer = Tokenizer.load(tokenizer_path) if tokenizer_path else None
        for line in self._corpus.report:
            callback.on_message(line)

    def build_task(self, device: torch.device) -> ClassificationTask:
        run, recipe, corpus = self._run, self._recipe, self._corpus
        fingerprints = self._compute_fingerprints()
        files = load_or_build_files(run, recipe, fingerprints, self._build_tokenizer)
        assets = ClassificationAssets(recipe, Tokenizer(files[TOKENIZER_FILE]), corpus.labels)
        texts = assets.encode(corpus.train.texts)
        stats = ClassificationCorpusStats(
            texts=len(texts), tokens=len(texts.ids), labels=corpus.labels
        )
        held_out_sets = {
            name: [(text, [label]) for text, label in zip(split.texts, split.labels, strict=True)]
            for name, split in corpus.held_out.items()
        }
        defaults = resolve_defaults(recipe, stats, len(assets.tokenizer))
        self._write_run(defaults, fingerprints, files, held_out_sets, stats)
        assets = ClassificationAssets.read(run)  # Its recipe now includes the defaults.
        task = ClassificationTask(assets, texts, corpus.train.labels, corpus.valid, device)
        if not has_weights(run):
            self._initialize_embedding(task.model.encoder.embedding, assets.tokenizer, texts)
        return task

    def _initialize_embedding(
        self, embedding: Embedding, tokenizer: Tokenizer, texts: TokenizedDataset
    ) -> None:
        if path := self._recipe.model.word_vectors:
            self._callback.on_message(initialize_from_word_vectors([(embedding, tokenizer)], path))
        else:
            initialize_from_cooccurrence(embedding, texts.ids)

    def _compute_fingerprints(self) -> dict[str, str]:
        fingerprints = self._corpus.fingerprints
        if tokenizer := self._pretrained_tokenizer:
            fingerprints["tokenizer.model"] = compute_checksum(tokenizer.model_bytes)
        if path := self._recipe.model.word_vectors:
            fingerprints["model.word_vectors"] = compute_file_checksum(path)
        return fingerprints

    def _build_tokenizer(self) -> FileContents:
        if self._pretrained_tokenizer:
            return {TOKENIZER_FILE: self._pretrained_tokenizer.model_bytes}
        config, train = self._recipe.tokenizer, self._corpus.train
        texts = [" ".join(split_folded_words(text, config.lowercase)) for text in train.texts]
        vocab_size = config.vocab_size or choose_vocab_size(texts)
        return {TOKENIZER_FILE: Tokenizer.train(texts, config.type, vocab_size).model_bytes}
