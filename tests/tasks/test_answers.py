"""Instruction data and preference pairs, from a file to a corrected file."""

import itertools
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

import hf_difficulty as hd
from hf_difficulty import measures, scanning
from hf_difficulty._progress import Reporter
from hf_difficulty.hub.privacy import shareable
from hf_difficulty.models import LanguageModel
from hf_difficulty.review import review_table
from tests.studies.helpers import run_command
from tests.tasks.answers import (
    CONTRADICTING,
    CUT,
    EMPTY,
    IDENTICAL,
    MOVED,
    REPEATING,
    REVERSED,
    answer_rows,
    pair_rows,
    swapped,
    tiny_language_model,
)
from tests.tasks.helpers import read_lines, write_lines

KINDS = dict.fromkeys(MOVED, "unfit answer") | {EMPTY: "empty answer", CUT: "cut answer", REPEATING: "repeating answer"}
FLAGS = ("--epochs", 4, "--learning-rate", 5e-3, "--batch-size", 16)


def log_probs(model, prompt, answer):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    start, ids = len(tokenizer(prompt)["input_ids"]), torch.tensor([tokenizer(f"{prompt} {answer}")["input_ids"]])
    with torch.no_grad():
        found = transformers.AutoModelForCausalLM.from_pretrained(model)(ids).logits[0, :-1].log_softmax(-1)
    return found.gather(1, ids[0, 1:, None])[start - 1 :, 0].numpy()


def test_a_scan_names_each_fault_and_gives_pvi_in_bits_a_token(scanned, language_model):
    audit = hd.Audit.open(scanned("completion")[1])
    scores, row = audit.to_pandas(), answer_rows()[0]
    assert scores.query("verdict == 'mislabelled'")["error_kind"].to_dict() == KINDS
    assert audit.summary["findings"][0] == "7 answers look faulty: unfit (4), empty (1), repeating (1), cut (1)."
    with_prompt, without = (
        log_probs(language_model, f"User: {x} Assistant:", row["completion"]) for x in (row["prompt"], "")
    )
    assert scores["loss"][0] == pytest.approx(-with_prompt.mean() / np.log(2), abs=0.02)
    assert scores["pvi"][0] == pytest.approx((with_prompt - without).mean() / np.log(2), abs=0.02)
    assert scores["answer_tokens"][0] == len(with_prompt)
    np.testing.assert_allclose(audit._details("train")["token_bits"][0].as_py(), -with_prompt / np.log(2), atol=0.1)
    shared = shareable(audit, with_text=False)
    assert "fox" not in json.dumps([shared.summary, shared.scores().to_list()])
    assert shared._details("train").column_names == ["epoch_path", "neighbours", "missed"]


def test_a_chat_template_is_used_and_a_long_row_keeps_its_answer(tmp_path):
    template = "{% for each in messages %}{{ each.content }} . {% endfor %}tell"
    model = LanguageModel(tiny_language_model(tmp_path, template), 12, "cpu")
    row = model.frame([["system", "cat"], ["user", "dog"]], "eel fox")
    (found,) = model.log_probs([(row.prompt, row.answer)], Reporter(quiet=True))
    np.testing.assert_allclose(found, log_probs(tmp_path, "cat . dog . tell", "eel fox"), atol=0.05)
    long = model.frame([["user", "cat " + "my " * 50 + "dog"]], "eel fox")
    assert (long.answer, long.ends, long.is_cut, row.is_cut) == (row.answer, [3, 7], True, False)
    assert (len(long.prompt), long.prompt[0], long.prompt[-3:]) == (10, row.prompt[0], row.prompt[-3:])


def test_answers_are_audited_dropped_and_selected(tmp_path, language_model, capsys):
    rows = [{"instruction": row["prompt"], "input": "", "output": row["completion"]} for row in answer_rows()]
    (data := tmp_path / "alpaca.json").write_text(json.dumps(rows, indent=1))
    folder = tmp_path / "audit"
    assert not run_command("audit", data, "--out", folder, "--model", language_model, *FLAGS)
    scores = hd.Audit.open(folder).to_pandas()
    assert scores.query("verdict == 'mislabelled'")["error_kind"].to_dict() == KINDS
    assert scores["variability"].gt(0).sum() >= 299
    sound = scores.drop(KINDS)
    assert (
        abs(spearmanr(sound["surprise"], sound["answer_tokens"])[0])
        < 0.2
        < 0.5
        < abs(spearmanr(sound["loss"], sound["answer_tokens"])[0])
    )

    review = hd.Review.open(folder)
    with pytest.raises(hd.DifficultyError, match="is not a decision"):
        review.decide("train", 0, "A better answer.")
    for row in review.next(7):
        review.decide(row["split"], row["row"], "drop")
    assert not run_command("apply", folder, data, "--out", tmp_path / "fixed.json")
    assert json.loads((tmp_path / "fixed.json").read_text()) == [x for row, x in enumerate(rows) if row not in KINDS]
    assert not run_command("select", folder, "--data", data, "--by", "pvi", "--top", 3, "--out", tmp_path / "top.json")
    assert "They cover" not in capsys.readouterr().out
    assert json.loads((tmp_path / "top.json").read_text()) == [rows[x] for x in sorted(scores["pvi"].nlargest(3).index)]


