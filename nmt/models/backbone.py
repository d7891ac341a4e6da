"""A frozen, pretrained vision model from the transformers library, as a feature extractor."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from nmt.errors import NmtError, make_missing_extra_error

try:
    import huggingface_hub
    import transformers
except ImportError:
    raise make_missing_extra_error("Captioning", "caption") from None

# No other file of a backbone is read, so no code is executed and no pickle is loaded.
BACKBONE_FILES = "config.json", "model.safetensors", "preprocessor_config.json"
_BATCH_SIZE = 8


def resolve_backbone_directory(name: str | Path) -> Path:
    """Return the directory of the backbone `name`: a path, or a Hugging Face Hub id to download."""
    try:
        directory = name if isinstance(name, Path) else _download_backbone(name)
    except Exception as error:  # The client's exceptions have no common base class.
        raise NmtError(
            f"model.backbone: cannot get {name} from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the network connection. For a local "
            f"directory, write ./{name}"
        ) from None
    if missing_files := [file for file in BACKBONE_FILES if not (directory / file).is_file()]:
        raise NmtError(
            f"model.backbone: {name} has no {' or '.join(missing_files)}. Specify a vision model "
            "that was saved, with its image processor, by the transformers library."
        )
    return directory


def _download_backbone(name: str) -> Path:
    with _suppress_library_output():
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=list(BACKBONE_FILES)))


class Backbone:
    """A CNN or a vision transformer. Its feature map is pooled to at most `grid_size` per side."""

    def __init__(
        self,
        directory: Path,
        image_size: int,
        grid_size: int,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.image_size, self.dtype = image_size, dtype
        self._grid_size, self._device = grid_size, device
        try:
            self._network = _load_network(directory, dtype).to(device)
            config = json.loads((directory / "preprocessor_config.json").read_bytes())
            self._mean, self._std = (
                255 * torch.tensor(config.get(key) or default, device=device).view(-1, 1, 1)
                for key, default in (("image_mean", 0.0), ("image_std", 1.0))
            )
            blank_image = np.zeros((image_size, image_size, 3), np.uint8)
            self.feature_shape = self._extract_features([blank_image]).shape[1:]  # [S, D]
        except Exception as error:  # The exception type depends on the architecture.
            raise NmtError(
                f"{directory} does not work as a backbone for {image_size}x{image_size} images "
                f"({shorten(str(error), 200)}). Check model.backbone and model.image_size."
            ) from None

    def __call__(self, images: Sequence[NDArray[np.uint8]]) -> NDArray[np.float16]:
        """Return the region features `[B, S, D]`, in row-major order, of the RGB `images`.

        Each image has the shape `[image_size, image_size, 3]`.
        """
        batches = (images[i : i + _BATCH_SIZE] for i in range(0, len(images), _BATCH_SIZE))
        return np.concatenate([self._extract_features(batch) for batch in batches])

    @torch.inference_mode()
    def _extract_features(self, images: Sequence[NDArray[np.uint8]]) -> NDArray[np.float16]:
        pixels = torch.from_numpy(np.stack(images)).to(self._device).permute(0, 3, 1, 2)
        pixels = ((pixels - self._mean) / self._std).to(self.dtype)
        features = self._network(pixel_values=pixels).last_hidden_state.float()
        if features.ndim == 3:  # A transformer's patch tokens follow its few special tokens.
            side = math.isqrt(features.shape[1])
            features = features[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))
        pooled = functional.adaptive_avg_pool2d(features, min(self._grid_size, features.shape[2]))
        regions: NDArray[np.float16] = pooled.flatten(2).mT.contiguous().half().numpy(force=True)
        return regions


def _load_network(directory: Path, dtype: torch.dtype) -> Any:
    with _suppress_library_output():
        # Eager attention is faster on a CPU. Setting it also overrides an untrusted config.json.
        network, loading_info = transformers.AutoModel.from_pretrained(
            directory,
            attn_implementation="eager",
            output_loading_info=True,
            trust_remote_code=False,
            use_safetensors=True,
        )
    if missing_keys := [key for key in loading_info["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"it has no weights for {min(missing_keys)}")
    # CLIP has both a text model and a vision model.
    return getattr(network, "vision_model", network).to(dtype).eval()


@contextmanager
def _suppress_library_output() -> Iterator[None]:
    """Disable transformers' progress bars and its warning about an unused classification head."""
    logging: Any = transformers.logging
    level, has_progress_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_progress_bars:
            logging.enable_progress_bar()
