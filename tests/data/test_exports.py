"""What annotation tools export is read rightly, and corrected in its own form."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import hf_difficulty as hd
from hf_difficulty.cli.inspect import describe
from hf_difficulty.data import Cell, DataOptions, Edit, edit_labels, open_source, read_splits, write_edit
from tests.audit.corrections import audit_source, write_lines
from tests.data.exports import (
    CLASSES,
    FILES,
    ITEMS,
    LABELS,
    PEOPLE,
    TEXTS,
    annotation,
    as_table,
    cats,
    choice,
    label_studio_rows,
    label_studio_tasks,
    votes_on,
)
from tests.data.helpers import as_csv, as_lines, csv_with, has_note, label_names, labels_of, read, save

VOTES = [[Counter(label for _, label in votes_on(row, 3))[name] for name in CLASSES] for row, _ in ITEMS]


def saved(folder, name):
    return save(folder / name, FILES[name][1])


def texts(data):
    return data.inputs.column(0).to_pylist()


def applied(folder, path, out, decisions, audit=None):
    audit = audit or audit_source(folder / "audit", path)
    rows = {row: split for split in hd.Audit.open(audit).splits for row in hd.Audit.open(audit).scores(split)["row"]}
    lines = [{"split": rows[row], "row": row, "new_label": new} for row, new in decisions.items()]
    hd.apply_review(audit, path, out=folder / out, review=write_lines(folder / "mine.csv", lines))
    return folder / out


@pytest.mark.parametrize("name", FILES)
def test_each_export_gives_the_same_items(tmp_path, name):
    data = read(saved(tmp_path, name))
    assert (describe(data)["format"], texts(data), label_names(data)) == (FILES[name][0], TEXTS, LABELS)
    if name.startswith("3-"):
        assert (data.votes.tolist(), list(data.judgements.annotator_names)) == (VOTES, PEOPLE)
    else:
        assert data.votes is None
    assert read(tmp_path / name, **data.options.to_dict()).fingerprint == data.fingerprint


@pytest.mark.parametrize("name", FILES)
def test_corrections_come_back_in_the_exports_own_form_and_as_a_table(tmp_path, name):
    path, decisions = saved(tmp_path, name), {0: "good", 2: "drop", 5: "bad"}
    kept = [row for row, _ in ITEMS if row != 2]
    expected = [TEXTS[row] for row in kept], [decisions.get(row, LABELS[row]) for row in kept]
    audit, before = audit_source(tmp_path / "audit", path), read(path)

    copy = read(applied(tmp_path, path, f"new-{name}", decisions, audit))
    assert (copy.format, texts(copy), label_names(copy)) == (before.format, *expected)
    if before.votes is not None:
        assert copy.votes.tolist() == [VOTES[row] for row in kept]
    table = pd.read_parquet(applied(tmp_path, path, "table.parquet", decisions, audit))
    assert (table[before.text_columns[0]].tolist(), table[before.label_column].tolist()) == expected
    if before.ids is not None:
        assert table[before.options.id].astype(str).tolist() == before.ids[kept].tolist()
    assert label_names(read(tmp_path / "table.parquet", label=before.label_column)) == expected[1]


@pytest.mark.parametrize("name", FILES)
def test_choosing_every_row_copies_the_file(tmp_path, name):
    path = saved(tmp_path, name)
    hd.select_rows(audit_source(tmp_path / "audit", path), path, out=tmp_path / f"new-{name}")
    assert (tmp_path / f"new-{name}").read_bytes() == path.read_bytes()


def test_a_copy_with_final_labels_can_be_corrected_again(tmp_path):
    once = applied(tmp_path / "1", saved(tmp_path, "3-batch.csv"), "once.csv", {0: "good"})
    twice = applied(tmp_path / "2", once, "twice.csv", {0: "other", 1: "bad"})
    assert label_names(read(twice)) == ["other", "bad", *LABELS[2:]]
    assert twice.read_text().splitlines()[0] == once.read_text().splitlines()[0]


def test_label_studio_gets_a_ground_truth_beside_votes_and_keeps_all_else(tmp_path):
    tasks = label_studio_tasks(3)
    tasks[1]["annotations"] = tasks[1]["annotations"][:1]
    tasks[2]["annotations"] = []
    path = save(tmp_path / "tasks.json", json.dumps(tasks))
    once = applied(tmp_path / "1", path, "once.json", {0: "other", 1: "bad", 2: "good"})
    twice = applied(tmp_path / "2", once, "twice.json", {0: "good"})
    truth = {"result": [choice("good")], "was_cancelled": False, "ground_truth": True}
    tasks[0]["annotations"].append(truth)
    tasks[1]["annotations"][0]["result"] = [choice("bad")]
    tasks[2]["annotations"].append(truth)
    assert json.loads(twice.read_text()) == tasks


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("3-studio.csv", {"label": "sentiment", "text": "body"}),
        ("3-by-text.csv", {}),
        ("1-binary.jsonl", {}),
        ("spam.csv", {}),
        ("lines.train", {}),
        ("1-batch.csv", {"delimiter": ";", "quotes": "none", "text": "1", "label": "2", "header_row": 0}),
    ],
)
def test_an_audit_that_took_the_file_for_a_table_still_applies(tmp_path, name, released):
    path = saved(tmp_path, name)
    if "delimiter" in released:
        path = save(path, "a,b\n" + "".join(f'"{text};{label};",{row % 2}\n' for row, (text, label) in ITEMS))
        released = {**released, "header_row": None, "classes": ()}
    audit = audit_source(tmp_path / "audit", path, format="table", **released)
    summary = json.loads((audit / "summary.json").read_text())
    for about in summary["provenance"]["data"].values():
        about["options"] = {key: value for key, value in about["options"].items() if key not in ("format", "delimiter")}
    (audit / "summary.json").write_text(json.dumps(summary))
    old, new = (
        each.read_text().splitlines() for each in (path, applied(tmp_path, path, f"new-{name}", {1: "drop"}, audit))
    )
    assert len(old) - len(new) == 1


def tasks_with(path, *results):
    """A task for each list of annotations' results."""
    tasks = [
        {"id": row, "data": {"text": TEXTS[row]}, "annotations": [annotation(k, *each) for k, each in enumerate(its)]}
        for row, its in enumerate(results)
    ]
    return save(path / "tasks.json", json.dumps(tasks))


