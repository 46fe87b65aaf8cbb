"""A small model on real servers. It gives valid JSON and wrong answers, so only shape counts."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx2
import pytest

from tests.reruns.cases import Case, doubts
from tests.support.needs import ROOT, missing
from tests.support.server import until
from tests.support.studies import jsonl

TOOLS = ROOT / ".tools"
GGUF = TOOLS / "models" / "smol.gguf"
SUMS = [(12, 30), (7, 8)]
TASKS = '[[task]]\nname = "pick"\nkind = "choice"\n\n[[task]]\nname = "sum"\nkind = "number"'


@contextmanager
def serving(provider, home):
    if not GGUF.exists():
        missing("The model servers are not installed. Run tools/model_servers.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [TOOLS / "ollama/bin/ollama", "serve"]
    if provider == "llama.cpp":
        command = [TOOLS / "llama.cpp/bin/llama-server", "-m", GGUF, "--port", str(port)]
        command += "--host 127.0.0.1 --offline --no-ui -t 1 -c 1024 -np 1 -a smol".split()  # noqa: SIM905
        command += ["--chat-template", "chatml"]
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(GGUF.parent),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
    }
    log, url = home / "server.log", f"http://127.0.0.1:{port}"

    def ready():
        assert process.poll() is None, log.read_text()
        with suppress(httpx2.TransportError):
            return client.get("/v1/models").status_code == 200

    with (
        log.open("wb") as sink,
        subprocess.Popen(command, env=env, stdout=sink, stderr=sink) as process,
        httpx2.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        try:
            until(ready)
            yield url, client
        finally:
            process.terminate()


def under_a_tight_cap(client, task):
    for a, b in SUMS:
        options = {"A": str(a + b), "B": str(a * b)} if task == "pick" else None
        listed = "".join(f"\n{label}. {text}" for label, text in (options or {}).items())
        prompt = f"Explain step by step: what is {a} + {b}?{listed}"
        messages = [{"role": "user", "content": prompt}]
        request = {"model": "smol", "messages": messages, "max_tokens": 3, "temperature": 0}
        reply = client.post("/v1/chat/completions", json=request).json()
        yield {
            "model": "smol",
            "task": task,
            "item": f"{a}+{b}",
            "prompt": prompt,
            "choices": options,
            "reference": "A" if options else a + b,
            "output": reply["choices"][0]["message"]["content"],
            "finish_reason": reply["choices"][0]["finish_reason"],
            "output_tokens": reply["usage"]["completion_tokens"],
            "max_tokens": 3,
            "harness_score": 0,
        }


@pytest.mark.parametrize("provider", ["ollama", "llama.cpp"])
def test_a_capped_run_is_flagged_and_its_rerun_meets_the_schema(app, tmp_path, provider):
    with serving(provider, tmp_path) as (url, client):
        rows = [row for task in ("pick", "sum") for row in under_a_tight_cap(client, task)]
        case = Case(app.client, app.imported(jsonl(rows), spec=TASKS), app.finish_jobs)
        matrix = case.send_to(url, provider, concurrency=1).get("/matrix")
        flagged = {found["task"] for found in matrix["findings"] if found["kind"] == "truncation"}
        assert flagged == {"pick", "sum"}
        for cell in matrix["cells"]:
            case.run_id = cell["run_id"]
            rerun = case.rerun(thinking="off", temperature=0, cap=48)
            assert case.new_cell(rerun)["statuses"] == {"answered": len(SUMS)}
            assert doubts(rerun) == {}
            text = case.get(f"/runs/{rerun['new_run_id']}/outputs/0")["output"]["text"]
            assert list(json.loads(text)) == ["answer"]
        assert case.new_cell(case.rerun(cap=2))["statuses"] == {"truncated": len(SUMS)}
        if provider == "ollama":
            assert "no such model" in case.rerun(model="absent")["error"]
            through_v1 = case.send_to(url, "compatible").rerun(cap=2, thinking="off")
            assert list(doubts(through_v1)) == ["Schema", "Cut off"]
