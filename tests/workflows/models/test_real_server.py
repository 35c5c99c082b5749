"""A real OpenAI-compatible server, with a real model, on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pandas as pd
import pytest

import tercet
from tests.annotation.kit import study_with_scheme

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCHEME = """
name = "weather"
[[questions]]
name = "rain"
prompt = "Is the text about rain?"
labels = ["no", "yes"]
"""


@pytest.fixture
def endpoint(tmp_path):
    for module in ("transformers", "fastapi", "uvicorn"):
        pytest.importorskip(module)
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    except (OSError, httpx.HTTPError):
        pytest.skip(f"{MODEL} cannot be downloaded")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            for _ in range(300):
                assert server.poll() is None, log.read_text()
                with suppress(httpx.HTTPError):
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.slow
def test_a_small_model_labels_a_study_and_gets_a_verdict(endpoint, tmp_path):
    study = study_with_scheme(tmp_path, SCHEME)
    (study.path / "guidelines.md").write_text("Say whether the text is about rain.")
    study = tercet.open_study(study.path)
    texts = {"no": "The bakery sold {} rolls.", "yes": "It rained for {} minutes."}
    votes = [
        {"text": text.format(n), "annotator": f"simulated-{who}", "rain": label}
        for n in range(2, 32)
        for label, text in texts.items()
        for who in range(3)
    ]
    tercet.import_files(study, pd.DataFrame(votes))
    tercet.add_model(study, "small", endpoint=endpoint, model_id=MODEL, settings={"max_tokens": 10})
    done = tercet.label_with_model(study, "small", parallel=2)
    assert done.calls == done.answers.total() == 60
    assert done.tokens > 60 * 50
    assert tercet.label_with_model(study, "small").calls == 0
    verdict = tercet.agree(study).questions["rain"].models["small"]
    print(done.answers, repr(done.unread), verdict.sentence)
    assert verdict.items == done.answers["labelled"] > 0
    assert verdict.items + sum(verdict.unanswered.values()) == 60
    assert verdict.sentence in tercet.agree(study).to_markdown().replace("\\", "")
