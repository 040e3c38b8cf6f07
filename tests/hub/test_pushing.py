import re
from pathlib import Path

import pytest
from huggingface_hub import DatasetCard, SpaceCard, constants

import hf_difficulty as hd
from hf_difficulty.hub import fetch_audit
from hf_difficulty.report.explorer.page import render_explorer
from tests.app.helpers import CHECKOUT
from tests.audit.helpers import make_audit, simulate
from tests.hub.helpers import load, run
from tests.hub.stand_in import Refusal

pytestmark = pytest.mark.usefixtures("without_pictures")


@pytest.fixture
def folder(audit, tmp_path):
    return hd.save_report(audit, tmp_path / "audit")


def test_a_push_is_one_private_commit_that_loads_and_opens_again(hub, audit, folder, capsys):
    code, out, _ = run(capsys, "push", folder, "me/audit")

    repo = hub.repos["dataset", "me/audit"]
    assert (code, repo.commits, repo.private) == (0, 1, True)
    assert f"Pushed {hub.url}/datasets/me/audit (private;" in out
    assert "hf_difficulty" in DatasetCard(repo.text()).data.tags
    pictures = re.findall(r"!\[.*\]\((.*)\)", repo.text())
    assert "data_map.png" in pictures
    assert set(pictures) < repo.files.keys()
    loaded, opened = load("me/audit"), fetch_audit(f"{hub.url}/datasets/me/audit/tree/main")
    for split in ("train", "eval"):
        expected = audit.scores(split).remove_columns(["text", "votes"]).to_list()
        assert loaded[split].to_list() == opened.scores(split).to_list() == expected
        assert opened._details(split) == audit._details(split)
    assert opened.summary["ece"] == audit.summary["ece"]


def test_pushing_the_same_again_commits_nothing(hub, audit):
    for _ in range(2):
        hd.push_to_hub(audit, "audit", space=True)
    assert [repo.commits for repo in hub.repos.values()] == [1, 1]
    assert list(hub.repos) == [("dataset", "me/audit"), ("space", "me/audit")]


def test_a_new_audit_replaces_the_old_and_keeps_what_the_owner_added(hub, audit, tmp_path):
    hd.push_to_hub(audit, "me/audit")
    repo = hub.repos["dataset", "me/audit"]
    card = repo.text().replace("---\n", "---\nlicense: mit\n", 1) + "\nThanks to the team.\n"
    repo.files |= {"README.md": card.encode(), "NOTES.md": b"mine"}
    rows = simulate(100)
    other = hd.Audit.from_recording(hd.Recording.from_logits(tmp_path / "other", rows.logits, rows.labels, "dev set"))

    hd.push_to_hub(other, "me/audit")

    assert list(load("me/audit")) == ["dev_set"]
    assert not {"scores/train.parquet", "details/eval.parquet", "accuracy_by_layer.png"} & repo.files.keys()
    assert repo.text().startswith("---\nlicense: mit\n")
    assert repo.text().endswith("\nThanks to the team.\n")
    assert repo.text().count("## Findings") == 1
    assert repo.files["NOTES.md"] == b"mine"


def test_splits_with_different_columns_load(hub, audit, tmp_path):
    make_audit(tmp_path)
    votes = audit._table("eval")["votes"].to_pylist()
    hd.push_to_hub(hd.Audit.from_recording(tmp_path / "recording", votes={"eval": votes}), "me/a", with_text=True)
    loaded = load("me/a")
    assert list(loaded["eval"]["votes"]) == votes
    assert set(loaded["train"]["votes"]) == {None}


