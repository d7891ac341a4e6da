"""The recipe schema (pydantic models), and its loading from YAML."""
