"""Load test of `nmt serve` with single sentences: throughput, latency, errors and memory.

    python -m tests.benchmarks.server RUN SOURCE_FILE

The clients share the machine with the server, so they minimize CPU use: they send pre-encoded
requests over keep-alive connections, and the responses are checked after timing ends.
"""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import psutil
import typer

from nmt.io.text_files import read_lines
from tests.benchmarks.workspace import CHECKOUT

NMT_COMMAND = [sys.executable, CHECKOUT / "cli.py"]
ROUND_COUNT = 10


@dataclass
class LoadGenerator:
    """The measurements of `client_count` concurrent clients, accumulated over all rounds."""

    client_count: int
    lines: Iterator[str]
    rates: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    responses: list[tuple[str, bytes]] = field(default_factory=list)
    server_cpu_seconds: float = 0

    def run_round(self, server: psutil.Process, port: int, request_count: int) -> None:
        requests = iter(
            [(line, _encode_request(line)) for line in islice(self.lines, request_count)]
        )

        async def run_clients() -> None:
            await asyncio.gather(
                *(self._run_client(port, requests) for _ in range(self.client_count))
            )

        start_cpu_seconds, start = sum(server.cpu_times()[:2]), time.perf_counter()
        asyncio.run(run_clients())
        self.rates.append(request_count / (time.perf_counter() - start))
        self.server_cpu_seconds += sum(server.cpu_times()[:2]) - start_cpu_seconds

    async def _run_client(self, port: int, requests: Iterator[tuple[str, bytes]]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for line, request in requests:
            start = time.perf_counter()
            writer.write(request)
            headers = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            self.latencies.append(time.perf_counter() - start)
            self.responses.append((line, body))
        writer.close()

    def format_row(self, expected: dict[str, str]) -> str:
        texts = [(line, json.loads(body).get("translatedText")) for line, body in self.responses]
        percentiles = statistics.quantiles(self.latencies, n=100)
        cells = [
            self.client_count,
            f"{len(texts):,}",
            f"{statistics.median(self.rates):,.0f}",
            f"{1000 * percentiles[49]:.1f}",
            f"{1000 * percentiles[98]:.1f}",
            f"{1000 * self.server_cpu_seconds / len(texts):.2f}",
            sum(text is None for _, text in texts),
            sum(text not in (None, expected[line]) for line, text in texts),
        ]
        return f"| {' | '.join(map(str, cells))} |"


def main(
    run: Path,
    source_file: Path,
    request_count: Annotated[
        int, typer.Option("--requests", min=200, help="The total sent by the concurrent clients.")
    ] = 20_000,
    client_count: Annotated[int, typer.Option("--clients", min=2)] = 32,
) -> None:
    """Alternate one client and many for ten rounds, and print the measurements."""
    lines = read_lines(source_file)[:request_count]
    single, concurrent = LoadGenerator(1, cycle(lines)), LoadGenerator(client_count, cycle(lines))
    rss_megabytes = []
    with start_server_process(run) as (server, port):
        warm_up = LoadGenerator(client_count, cycle(lines))
        warm_up.run_round(server, port, request_count // ROUND_COUNT)
        for _ in range(ROUND_COUNT):
            single.run_round(server, port, request_count // ROUND_COUNT // 10)
            concurrent.run_round(server, port, request_count // ROUND_COUNT)
            rss_megabytes.append(server.memory_info().rss / 1e6)
    expected = _translate_with_cli(run, lines)
    ratios = [
        rate / single_rate for single_rate, rate in zip(single.rates, concurrent.rates, strict=True)
    ]
    print(
        "| Clients | Requests | Requests/s | Median ms | 99th percentile ms "
        "| Server CPU ms a request | Errors | Unlike `nmt translate` |",
        "|---" * 8 + "|",
        single.format_row(expected),
        concurrent.format_row(expected),
        f"\nRatio: {statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})",
        f"Server's MB after each round: {', '.join(f'{size:.0f}' for size in rss_megabytes)}",
        sep="\n",
    )


@contextmanager
def start_server_process(*runs: Path) -> Iterator[tuple[psutil.Process, int]]:
    """Start `nmt serve` with `runs` on a free loopback port, and yield its process and port."""
    model_arguments = [argument for run in runs for argument in ("-m", run)]
    command = [*NMT_COMMAND, "serve", *model_arguments, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            startup_log = ""
            while not (address := re.search(r"http://127\.0\.0\.1:(\d+)", startup_log)):
                startup_log += process.stderr.readline() or sys.exit(startup_log)
            yield psutil.Process(process.pid), int(address[1])
        finally:
            process.terminate()


def _encode_request(line: str) -> bytes:
    body = json.dumps({"q": line}).encode()
    return (
        b"POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    )


def _translate_with_cli(run: Path, lines: list[str]) -> dict[str, str]:
    text = "".join(f"{line}\n" for line in lines).encode()
    output = subprocess.check_output([*NMT_COMMAND, "translate", "-m", run], input=text)
    return dict(zip(lines, output.decode().split("\n")[:-1], strict=True))


if __name__ == "__main__":
    typer.run(main)
