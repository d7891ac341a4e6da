"""A captioning corpus of colored squares, and a tiny backbone with random weights."""

import torch
import transformers
from PIL import Image

COLORS = "red", "green", "blue", "yellow"
RECIPE = """\
task: captioning
data: {train: captions.csv}
model: {backbone: ./backbone, image_size: 32, embedding_size: 32, hidden_size: 32,
  region_size: 32, dropout: 0}
training: {max_steps: 150, warmup_steps: 5, device: cpu, threads: 1}
"""
TRANSFORMER_CONFIG = {
    "image_size": 32,
    "patch_size": 8,
    "num_attention_heads": 1,
    "num_hidden_layers": 1,
}
LAYER_SIZES = {"hidden_size": 16, "intermediate_size": 16}


def write_backbone(directory, model_type="vit", seed=0):
    configs = {
        "vit": TRANSFORMER_CONFIG | LAYER_SIZES,
        "clip": {
            "vision_config": TRANSFORMER_CONFIG | LAYER_SIZES,
            "text_config": {**TRANSFORMER_CONFIG, **LAYER_SIZES},
        },
        "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
    }
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(model_type, **configs[model_type])
    network = transformers.AutoModel.from_config(config)
    if model_type == "vit":  # Without position embeddings, equal patches get equal features.
        torch.nn.init.zeros_(network.embeddings.position_embeddings)
    network.save_pretrained(directory)
    (directory / "preprocessor_config.json").write_text('{"image_mean": 0.5, "image_std": 0.5}')
    return directory


def draw_square(color, row, column, background=128):
    """Return a 64x32 image with a `color` square at `row` and `column` of a 4x4 grid."""
    image = Image.new("RGB", (64, 32), (background,) * 3)
    image.paste(color, (16 * column, 8 * row, 16 * column + 16, 8 * row + 8))
    return image


def write_captioning_project(directory):
    write_backbone(directory / "backbone")
    rows = ["image,caption"]
    for index in range(192):
        color = COLORS[index % 4]
        draw_square(color, *divmod(index // 4 % 16, 4), 120 + index // 64).save(
            directory / f"{index}.png"
        )
        rows.append(f"{index}.png,A small {color} square .")
    (directory / "captions.csv").write_text("\n".join(rows))
    (directory / "recipe.yaml").write_text(RECIPE)
    return directory / "recipe.yaml"