def test_label_studio_with_several_questions(tmp_path):
    rows = [[[choice(x, name="tone"), choice("xy"[row % 2], name="shop")]] for row, x in enumerate(LABELS)]
    path = tasks_with(tmp_path, *rows)
    with pytest.raises(hd.DifficultyError, match=r"could be 'tone', 'shop'; name it with --label"):
        read(path)
    with pytest.raises(hd.DifficultyError, match=r"no column 'tune'; give --label one of 'tone', 'shop'"):
        read(path, label="tune")
    train, evaluation = read_splits(path, path, DataOptions(label="tone", carry=("shop",)))
    assert (label_names(train), label_names(evaluation)) == (LABELS, LABELS)
    assert train.carried["shop"].to_pylist()[:2] == ["x", "y"]


def rating(number):
    return {"from_name": "stars", "type": "number", "value": {"number": number}}


@pytest.mark.parametrize(
    ("results", "expected", "new"),
    [
        (
            [[[choice("a, b", "c")]], [[choice("c")], [choice("c", "d")], [choice("d")]], []],
            [["a, b", "c"], ["c", "d"], None],
            ["d"],
        ),
        ([[[rating(1.5)], [rating(2.5)]], [[rating(4)]], []], [2, 4, None], 3.5),
    ],
)
def test_label_studio_with_several_choices_or_with_numbers(tmp_path, results, expected, new):
    data = read(path := tasks_with(tmp_path, *results))
    assert labels_of(data) == expected
    source = open_source(path, data.options)
    edit = edit_labels(source, data.options, data.class_names, np.arange(3), {0: new, 2: new})
    write_edit(edit, tmp_path / "new.json")
    assert labels_of(read(tmp_path / "new.json")) == [new, expected[1], new]


