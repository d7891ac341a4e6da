"""Applies a caller's overrides to a run's decoding config."""

from nmt.config.schema import DecodingConfig
from nmt.config.validation import validate_config


def apply_overrides(config: DecodingConfig, **overrides: object) -> DecodingConfig:
    """Return `config` with the validated values of `overrides`. A value of None is ignored."""
    provided = {key: value for key, value in overrides.items() if value is not None}
    if not provided:
        return config
    return validate_config(DecodingConfig, dict(config) | provided, "the decoding options")
