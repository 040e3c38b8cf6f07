"""The real `InferenceClient` against a server on loopback."""

import pytest

import hf_difficulty as hd
from hf_difficulty.studies.grow import endpoint
from tests.studies.grow_helpers import HANG_UP, SILENCE, chat_server, completion

PROMPTS = [{"anchor_row": row, "prompt": f"Prompt {row}"} for row in range(2)]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    monkeypatch.delenv("HF_DIFFICULTY_API_KEY", raising=False)
    monkeypatch.setattr(endpoint, "sleep", (asked := []).append)
    return asked


def scripted(*replies):
    queue = list(replies)
    return chat_server(lambda request: queue.pop(0) if queue else completion(f"Text {request['seed']}"))


def outputs(server, **options):
    rows = hd.grow.generate(PROMPTS, generator="writer", endpoint=server.url, samples=2, **options)
    return [row["output"] for row in rows]


def test_faults_are_retried(waits):
    faults = [429, 500, HANG_UP, completion("A"), b"", b"<html>", b'{"choices": []}', completion("B")]
    with scripted(*faults, completion(None), b"[1]", completion(["C"]), completion("C"), completion("D")) as server:
        assert outputs(server) == ["A", "B", "C", "D"]
    assert waits == [7, 4, 8, 2, 4, 8, 2, 4, 8]
    first = server.requests[0]
    assert (first["path"], first["model"], first["top_p"]) == ("/v1/chat/completions", "writer", 0.95)
    assert first["messages"] == [{"role": "user", "content": "Prompt 0"}]


@pytest.mark.parametrize(("fault", "n_requests"), [(500, 12), (429, 12), (b"nonsense", 12), (400, 3), (401, 1)])
def test_retries_are_bounded(fault, n_requests):
    with chat_server(lambda request: fault) as server, pytest.raises(hd.DifficultyError, match=r"127\.0\.0\.1"):
        outputs(server)
    assert len(server.requests) == n_requests


def test_a_silent_server_times_out():
    with chat_server(lambda request: SILENCE) as server, pytest.raises(hd.DifficultyError, match="Timeout"):
        outputs(server, timeout=0.05)


def test_outputs_survive_an_interruption_and_the_limit(tmp_path, capsys):
    journal = tmp_path / "outputs.jsonl"
    with scripted(completion("A"), 401) as server, pytest.raises(hd.DifficultyError, match="HF_DIFFICULTY_API_KEY"):
        outputs(server, journal=journal)
    with journal.open("a") as file:
        file.write('{"key": "torn')
    with scripted(500, completion("B")) as server:
        assert outputs(server, journal=journal, max_requests=2) == ["A", "B"]
    assert "Stopping at 2 requests" in capsys.readouterr().out
    with scripted(completion("C"), completion("D")) as server:
        assert outputs(server, journal=journal) == outputs(server, journal=journal) == ["A", "B", "C", "D"]
    assert len(server.requests) == 2


def test_the_notice_comes_first_and_the_hub_token_stays_here(monkeypatch, capsys):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    printed = []
    with chat_server(lambda request: printed.append(capsys.readouterr().out) or completion("A")) as server:
        outputs(server, quiet=True)
        monkeypatch.setenv("HF_DIFFICULTY_API_KEY", "own")
        outputs(server)
    assert "will leave this machine" in printed[0]
    assert [request["authorization"] for request in server.requests] == ["Bearer none"] * 4 + ["Bearer own"] * 4