def test_a_taxonomy_is_read_and_written_as_paths(tmp_path):
    path = tasks_with(tmp_path, *([[choice(["top", label], kind="taxonomy")]] for label in LABELS))
    assert read(path).class_names == ["top/bad", "top/good", "top/other"]
    copy = json.loads(applied(tmp_path, path, "new.json", {0: "top/good"}).read_text())
    assert copy[0]["annotations"][0]["result"] == [choice(["top", "good"], kind="taxonomy")]


def test_label_studios_tables_spell_several_choices_as_json(tmp_path):
    rows = label_studio_rows(1)
    rows[0]["sentiment"] = {"choices": ["good", "other"]}
    as_text = [{**rows[0], "sentiment": json.dumps(rows[0]["sentiment"])}, *rows[1:]]
    for path in (save(tmp_path / "a.json", json.dumps(rows)), save(tmp_path / "a.csv", as_table(as_text, sorted))):
        assert labels_of(read(path))[:2] == [["good", "other"], ["good"]]


def test_metadata_named_like_a_label_is_not_taken_beside_annotations(tmp_path):
    rows = [{**row, "label": row["shop"]} for row in label_studio_rows(1)]
    with pytest.raises(hd.DifficultyError, match="could be 'label', 'sentiment'"):
        read(save(tmp_path / "a.csv", as_table(rows, sorted)))
    open_task = {"body": "Nobody has seen this yet", "id": 99, "label": "x"}
    assert read(save(tmp_path / "a.csv", as_table([*rows, open_task], sorted))).label_column == "sentiment"
    assert label_names(read(saved(tmp_path, "1-tasks.json"), label="data.label"))[:2] == ["x", "y"]
    both = read(saved(tmp_path, "3-tasks.json"), label="data.label", votes="annotations", classes=["x", "y", *CLASSES])
    assert (label_names(both)[:2], both.votes[:, 2:].tolist()) == (["x", "y"], VOTES)


def test_suggestions_and_drawings_are_no_labels(tmp_path):
    records = [{"fields": {"text": x}, "suggestions": {"label": {"value": y}}, "responses": {}} for _, (x, y) in ITEMS]
    with pytest.raises(hd.DifficultyError, match=r"No item .* has a label that a person gave"):
        read(save(tmp_path / "a.jsonl", as_lines(records)))
    assert label_names(read(tmp_path / "a.jsonl", label="suggestions.label.value")) == LABELS
    with pytest.raises(hd.DifficultyError, match="hold 'textarea', but no choices"):
        read(tasks_with(tmp_path, [[{"type": "textarea", "value": {"text": ["a note"]}}]]))


def prodigy_lines(path, rows):
    records = ({"text": TEXTS[at], "label": x, "_input_hash": at, "answer": answer} for at, x, answer in rows)
    return save(path / "a.jsonl", as_lines(records))


def test_prodigy_counts_only_what_was_accepted(tmp_path):
    answers = ["accept", "reject", "accept", "ignore", "accept", "accept"]
    path = prodigy_lines(tmp_path, zip(range(6), "aabbac", answers, strict=True))
    assert label_names(read(path)) == ["a", None, "b", None, "a", "c"]
    data = read(path)
    write_edit(Edit(open_source(path, data.options), np.arange(6), "label", {1: Cell("b")}), tmp_path / "new.jsonl")
    assert label_names(read(tmp_path / "new.jsonl")) == ["a", "b", "b", None, "a", "c"]
    one_class = read(prodigy_lines(tmp_path, zip(range(6), "aaaaaa", answers, strict=True)))
    assert label_names(one_class) == [None if answer == "ignore" else answer for answer in answers]
    asked_twice = [(0, "a", "accept"), (0, "b", "accept"), (1, "a", "reject"), (1, "b", "accept")]
    assert labels_of(read(prodigy_lines(tmp_path, asked_twice))) == [["a", "b"], ["b"]]


