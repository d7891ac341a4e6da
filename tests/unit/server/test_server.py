"""The HTTP API, tested over loopback connections."""

import json
import re
import signal
import socket
from unittest.mock import ANY

import pytest
from libretranslatepy import LibreTranslateAPI

from nmt.demo import generate_pairs
from nmt.server.registry import ModelRegistry
from tests.benchmarks import server as benchmark
from tests.helpers.cli import run_nmt, start_nmt
from tests.helpers.server import ApiClient, start_server, wait_until

LINES = [source for source, _ in generate_pairs(40, 7)]
FIRST_LINE, SECOND_LINE = LINES[:2]
JSON_HEADERS = {"Content-Type": "application/json"}
FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART_HEADERS = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture(scope="module")
def registry(trained_run):
    return ModelRegistry([trained_run])


@pytest.fixture(scope="module")
def translator(registry):
    return registry.find_model("translation", None)


@pytest.fixture(scope="module")
def client(registry):
    with start_server(
        registry, max_characters=3000, allowed_origins=("https://site.test",)
    ) as client:
        yield client


def test_libretranslate_client_is_compatible(registry, translator, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with start_server(registry, api_key="secret") as client:
        api = LibreTranslateAPI(client.url, api_key="secret")
        assert [api.translate(FIRST_LINE, "en", "de")] == translator.translate([FIRST_LINE])
        assert api.languages() == [
            {"code": "en", "name": "English", "targets": ["de"]},
            {"code": "de", "name": "German", "targets": []},
        ]


@pytest.mark.parametrize("encoding", ["json", "data", "params", "files"])
def test_all_field_encodings_give_same_translation(client, translator, encoding):
    text = f"{FIRST_LINE} ☕ 100% a+b=c&d"
    fields = {"q": text, "source": "en", "target": "de", "format": "text", "api_key": ""}
    if encoding == "files":
        fields = {name: (None, value) for name, value in fields.items()}
    response = client.post("/translate", **{encoding: fields})
    assert response.json()["translatedText"] == translator.translate([text])[0]


def test_http2_upgrade_header_is_ignored(client):
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert client.post("/translate", {"q": FIRST_LINE}, headers=headers).ok


def test_bom_is_removed_and_crlf_is_preserved(client, translator):
    first, second = translator.translate([FIRST_LINE, SECOND_LINE])
    content = f"\ufeff{FIRST_LINE}\r\n\r\n  {SECOND_LINE}\n".encode()
    for request_options in (
        {"files": {"q": content}},
        {"data": b"q=" + content, "headers": FORM_HEADERS},
    ):
        body = client.post("/translate", **request_options).json()
        assert body["translatedText"] == f"{first}\r\n\r\n  {second}\n"


def test_list_alternatives_and_auto_responses_match_libretranslate_schema(client, translator):
    (expected,) = translator.search([FIRST_LINE], n_best=3)
    best, *alternatives = (candidate.text for candidate in expected.candidates)
    detected = {"language": "en", "confidence": ANY}
    fields = {"source": "auto", "target": "de", "alternatives": 2, "api_key": None}
    assert alternatives
    assert client.post("/translate", {"q": FIRST_LINE, **fields}).json() == {
        "translatedText": best,
        "alternatives": alternatives,
        "detectedLanguage": detected,
    }
    assert client.post("/translate", data={"q": [FIRST_LINE, ""], **fields}).json() == {
        "translatedText": [best, ""],
        "alternatives": [alternatives, []],
        "detectedLanguage": [detected, detected],
    }
    assert client.translate([]) == []
    assert client.translate(FIRST_LINE, alternatives=99, source="EN-us", target="deu") == best


def test_untranslated_text_is_reported_in_notes(client):
    message = "{count, plural, one {dog} other {dogs}}"
    body = client.post("/translate", {"q": message, "source": "en"}).json()
    assert body["translatedText"] == message
    assert body["notes"] == ["an ICU plural or select message was copied without translation"]


def test_html_preserves_code_and_joins_wrapped_lines(client, translator):
    first, second = translator.translate([FIRST_LINE, SECOND_LINE])
    page = (
        '<div\n  title="A dog">\n  {}\n</div><script>\nlet dog = "<p>A dog";\n</script>\n'
        '<!-- A dog\n> A cat --><p translate="no">A <b>dog</b></p><pre>A\n dog</pre><p>{}</p>'
    )
    source = page.format(FIRST_LINE.replace(" ", "\n    ", 1), SECOND_LINE.replace("e", "&#101;"))
    assert client.translate(source, format="html") == page.format(first, second)


def test_html_controls_and_protected_elements(client, translator):
    first, second = translator.translate([FIRST_LINE, SECOND_LINE])
    page = '<button>{}</button><button>{}</button><p class="notranslate">A dog runs.</p>'
    assert client.translate(page.format(FIRST_LINE, SECOND_LINE), format="html") == page.format(
        first, second
    )
    assert client.translate("<hr>", format="html") == "<hr>"
    translation = client.translate("The man sees <code>the  dog</code> today.", format="html")
    assert "<code>the  dog</code>" in translation and "The man" not in translation


def test_overlong_character_reference_returns_400(client):
    response = client.post("/translate", {"q": "&#" + "1" * 2900, "format": "html"})
    assert response.status_code == 400
    assert "limit of 32 digits" in response.json()["error"]


def test_attention_matches_translator_per_line(client, translator):
    for targets in None, translator.translate([SECOND_LINE, "", FIRST_LINE]):
        fields = {
            "q": f"{FIRST_LINE}\n\n{SECOND_LINE}",
            "translation": targets and "\n".join(targets),
        }
        lines = client.post("/attention", fields).json()
        for line, expected in zip(
            lines, translator.attention([FIRST_LINE, "", SECOND_LINE], targets), strict=True
        ):
            assert (line["source"], line["target"]) == (expected.source, expected.target)
            weights = [weight for row in line["weights"] for weight in row]
            assert weights == pytest.approx(expected.weights.ravel(), abs=1e-3)


@pytest.mark.parametrize(
    ("path", "request_options", "status", "message"),
    [
        ("translate", {}, 400, "The field q is missing."),
        ("translate", {"json": {"q": 5}}, 400, "q: Input should be a valid string"),
        ("translate", {"json": ["a"]}, 400, "not a JSON object"),
        ("translate", {"json": {"q": "\ud800"}}, 400, "cannot be parsed"),
        ("translate", {"json": {"q": "a", "format": "pdf"}}, 400, "'text' or 'html'"),
        ("translate", {"json": {"q": "a", "target": "fr"}}, 400, "one of: en to de."),
        ("translate", {"json": {"q": "a", "model": "other"}}, 400, "one of: recipe."),
        ("translate", {"data": "[" * 9000, "headers": JSON_HEADERS}, 400, "cannot be parsed"),
        (
            "translate",
            {"data": '{"q": "a"}', "headers": FORM_HEADERS},
            400,
            "JSON needs Content-Type",
        ),
        ("translate", {"data": "q=caf%E9", "headers": FORM_HEADERS}, 400, "not UTF-8"),
        ("translate", {"files": {"q": b"caf\xe9"}}, 400, "not UTF-8"),
        ("translate", {"data": "--b\r\n", "headers": MULTIPART_HEADERS}, 400, "is truncated"),
        ("translate", {"data": "a"}, 415, "Content-Type must be"),
        ("translate", {"json": {"q": ["a" * 1500] * 2}}, 413, "3,001 characters. Send up to 3,000"),
        ("translate", {"data": iter([b"a" * 100_000])}, 413, "exceeds 86,000 bytes"),
        ("attention", {"json": {"q": "a" * 2001}}, 413, "up to 2,000"),
        ("attention", {"json": {"q": "a\nb", "translation": "c"}}, 400, "as many lines"),
        ("classify", {"json": {"q": "a"}}, 400, "no classification run"),
        ("caption", {"files": {"image": bytes(20_000_000)}}, 413, "exceeds 20,000,000 bytes"),
        ("caption", {"data": b"\xff\xd8", "headers": FORM_HEADERS}, 415, "as the field image"),
        ("suggest", {}, 404, "/docs lists"),
    ],
)
def test_invalid_request_returns_status_and_message(client, path, request_options, status, message):
    response = client.post(f"/{path}", **request_options)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_run_is_selected_by_language_pair_and_name(trained_run, untrained_run, translator):
    registry = ModelRegistry([untrained_run, untrained_run, trained_run])
    registry.entries[0].target = "pt-BR"
    with start_server(registry) as client:
        names = [entry["name"] for entry in client.get("/models").json()]
        assert names == ["run", "run-2", "recipe"]
        assert (
            "en to pt-BR, en to de" in client.post("/translate", {"q": FIRST_LINE}).json()["error"]
        )
        assert client.post("/translate", {"q": FIRST_LINE, "target": "pt-PT"}).status_code == 400
        untrained_output = client.translate(FIRST_LINE, target="pt")
        trained_output = translator.translate([FIRST_LINE])[0]
        assert client.translate(FIRST_LINE, target="de") == untrained_output != trained_output
        assert client.translate(FIRST_LINE, model="recipe") == trained_output


def test_api_key_is_required_to_use_or_list_runs(registry):
    with start_server(registry, api_key="secret") as client:
        for path in "/translate", "/attention", "/classify":
            for key in None, "", "secre", "sécret", ["secret"], True:
                assert client.post(path, {"q": FIRST_LINE, "api_key": key}).status_code == 403
        assert client.post("/caption", files={"image": b"a"}).status_code == 403
        assert client.get("/models").status_code == 403
        assert client.get("/models", headers={"Authorization": "Bearer secret"}).ok
        assert client.post("/translate", files={"q": FIRST_LINE, "api_key": "secret"}).ok
        assert client.get("/health").json() == {"status": "ok", "waiting": 0}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "site.test"}, 200),
        ({"Origin": "https://site.test"}, 200),
        ({"Host": "other.test:1", "Origin": "http://other.test:1"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_headers_are_validated(client, headers, status):
    response = client.post("/translate", data={"q": ""}, headers=headers)
    assert response.status_code == status
    is_allowed_origin = headers.get("Origin") == "https://site.test"
    assert ("access-control-allow-origin" in response.headers) == is_allowed_origin


def test_openapi_describes_every_endpoint(client):
    document = client.get("/openapi.json").json()
    names = "translate detect languages attention caption classify models health"
    assert list(document["paths"]) == [f"/{name}" for name in names.split()]
    operation = document["paths"]["/translate"]["post"]
    assert operation["requestBody"]["content"]["application/json"]["schema"]["required"] == ["q"]
    assert set(operation["responses"]) == {"200", "400", "403", "413", "415", "503"}


def test_serve_command_matches_translate_and_finishes_request_after_sigterm(trained_run):
    text = "\n".join(LINES) + "\n"
    body = json.dumps({"q": text, "api_key": "secret"}).encode()
    environment = {"NMT_MODEL": str(trained_run), "NMT_API_KEY": "secret"}
    with start_nmt("serve", "--port", 0, env=environment) as process:
        try:
            startup_log = process.stderr.readline() + process.stderr.readline()
            client = ApiClient(int(re.search(rb"http://127.0.0.1:(\d+)", startup_log)[1]))
            assert client.post("/translate", params={"q": "private"}).status_code == 403
            with socket.create_connection(("127.0.0.1", client.port)) as connection:
                connection.sendall(
                    b"POST /translate HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
                )
                assert b"100 Continue" in connection.recv(100)
                process.send_signal(signal.SIGTERM)
                wait_until(lambda: not _is_listening(client.port))
                connection.sendall(body)
                response_body = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
            assert (*process.communicate(timeout=60), process.returncode) == (b"", b"", 0)
        finally:
            process.kill()
    expected = run_nmt("translate", "-m", trained_run, stdin=text).stdout
    assert json.loads(response_body)["translatedText"] == expected


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_port_in_use_error_names_port(client, trained_run):
    result = run_nmt("serve", "-m", trained_run, "--port", client.port)
    assert result.returncode == 1
    assert f"port {client.port}: Address already in use. Choose another --port" in result.stderr


@pytest.mark.parametrize("option", ["--api-key=", "--host=", "--allow-origin=site.test"])
def test_invalid_serve_option_is_usage_error(option):
    result = run_nmt("serve", option)
    assert (result.returncode, result.stderr[:7]) == (2, "Error: ")


def test_load_benchmark_reports_no_errors_or_mismatches(trained_run, tmp_path, capsys):
    (source := tmp_path / "source.txt").write_text("\n".join(LINES), encoding="utf-8")
    benchmark.main(trained_run, source, request_count=200, client_count=8)
    assert re.search(r"^\| 8 \| 200 \|.*\| 0 \| 0 \|$", capsys.readouterr().out, re.MULTILINE)
