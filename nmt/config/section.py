"""The base class of all recipe sections."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class ConfigSection(BaseModel):
    """An immutable mapping of typed keys. An unknown key is a validation error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # The JSON types, besides "object", that a subclass's `mode="before"` validator expands to a
    # mapping. `build_json_schema` cannot infer them from the validator.
    short_form_types: ClassVar[tuple[str, ...]] = ()