def test_a_tie_is_unlabelled_and_a_settled_column_outranks_the_votes(tmp_path):
    rows = [(row, text, person, label) for row, (text, _) in ITEMS for person, label in votes_on(row, 3)[1:]]
    header = ("id", "text", "annotator", "answer")
    data = read(save(tmp_path / "a.csv", as_csv([header, *rows])))
    assert label_names(data)[:2] == ["bad", None]
    assert has_note(data, "12 items in 24 rows")
    assert has_note(data, "A tie leaves 6 items unlabelled")
    path = save(tmp_path / "a.csv", as_csv([(*header, "gold_label"), *((*row, LABELS[row[0]]) for row in rows)]))
    assert (label_names(read(path)), read(path).votes.sum()) == (LABELS, 24)
    assert pd.read_csv(applied(tmp_path, path, "new.csv", {0: "good"}))["gold_label"][:3].tolist() == ["good"] * 3


@pytest.mark.parametrize(
    "options", [{"id": "id"}, {"id": "id", "votes": "sentiment"}, {"label": "sentiment"}, {"id": "id", "votes_file": 1}]
)
def test_naming_the_columns_of_judgements_changes_nothing(tmp_path, options):
    path = saved(tmp_path, "3-studio.csv")
    data = read(path, **options | ({"votes_file": str(path)} if "votes_file" in options else {}))
    assert (label_names(data), data.votes.tolist()) == (LABELS, VOTES)


def test_rows_stay_rows_where_they_are_not_judgements(tmp_path):
    assert len(read(saved(tmp_path, "3-studio.csv"), id="annotation_id", label="sentiment")) == 36
    assert len(read(saved(tmp_path, "3-by-text.csv"), format="table")) == 36
    reviews = csv_with(tmp_path / "a.csv", product_id="aabbcc", user="uvuvuv", label="xyxyxy")
    copies = csv_with(tmp_path / "b.csv", text=TEXTS[:3] * 2, annotator="uvwuvw", label="xyxxyx")
    assert [len(read(path)) for path in (reviews, copies)] == [6, 6]


def test_repeated_ids_without_annotators_are_named_in_a_note(tmp_path):
    path = csv_with(tmp_path / "a.csv", id="121212", text=TEXTS[:2] * 3, label="xyxyyy")
    assert has_note(read(path), "hold 2 items by 'id'; if each row is one person's judgement, --id id")
    assert read(path, id="id").votes.tolist() == [[2, 1], [0, 3]]


def test_judgements_with_a_column_for_each_class_or_with_joined_classes(tmp_path):
    common = {"id": "111222", "text": [TEXTS[0]] * 3 + [TEXTS[1]] * 3, "rater_id": "uvwuvw"}
    flags = csv_with(tmp_path / "a.csv", **common, joy="110001", fear="101111", pride="000010")
    joined = csv_with(tmp_path / "b.csv", **common, mood=["joy|fear", "joy", "fear", "fear", "fear|pride", "fear|joy"])
    assert labels_of(read(flags)) == labels_of(read(joined)) == [["fear", "joy"], ["fear"]]


@pytest.mark.parametrize("name", ["3-tasks.json", "3-batch.csv", "3-flat.jsonl", "3-by-id.csv"])
def test_votes_alone_and_frames(tmp_path, name):
    path = saved(tmp_path, name)
    named = {"votes_file_columns": "post_id,user,mood"} if "by-id" in name else {}
    assert hd.read_votes(path, **named).counts.tolist() == VOTES
    assert read(open_source(path, DataOptions()).table.to_pandas()).votes.tolist() == VOTES