def test_a_prompt_of_the_evaluation_set_is_a_leak_whatever_its_answer(language_model):
    rows = pd.DataFrame(answer_rows(60, has_faults=False))
    rows["prompt"] = [
        f"{text}, and take care with number {'abcdefghij'[x % 10] * 3}{'xyzuvw'[x // 10] * 4}"
        for x, text in enumerate(rows["prompt"])
    ]
    others = rows[50:].copy()
    others.loc[[50, 51], "prompt"] = rows["prompt"][0].upper(), rows["prompt"][1] + "s"
    scores = hd.scan_dataset(rows[:50], others, model=language_model, quiet=True).scores("eval").to_pandas()
    assert (np.flatnonzero(scores["leaked"]).tolist(), np.flatnonzero(scores["near_leaked"]).tolist()) == ([0], [0, 1])


def test_an_answer_that_leaves_out_a_thing_asked_for_is_a_mismatch():
    rows = answer_rows(has_faults=False)
    prompts, answers = ([row[name] for row in rows] for name in ("prompt", "completion"))
    shuffled = scanning.mismatches(prompts, answers[::-1])
    for row in MOVED:
        answers[row] = answers[row].partition(" ")[2]
    assert set(np.argsort(-scanning.mismatches(prompts, answers))[:4]) == set(MOVED)
    assert not shuffled.any()


def test_a_doubted_answer_leads_the_review_with_its_reason_whatever_its_verdict(language_model):
    rows = pd.DataFrame(answer_rows(has_faults=False))
    rows.loc[list(MOVED), "completion"] = rows["completion"].str.partition(" ")[2]
    audit = hd.scan_dataset(rows, model=language_model, quiet=True)
    review = review_table(audit).to_pandas()
    doubted = review[review["label_error"] >= 0.1]
    assert doubted.index.tolist() == list(range(len(doubted)))
    assert "easy" in set(doubted["verdict"])
    assert doubted["reason"][doubted["row"].isin(MOVED)].str.contains("omit or add").any()
    assert hd.plots.data_map(audit).get_xlim()[0] < audit.to_pandas()["prompt_fit"].min()


def test_a_model_of_another_kind_is_refused(model):
    with pytest.raises(hd.DifficultyError, match="it is no causal language model"):
        hd.scan_dataset(pd.DataFrame(answer_rows(30, has_faults=False)), model=model, quiet=True)


def test_pairs_are_audited_swapped_and_dropped(tmp_path, model):
    def with_scores(row):
        return row | {"score_chosen": 9.5, "score_rejected": 2}

    rows = [*map(with_scores, pair_rows())]
    data, folder = write_lines(tmp_path / "pairs.jsonl", rows), tmp_path / "audit"
    assert not run_command("audit", data, "--out", folder, "--model", model, *FLAGS)
    audit = hd.Audit.open(folder)
    flagged = audit.to_pandas().query("verdict == 'mislabelled'")
    assert flagged["suggested_label"].to_dict() == dict.fromkeys([*REVERSED, CONTRADICTING], "swap") | {
        IDENTICAL: "tie"
    }
    assert (audit.task, audit.summary["accuracy"] > 0.9, audit.summary["ece"] < 0.2) == ("preference", True, True)
    assert np.flatnonzero(audit.to_pandas()["contradictory"]).tolist() == [0, CONTRADICTING]
    review = hd.Review.open(folder)
    for row, split in flagged["split"].items():
        review.decide(split, row, "accept")
    hd.apply_review(folder, data, out=tmp_path / "fixed.jsonl")
    turned = {"score_chosen": 2, "score_rejected": 9.5}
    expected = [swapped(x) | turned if row in flagged.index else x for row, x in enumerate(rows) if row != IDENTICAL]
    assert read_lines(tmp_path / "fixed.jsonl") == expected


