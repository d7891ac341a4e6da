"""An inference-only copy of a run, which contains no corpus text and no file system path."""

import json
from pathlib import Path
from typing import Any

from nmt.config.task_registry import validate_recipe
from nmt.io.checksums import compute_checksum
from nmt.runs.held_out import HELD_OUT_DIRECTORY
from nmt.runs.run import MANIFEST_FILE, WEIGHTS_FILE, Run
from nmt.runs.run_files import FileContents
from nmt.runs.weights import read_weights
from nmt.tasks.translation.assets import WORD_PREFIXES_FILE, TranslationAssets
from nmt.text.placeholders.word_prefixes import hash_word_prefixes

_BACKBONE_CONFIG_FILE = "backbone/config.json"


def export_inference_run(run: Run) -> FileContents:
    """Return the files of `run` that inference needs, by name, with its word prefixes hashed."""
    read_weights(run)  # raises if the weights file is damaged
    names = (n for n in run.manifest.checksums if not n.startswith(f"{HELD_OUT_DIRECTORY}/"))
    files = {name: run.read_file(name) for name in names}
    if WORD_PREFIXES_FILE in files:
        prefixes = files[WORD_PREFIXES_FILE].decode().split()
        pieces = TranslationAssets.read(run).source_tokenizer.pieces
        files[WORD_PREFIXES_FILE] = "\n".join(hash_word_prefixes(prefixes, pieces)).encode()
    if _BACKBONE_CONFIG_FILE in files:
        files[_BACKBONE_CONFIG_FILE] = _remove_backbone_path(files[_BACKBONE_CONFIG_FILE])
    manifest = run.manifest.model_copy(
        update={
            "is_exported": True,
            "recipe": validate_recipe(_redact_paths(run.recipe.model_dump()), run.directory),
            "checksums": {name: compute_checksum(content) for name, content in files.items()},
        }
    )
    return files | {
        MANIFEST_FILE: manifest.to_yaml(),
        WEIGHTS_FILE: run.get_path(WEIGHTS_FILE).read_bytes(),
    }


def _redact_paths(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _redact_paths(child) for key, child in node.items()}
    if isinstance(node, list | tuple):
        return list(map(_redact_paths, node))
    return Path("omitted") if isinstance(node, Path) else node


def _remove_backbone_path(config_json: bytes) -> bytes:
    """Remove `_name_or_path`, in which transformers records the model's source directory."""
    config = json.loads(
        config_json,
        object_hook=lambda mapping: {
            key: value for key, value in mapping.items() if key != "_name_or_path"
        },
    )
    return json.dumps(config, indent=2).encode()