@pytest.mark.parametrize("name", ["1-tasks.json", "3-tasks.json", "3-by-id.csv", "cats.jsonl", "1-choice.jsonl"])
def test_a_frame_comes_back_in_its_own_form(tmp_path, name):
    frame = open_source(saved(tmp_path, name), DataOptions()).table.to_pandas()
    audit = audit_source(tmp_path / "audit", frame)
    row = hd.Audit.open(audit).scores("train")["row"][0]
    review = pd.DataFrame({"split": ["train"], "row": [row], "new_label": [LABELS[row + 1]]})
    copy = hd.apply_review(audit, frame, review=review).dataset()
    assert (len(copy), copy.column_names[: frame.shape[1]]) == (len(frame), list(frame))
    assert label_names(read(copy)) == [LABELS[at + (at == row)] for at, _ in ITEMS]


@pytest.mark.parametrize("name", ["3-studio.csv", "3-flower.csv", "3-batch.csv"])
def test_a_text_that_differs_in_one_row_of_its_item_is_still_the_text(tmp_path, name):
    before, _, after = FILES[name][1].rpartition("The lid")
    data = read(save(tmp_path / name, f"{before}The  lid{after}"))
    assert (texts(data), data.votes.tolist()) == (TEXTS, VOTES)
    assert has_note(data, "The rows of 1 item differ in")


@pytest.mark.parametrize("name", ["3-batch.csv", "1-flower.csv", "3-flower.csv"])
def test_the_case_of_a_tools_headings_is_ignored(tmp_path, name):
    header, rows = FILES[name][1].split("\n", 1)
    data = read(save(tmp_path / name, f"{header.upper()}\n{rows}"))
    assert (data.format, texts(data), label_names(data)) == (FILES[name][0], TEXTS, LABELS)


def test_spacy_with_several_classes_or_with_one(tmp_path):
    def with_cats(*rows):
        return read(save(tmp_path / "a.jsonl", as_lines({"text": TEXTS[k], "cats": x} for k, x in enumerate(rows))))

    assert labels_of(with_cats({"a": 1, "b": 1}, {"a": 0, "b": 0}, {"b": 1})) == [["a", "b"], [], ["b"]]
    from_prodigy = ({"text": x, "_input_hash": k, "answer": "accept", **cats(y)} for k, (x, y) in ITEMS)
    assert label_names(read(save(tmp_path / "a.jsonl", as_lines(from_prodigy)))) == LABELS
    assert labels_of(with_cats({"rude": True}, {"rude": False}, {})) == ["rude", "not rude", None]


def test_fasttext_with_several_labels_or_none(tmp_path):
    data = read(path := save(tmp_path / "a.txt", "__label__a __label__b , one, two\n\nthree four\n__label__b five\n"))
    assert (texts(data), labels_of(data)) == (["one, two", "three four", "five"], [["a", "b"], None, ["b"]])
    edit = edit_labels(open_source(path, data.options), data.options, ["a", "b"], np.arange(2), {0: ["b"], 1: ["a"]})
    write_edit(edit, tmp_path / "b.txt")
    assert (tmp_path / "b.txt").read_text() == "__label__b , one, two\n\n__label__a three four\n"


def test_a_folder_of_texts_for_each_class(tmp_path):
    for row, (text, label) in ITEMS:
        save(tmp_path / f"reviews/{label}/{row:02}.txt", f"{text} é\n".encode("cp1252" if row else "utf-8"))
    save(tmp_path / "reviews/unsup/0.txt", "")
    save(tmp_path / "reviews/urls.txt", "no row")
    data = read(tmp_path / "reviews")
    assert (data.format, texts(data)[0], label_names(data)) == (
        "text-folders",
        f"{TEXTS[0]} é",
        [*sorted(LABELS), None],
    )
    new = applied(tmp_path, tmp_path / "reviews", "new", {0: "good", 1: "drop"})
    assert sorted(path.name for path in (new / "bad").iterdir()) == ["06.txt", "09.txt"]
    assert (new / "good/00.txt").read_bytes() == (tmp_path / "reviews/bad/00.txt").read_bytes()


def test_cells_under_no_heading_that_cannot_be_joined_are_counted(tmp_path):
    rows = [(text, label, "see" * (row == 3)) for row, (text, label) in ITEMS]
    data = read(save(tmp_path / "a.csv", as_csv([("text", "label", ""), *rows])))
    assert has_note(data, "Cells under no heading were not read in 1 row of a.csv, first in row 3")