@pytest.mark.parametrize("n_train", [600, 590])
def test_of_rows_that_contradict_each_other_only_one_side_looks_reversed(n_train):
    """Each prompt has four answers in a clear order, so other rows tell much. One more pair is judged both ways."""
    rng, rows = np.random.default_rng(0), []
    for x, row in enumerate(pair_rows(300)[200:]):
        answers = [f"{word} {rng.integers(10**6)}" for word in ("new new", "new", "not", "not not")]
        rows += [row | {"chosen": a, "rejected": b} for a, b in itertools.combinations(answers, 2)]
        if x < 5:
            rows.append(row | {"chosen": str(rng.integers(10**6)), "rejected": str(rng.integers(10**6))})
    one_way = np.arange(5) * 7 + 6
    frame = pd.DataFrame(rows[:595] + [swapped(rows[row]) for row in one_way])
    splits = [frame] if n_train == len(frame) else [frame[:n_train], frame[n_train:]]
    audit = hd.scan_dataset(*splits, embeddings=rng.normal(size=(600, 4)), quiet=True)
    errors = np.concatenate([audit.scores(split)["label_error"] for split in audit.splits])
    assert errors[one_way] + errors[595:] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
def test_conversations_change_places_whole(tmp_path, model, suffix):
    def as_messages(row):
        start = {"role": "user", "content": row["prompt"]}
        return {side: [start, {"role": "assistant", "content": row[side]}] for side in ("chosen", "rejected")}

    rows, data = [*map(as_messages, pair_rows(100))], tmp_path / f"pairs{suffix}"
    frame = pd.DataFrame(rows)
    {".csv": lambda path: frame.map(json.dumps).to_csv(path, index=False), ".parquet": frame.to_parquet}.get(
        suffix, lambda path: write_lines(path, rows)
    )(data)
    hd.scan_dataset(data, out=tmp_path / "audit", model=model, quiet=True)
    hd.Review.open(tmp_path / "audit").decide("train", 3, "swap")
    written = hd.apply_review(tmp_path / "audit", data, out=tmp_path / f"fixed{suffix}").dataset()[3]
    assert {key: json.loads(x) if suffix == ".csv" else x for key, x in written.items()} == swapped(rows[3])


def test_what_length_alone_explains_is_measured(tmp_path, scanned):
    rng = np.random.default_rng(0)
    sizes = np.sort(rng.integers(1, 200, (3000, 2)))[:, ::-1]
    sizes = np.where(rng.random((3000, 1)) < 0.25, sizes[:, ::-1], sizes)
    frame = pd.DataFrame(
        {
            "prompt": map(str, range(3000)),
            "chosen": ["a" * n for n in sizes[:, 0]],
            "rejected": ["b" * n for n in sizes[:, 1]],
        }
    )
    summary = hd.scan_dataset(frame, embeddings=rng.normal(size=(3000, 4)), quiet=True).summary
    ratios = np.arcsinh(2 * np.log2((sizes[:, :1] + 1) / (sizes[:, 1:] + 1)))
    fitted = LogisticRegression(C=1e6, fit_intercept=False).fit(np.vstack([ratios, -ratios]), np.repeat([1, 0], 3000))
    bits = 1 + np.log2(fitted.predict_proba(ratios)[:, 1]).mean()
    assert summary["splits"]["train"]["length"]["bits"] == pytest.approx(bits, abs=0.003)
    assert f"length alone explains {bits:.2f} of the 1 bit" in " ".join(summary["findings"])
    plain = hd.Audit.open(shutil.copytree(scanned("preference")[1], tmp_path / "audit")).summary
    assert "so length explains next to nothing" in " ".join(plain["findings"])


def test_the_step_at_which_an_answer_was_met_does_not_show():
    rng, steps = np.random.default_rng(0), np.arange(3000) // 16
    own = -rng.lognormal(0, 0.2, 3000)
    seen = own * (1 + 3 * np.exp(-steps / 40))
    assert spearmanr(seen, steps)[0] > 0.6
    freed = measures.as_at_the_end(seen, steps.astype(float))
    assert abs(spearmanr(freed, steps)[0]) < 0.05
    assert spearmanr(freed, own)[0] > 0.97


def test_an_early_margin_counts_for_nothing_and_a_late_one_for_its_log_odds():
    rng, steps = np.random.default_rng(0), np.arange(20_000) // 16.0
    skill = np.where(steps > 400, 1.0, 0.0)
    margins = 0.01 * rng.normal(skill, 1)  # for which the log-odds are 2 * skill * margin / 0.01
    found = measures.worth_of_margins(margins, steps)
    assert np.abs(found[steps < 200]).mean() < 0.05
    assert np.median((found / margins)[steps > 600]) == pytest.approx(200, rel=0.1)


def test_a_loop_is_found_in_a_script_without_spaces_after_a_digit():
    assert (
        scanning.repeated_share("2024" + "年我们去了北京" * 6)
        > 0.5
        > scanning.repeated_share("2024年我们去了北京看望朋友和家人")
    )
