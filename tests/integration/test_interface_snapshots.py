"""Snapshots of the names that users depend on. After a deliberate change, run `make snapshots`."""

import json
import os
import shutil

import typer.main
from PIL import Image
from typer.testing import CliRunner

from nmt.commands.app import app
from nmt.io.checksums import compute_checksum
from nmt.runs.run import Run
from nmt.server.app import create_app
from nmt.server.registry import ModelRegistry
from nmt.server.settings import ServerSettings
from tests.helpers.paths import CHECKOUT

# Titles, descriptions and the names of referenced schemas come from internal names.
SCHEMA_KEYWORDS = {"type", "enum", "default", "required", "minimum"}


def assert_matches_snapshot(name, actual):
    path = CHECKOUT / f"tests/fixtures/snapshots/{name}.json"
    text = json.dumps(actual, indent=1, sort_keys=True, default=str) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text(), "If the change is deliberate, run `make snapshots`."


def describe_parameter(parameter):
    is_option = parameter.param_type_name == "option"
    parts = [" ".join(parameter.opts + parameter.secondary_opts) if is_option else "ARGUMENT"]
    if parameter.multiple or parameter.nargs == -1:
        parts.append("repeatable")
    if parameter.envvar:
        parts.append(f"${parameter.envvar}")
    parts.append("required" if parameter.required else f"default={parameter.default}")
    return " ".join(parts)


def describe_commands(command, path):
    parameters = [p for p in command.params if not p.name.endswith("_completion")]
    description = {path: [describe_parameter(parameter) for parameter in parameters]}
    for name, subcommand in getattr(command, "commands", {}).items():
        description |= describe_commands(subcommand, f"{path} {name}")
    return description


def describe_schema(schema, components):
    if "$ref" in schema:
        schema = components[schema["$ref"].rpartition("/")[2]]
    result = {
        key: schema[key] for key in SCHEMA_KEYWORDS & schema.keys() if schema[key] is not None
    }
    if "const" in schema:
        result["enum"] = [schema["const"]]
    for key in {"items", "additionalProperties"} & schema.keys():
        result[key] = describe_schema(schema[key], components)
    if "anyOf" in schema:
        result["anyOf"] = [describe_schema(option, components) for option in schema["anyOf"]]
    for name, field in schema.get("properties", {}).items():
        result.setdefault("properties", {})[name] = describe_schema(field, components)
    return result


def list_key_paths(value, prefix=""):
    if isinstance(value, list):
        return sorted({path for item in value for path in list_key_paths(item, f"{prefix}[]")})
    if not isinstance(value, dict) or not value:
        return [prefix]
    return sorted(path for k, v in value.items() for path in list_key_paths(v, f"{prefix}.{k}"))


def copy_run_with_test_set(task, source, reference):
    run = Run(shutil.copytree(CHECKOUT / f"tests/fixtures/runs/format-2-{task}", task))
    name = "held-out/test.jsonl"
    content = (json.dumps({"source": source, "references": [reference]}) + "\n").encode()
    run.get_path(name).parent.mkdir()
    run.get_path(name).write_bytes(content)
    run.manifest.checksums[name] = compute_checksum(content)
    run.write_manifest(run.manifest)


def test_command_line_options():
    assert_matches_snapshot("commands", describe_commands(typer.main.get_command(app), "nmt"))


def test_openapi_paths_and_schemas():
    document = create_app(ModelRegistry([]), ServerSettings(), is_local=True).openapi()
    components, operations = document["components"]["schemas"], {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            bodies = {"request": operation.get("requestBody"), **operation["responses"]}
            operations[f"{method.upper()} {path}"] = {"operationId": operation["operationId"]} | {
                name: [
                    list(body["content"]),
                    describe_schema(next(iter(body["content"].values()))["schema"], components),
                ]
                for name, body in bodies.items()
                if body
            }
    assert_matches_snapshot("openapi", operations)


def test_json_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("The dog sleeps.\n")
    Image.new("RGB", (32, 32), "red").save("red.png")
    copy_run_with_test_set("translation", "The dog sleeps.", "Der Hund schläft.")
    copy_run_with_test_set("classification", "The film was superb", "good")
    copy_run_with_test_set("captioning", str(tmp_path / "red.png"), "A small red square.")
    commands = [
        "score a.txt a.txt --ref a.txt --ter --by-length --json",
        "score -m translation -m translation --json",
        "score -m classification --json",
        "score -m captioning --json",
        "info translation --json",
        "info classification --json",
        "info captioning --json",
        "attention dog -m translation --json",
        "translate a.txt -m translation --n-best 2 --jsonl",
        "classify a.txt -m classification --explain --jsonl",
    ]
    keys = {}
    for command in commands:
        result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        keys[command] = list_key_paths(json.loads(result.stdout))
    assert_matches_snapshot("json-keys", keys)