def test_a_text_may_spill_over_before_a_later_column(tmp_path):
    lines = (f"{x},{text},{row}\n" if row == 3 else f'{x},"{text}",,{row}\n' for row, (text, x) in ITEMS)
    assert texts(read(save(tmp_path / "a.csv", "label,text,,id\n" + "".join(lines)))) == TEXTS


def test_text_and_hypothesis_are_a_pair(tmp_path):
    assert read(csv_with(tmp_path / "a.csv", hypothesis=TEXTS, label=LABELS)).text_columns == ("text", "hypothesis")


def test_the_right_column_is_among_those_offered(tmp_path):
    long = [f"{label}: what the buyer made of the thing" for label in LABELS]
    many = {f"n{k}": range(12) for k in range(30)}
    with pytest.raises(hd.DifficultyError, match=r"could be 'shop', 'day'; name it with --label.* are 'kind_of_note'"):
        read(csv_with(tmp_path / "a.csv", **many, shop="xy" * 6, day="uv" * 6, kind_of_note=long))
    with pytest.raises(hd.DifficultyError, match="give --label one of 'kind_of_note'"):
        read(tmp_path / "a.csv", label="kind of notes")


@pytest.mark.parametrize("name", ["works (quiet, fast)", "good, but slow"])
def test_a_class_with_a_comma_stays_whole(tmp_path, name):
    path = csv_with(tmp_path / "a.csv", vote=[name, "broken", name, "too short"])
    assert (
        label_names(read(path, label="vote"))
        == label_names(read(path, votes="vote"))
        == [name, "broken", name, "too short"]
    )
    path = csv_with(tmp_path / "a.csv", label=[name, f"{name},broken", "broken", "loud,broken", "loud"])
    assert labels_of(read(path))[1] == sorted([name, "broken"])


def test_annotators_in_a_column_beside_their_votes(tmp_path):
    items = {
        str(row): {"text": text, "annotations": votes, "annotators": "A1,A2,A3", "hard_label": "01"[row % 2]}
        for row, (text, votes) in enumerate(zip(TEXTS, ["0,0,1", "1,1,1", "1,0,1"], strict=False), 2)
    }
    data = read(save(tmp_path / "a.json", json.dumps(items)), votes="annotations")
    assert (label_names(data), data.votes.tolist()) == (["0", "1", "0"], [[2, 1], [0, 3], [1, 2]])
    assert data.judgements.annotator_names == ("A1", "A2", "A3")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (FILES["r.tsv"][1], {"format": "mturk"}, "is not results from Mechanical Turk"),
        (FILES["r.tsv"][1], {"format": "turk"}, "--format takes 'table', 'label-studio'"),
        (FILES["weka.arff"][1] + "'cut short'\n", {}, "not sound ARFF .*line 31"),
    ],
    ids=range(3),
)
def test_a_wrong_format_is_named(tmp_path, content, options, message):
    with pytest.raises(hd.DifficultyError, match=message):
        read(save(tmp_path / "a.txt", content), **options)


def test_label_studios_spans_follow_the_ground_truth_and_not_a_skip(tmp_path):
    def marked(kind, **more):
        value = {"start": 0, "end": 5, "labels": [kind]}
        return {"result": [{"from_name": "l", "to_name": "t", "type": "labels", "value": value}], **more}

    tasks = [[marked("LOC", ground_truth=True), marked("PER")], [marked("PER"), {"result": [], "skipped": True}]]
    records = [{"id": at, "data": {"text": "Paris is big"}, "annotations": its} for at, its in enumerate(tasks)]
    (path := tmp_path / "tasks.json").write_text(json.dumps(records))
    data, _ = read_splits(path, None, DataOptions())
    assert [data.class_names[tags[0]] for tags in data.annotations["label"].to_pylist()] == ["B-LOC", "B-PER"]