def test_a_dry_run_needs_no_token_and_lists_what_a_push_sends(hub, folder, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("HF_TOKEN")
        code, out, _ = run(capsys, "push", folder, "me/audit", "--space", "--dry-run")
    assert (code, hub.requests) == (0, [])

    sent = [path for upload in hd.push_to_hub(folder, "me/audit", space=True) for path in upload.files]
    assert re.findall(r"^  .*  (\S+)$", out, re.MULTILINE) == sent
    assert {"scores/train.parquet", "index.html"} < set(sent)
    staged = Path(re.findall(r"the card included: (.*)", out)[0])
    assert (staged / "README.md").read_bytes() == hub.repos["dataset", "me/audit"].files["README.md"]


def test_a_protected_space_counts_as_public(hub, audit):
    hub.add("me/audit", {}, kind="space").is_protected = True
    with pytest.raises(hd.DifficultyError, match=r"protected Space is public.* add --public"):
        hd.push_to_hub(audit, "me/audit", space=True, with_text=True)
    assert hub.writes == []


@pytest.mark.parametrize("kind", ["dataset", "space"])
def test_a_public_repo_needs_public(hub, audit, kind):
    repo = hub.add("me/audit", {}, kind=kind, private=False)
    with pytest.raises(hd.DifficultyError, match=r"Anyone can read .* add --public"):
        hd.push_to_hub(audit, "me/audit", space=True)
    assert hub.writes == []

    uploads = hd.push_to_hub(audit, "me/audit", space=True, public=True)
    assert repo.commits == 1
    assert [each.private for each in (*uploads, *hub.repos.values())] == [False] * 4


def test_public_does_not_expose_a_private_repo(hub, audit):
    repo = hub.add("me/data", {"train.csv": "a\n1\n"})
    with pytest.warns(hd.DifficultyWarning, match="stays private"):
        (upload,) = hd.push_to_hub(audit, "me/data", public=True)
    assert upload.private is repo.private is True


def test_a_gradio_space_without_a_paid_plan_offers_the_static_one(hub, folder, capsys):
    code, _, err = run(capsys, "push", folder, "me/audit", "--space-sdk", "gradio")
    assert code == 2
    assert re.search(r"dataset is pushed.*paid plan.*--space-sdk static", err)

    assert run(capsys, "push", folder, "me/audit", "--space")[0] == 0
    space = hub.repos["space", "me/audit"]
    card = SpaceCard(space.text()).data
    assert (space.sdk, space.private, card.sdk, card.datasets) == ("static", True, "static", ["me/audit"])
    assert space.text(card.app_file) == render_explorer(fetch_audit("me/audit"))


def test_a_space_can_change_from_gradio_to_static(hub, audit):
    hub.has_paid_plan = True
    hd.push_to_hub(audit, "me/audit", space_sdk="gradio")
    space = hub.repos["space", "me/audit"]
    assert SpaceCard(space.text()).data.sdk == space.sdk == "gradio"
    assert {"app.py", "audit/summary.json", "hf_difficulty/metrics/pvi/pvi.py"} < space.files.keys()
    assert not re.search("difficulty|torch|transformers", space.text("requirements.txt"))

    hd.push_to_hub(audit, "me/audit", space=True)
    assert space.files.keys() == {".gitattributes", ".hf_difficulty.json", "README.md", "index.html"}


def test_someone_elses_space_is_left_alone(hub, audit):
    hub.add("me/audit", {"index.html": "<h1>My portfolio</h1>"}, kind="space")
    with pytest.raises(hd.DifficultyError, match="something else in the Space me/audit"):
        hd.push_to_hub(audit, "me/audit", space=True)
    assert hub.writes == []


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        ("/api/datasets/me/audit", "drop", "connection to the Hub failed"),
        ("/api/repos/create", Refusal(429, Retry_After="42"), "rate limit .* after 42 s"),
        ("/preupload/", Refusal(403, "read-only token"), r"refused .*read-only token.* may write"),
        ("/commit/", "drop", "connection to the Hub failed"),
        ("/commit/", Refusal(429, RateLimit='"api";r=0;t=7'), "rate limit .* after 7 s"),
        ("/commit/", Refusal(500), "error of its own"),
        ("/spaces/me/audit/commit/", "drop", "dataset is pushed, but not the Space"),
    ],
)
def test_a_failure_is_one_line_and_the_push_can_be_repeated(hub, folder, capsys, where, fault, message):
    hub.faults[where] = fault
    code, _, err = run(capsys, "push", folder, "me/audit", "--space")
    assert code == 2
    assert re.fullmatch(f"Error: .*{message}.*\n", err)

    assert run(capsys, "push", folder, "me/audit", "--space")[0] == 0
    assert [repo.commits for repo in hub.repos.values()] == [1, 1]


def test_an_edit_made_during_the_push_is_not_lost(hub, audit):
    repo = hub.add("me/data", {"README.md": "First.\n"})
    hub.faults["/commit/"] = lambda: repo.files.update({"README.md": b"Second.\n"})
    with pytest.raises(hd.DifficultyError, match="changed the dataset me/data during the push"):
        hd.push_to_hub(audit, "me/data")
    hd.push_to_hub(audit, "me/data")
    assert "Second.\n" in repo.text()


@pytest.mark.parametrize(
    ("repo_id", "options", "message"),
    [
        ("me/a b", {}, "not a Hub id"),
        ("them/audit", {}, "check the namespace"),
        ("me/audit", {"token": "hf_expired"}, "did not accept your token"),
        ("me/audit", {"space_sdk": "docker"}, "static or gradio"),
    ],
)
def test_mistakes_are_named(hub, audit, repo_id, options, message):
    with pytest.raises(hd.DifficultyError, match=message):
        hd.push_to_hub(audit, repo_id, **options)
    assert hub.repos == {}


def test_without_a_token_or_a_network_nothing_is_asked(hub, audit, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(hd.DifficultyError, match="HF_HUB_OFFLINE"):
        hd.push_to_hub(audit, "me/audit")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(hd.DifficultyError, match="hf auth login"):
        hd.push_to_hub(audit, "me/audit")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("manifest", "message"), [("{", "damaged"), ('{"format_version": 99, "files": []}', "newer version")]
)
def test_a_manifest_that_cannot_be_read_stops_the_push(hub, audit, manifest, message):
    hub.add("me/audit", {".hf_difficulty.json": manifest})
    with pytest.raises(hd.DifficultyError, match=message):
        hd.push_to_hub(audit, "me/audit")
    assert hub.writes == []


def test_fetching_says_why_it_cannot(hub, audit):
    hd.push_to_hub(audit, "me/audit")
    hub.add("me/plain", {"train.csv": "a\n1\n"})
    fetch_audit("me/audit", max_bytes=10**6)
    for repo_id, options, message in (
        ("me/audit", {"token": False}, "it must be public"),
        ("me/audit", {"max_bytes": 1000}, "on your own machine"),
        ("me/plain", {}, "no audit"),
    ):
        with pytest.raises(hd.DifficultyError, match=message):
            fetch_audit(repo_id, **options)
    del hub.repos["dataset", "me/audit"].files["details/eval.parquet"]
    with pytest.raises(hd.DifficultyError, match="audit in me/audit is damaged"):
        fetch_audit("me/audit")


def test_the_space_asks_for_the_releases_that_the_package_does():
    setup = (CHECKOUT / "setup.cfg").read_text()
    needed = set(re.search(r"install_requires =(.*?)\n\n", setup, re.DOTALL)[1].split())
    asked = set((CHECKOUT / "spaces/requirements.txt").read_text().split())
    assert asked <= set(setup.split())
    only_for_training = {"accelerate", "safetensors", "torch", "transformers"}
    assert {line.partition(">")[0] for line in needed - asked} == only_for_training
