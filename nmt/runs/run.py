"""The layout of a run directory, and its manifest."""

import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import Field, JsonValue, SerializeAsAny

from nmt.arguments import require_type
from nmt.config.schema import Recipe
from nmt.config.section import ConfigSection
from nmt.config.task_registry import TASKS, load_schemas, validate_recipe
from nmt.config.validation import validate_config
from nmt.config.yaml_parser import read_yaml
from nmt.errors import NmtError
from nmt.io.atomic import write_atomically
from nmt.io.cache import Cache
from nmt.io.checksums import compute_checksum
from nmt.runs.formats import FORMAT_VERSION, validate_format_version

MANIFEST_FILE = "run.yaml"
WEIGHTS_FILE = "model.safetensors"
METRICS_FILE = "metrics.jsonl"
CURVE_FILE = "curve.png"
RESUME_DIRECTORY = "resume"
TENSORBOARD_DIRECTORY = "tensorboard"

RecipeType = TypeVar("RecipeType", bound=Recipe)
StatsType = TypeVar("StatsType", bound=ConfigSection)


class Manifest(ConfigSection):
    """The content of `run.yaml`. The aliases are its keys, which are part of the run format."""

    format: int = Field(default=FORMAT_VERSION, alias="format")
    is_exported: bool = Field(default=False, alias="exported")  # an export has no data, log or path
    recipe: SerializeAsAny[Recipe] = Field(alias="recipe")  # with every default resolved
    defaulted_keys: list[str] = Field(alias="chosen")  # the recipe keys that nmt resolved
    fingerprints: dict[str, str] = Field(alias="fingerprints")  # of the data, by recipe key
    checksums: dict[str, str] = Field(alias="checksums")  # of the immutable files, by name
    corpus_stats: dict[str, JsonValue] = Field(alias="corpus")  # of the training data

    def to_yaml(self) -> bytes:
        """Return the manifest as UTF-8 YAML."""
        document = self.model_dump(mode="json", by_alias=True)
        return yaml.safe_dump(document, sort_keys=False, allow_unicode=True).encode()


class Run:
    """Access to the files of one run directory."""

    def __init__(self, directory: str | os.PathLike[str], *, is_replica: bool = False) -> None:
        """`is_replica` means that another process has created the run, and is its only writer."""
        require_type("run", directory, str | os.PathLike)
        self.directory, self.is_replica = Path(directory), is_replica
        self.is_finished = False  # set by `nmt.pipeline`; see `run_files.RunAlreadyFinished`

    def get_path(self, name: str) -> Path:
        """Return the path of the file `name`. Runs are untrusted, so no link may lead outside."""
        path = self.directory / name
        if not path.resolve().is_relative_to(self.directory.resolve()):
            raise NmtError(f"{path} links to outside its run. Replace the link with its target.")
        return path

    @cached_property
    def manifest(self) -> Manifest:
        """The validated content of `run.yaml`."""
        path = self.get_path(MANIFEST_FILE)
        if not path.is_file():
            is_directory = self.directory.is_dir()
            cause = f"it has no {MANIFEST_FILE}" if is_directory else "the directory does not exist"
            raise NmtError(f"{self.directory} is not a run: {cause}. Create one with `nmt train`.")
        document = read_yaml(path)
        validate_format_version(document.get("format"), self.directory)
        if isinstance(document.get("recipe"), dict):
            document["recipe"] = validate_recipe(document["recipe"], path)
        return validate_config(Manifest, document, path)

    @property
    def recipe(self) -> Recipe:
        """The recipe in the manifest, with every default resolved."""
        return self.manifest.recipe

    def get_recipe_as(self, schema: type[RecipeType]) -> RecipeType:
        """Return the recipe, or raise `NmtError` if it is not for the task of `schema`."""
        if not isinstance(self.recipe, schema):
            expected_task = next(task for task, cls in load_schemas().items() if cls is schema)
            task = self.recipe.task
            raise NmtError(
                f"{self.directory} is a {task} run, for `nmt {TASKS[task].command}`. "
                f"Specify a {expected_task} run."
            )
        return self.recipe

    def get_corpus_stats(self, schema: type[StatsType]) -> StatsType:
        """Return the manifest's corpus statistics, validated as `schema`."""
        return validate_config(schema, self.manifest.corpus_stats, self.get_path(MANIFEST_FILE))

    def open_cache(self, on_warning: Callable[[str], None]) -> Cache:
        """Return the cache of preprocessed data. `on_warning` receives its warnings."""
        return Cache(lambda name: self.get_path(f"{RESUME_DIRECTORY}/{name}"), on_warning)

    def write_manifest(self, manifest: Manifest) -> None:
        """Replace `run.yaml` with `manifest`, atomically."""
        write_atomically(self.get_path(MANIFEST_FILE), manifest.to_yaml())
        self.manifest = manifest

    def read_file(self, name: str) -> bytes:
        """Return the content of the immutable file `name`, after verifying its checksum."""
        path = self.get_path(name)
        if not path.is_file():
            raise NmtError(f"{path} is missing. Copy the entire run directory.")
        content = path.read_bytes()
        if compute_checksum(content) != self.manifest.checksums.get(name):
            raise NmtError(f"{path} is damaged: its checksum does not match. Restore it.")
        return content

    def read_metrics(self, event: str) -> list[dict[str, Any]]:
        """Return the metrics log's records of `event`, which is "train" or "validation"."""
        path = self.get_path(METRICS_FILE)
        lines = path.read_bytes().split(b"\n")[:-1] if path.is_file() else []  # complete lines only
        try:
            return [record for line in lines if (record := json.loads(line))["event"] == event]
        except (ValueError, KeyError, TypeError) as error:
            raise NmtError(f"{path} is damaged. Restore it, or delete it.") from error

    def read_progress(self) -> dict[str, float]:
        """Return the `step`, `epoch` and `minutes` of the last "train" record, or zeros."""
        record = (self.read_metrics("train") or [{"step": 0, "epoch": 0, "seconds": 0}])[-1]
        return {"step": record["step"], "epoch": record["epoch"], "minutes": record["seconds"] / 60}


def find_latest_run(parent: Path, task: str | None = None) -> Path | None:
    """Return the most recently trained run in `parent`, of `task` if specified, or None."""
    directories = [path.parent for path in parent.glob(f"*/{WEIGHTS_FILE}")]

    def get_modification_time(directory: Path) -> float:
        paths = directory / WEIGHTS_FILE, directory / METRICS_FILE
        return max(path.stat().st_mtime for path in paths if path.exists())

    def matches_task(directory: Path) -> bool:
        try:
            return task in (None, Run(directory).recipe.task)
        except NmtError:
            return True  # fail when the run is opened, instead of silently using an older one

    directories.sort(key=get_modification_time, reverse=True)
    return next(filter(matches_task, directories), None)
