import json

import numpy as np
import pytest

from hf_difficulty import DifficultyError, read_votes
from hf_difficulty.data import parse_list
from tests.data.helpers import as_csv, as_workbook, csv_with, has_note, label_names, lines_with, read, save

CLASSES = ["cat", "dog", "eel"]
LABELS = ["cat", "dog", "eel", "dog"]
BALLOTS = [["cat", "cat", "dog"], ["dog", "dog", "dog"], ["eel", "cat", "eel"], []]
COUNTS = [[2, 1, 0], [0, 3, 0], [1, 0, 2], [0, 0, 0]]
PEOPLE = ("ann", "bob", "cy")
BY_PERSON = {name: [row[index] if row else None for row in BALLOTS] for index, name in enumerate(PEOPLE)}
BY_CLASS = dict(zip(CLASSES, np.transpose(COUNTS).tolist(), strict=True))
LONG = [
    (f"00{item}", person, label) for item, row in enumerate(BALLOTS) for person, label in zip(PEOPLE, row, strict=False)
]

FORMS = {
    "counts": {"v": COUNTS},
    "counts in another order": {"v": [row[::-1] for row in COUNTS]},
    "counts as NumPy prints them": {"v": [str(np.array(row)) for row in COUNTS]},
    "counts by name": {"v": [{name: row.count(name) for name in row} for row in BALLOTS]},
    "labels": {"v": BALLOTS},
    "labels in one text": {"v": ["; ".join(row).upper() for row in BALLOTS]},
    "labels with marks": {"v": [[*row, "-", None] for row in BALLOTS]},
    "labels by annotator": {"v": [dict(zip(PEOPLE, row, strict=False)) for row in BALLOTS]},
    "objects": {"v": [[{"worker": p, "label": v} for p, v in zip(PEOPLE, row, strict=False)] for row in BALLOTS]},
    "a column an annotator": BY_PERSON,
    "a column a class": BY_CLASS,
    "a column a class, with a prefix": {f"n_{name}_votes": counts for name, counts in reversed(BY_CLASS.items())},
}


@pytest.mark.parametrize("write", [lines_with, csv_with])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_counts(tmp_path, form, write):
    data = read(write(tmp_path / "data", label=LABELS, **FORMS[form]), votes=list(FORMS[form]))
    assert (data.class_names, data.votes.tolist()) == (CLASSES, COUNTS)
    assert has_note(data, "1 row without any of the votes")
    assert (data.judgements is not None) == ("annotator" in form or form == "objects")


def triples(votes, ids):
    known = votes.judgements
    parts = zip(known.items, known.annotators, known.labels, strict=True)
    return sorted((ids[item], known.annotator_names[person], votes.class_names[label]) for item, person, label in parts)


def test_who_voted_what_survives_taking_rows(tmp_path):
    data = read(csv_with(tmp_path / "a.csv", id=["000", "001", "002", "003"], **BY_PERSON), votes="ann,bob,cy", id="id")
    assert triples(data, data.ids) == LONG
    part = data.take([3, 2, 0])
    assert triples(part, part.ids) == [vote for vote in LONG if vote[0] != "001"]


def test_a_long_table_is_joined_by_id(tmp_path):
    table = [("Worker", "label", "id"), *((who, label, item) for item, who, label in LONG), ("ann", "yak", "9")]
    votes = save(tmp_path / "votes.csv", as_csv(table, ";"))
    path = csv_with(tmp_path / "a.csv", id=["003", "002", "001", "000"])
    data = read(path, votes_file=str(votes), unlabelled="yak")
    assert (data.votes.tolist(), triples(data, data.ids)) == (COUNTS[::-1], LONG)
    assert read(path, votes_file=str(votes)).class_names == CLASSES
    assert has_note(data, "1 vote for ids that are not in the data")
    assert str(tmp_path) not in json.dumps(data.provenance())
    with pytest.raises(DifficultyError, match="not among the data's ids"):
        read(csv_with(tmp_path / "b.csv", id=["x", "y"]), votes_file=str(votes))


@pytest.mark.parametrize(
    ("ids", "items", "totals"),
    [
        (["007", "8"], ["7", "8.0"], [1, 1]),
        (["007", "07", "8"], ["7", "8"], [0, 0, 1]),
        (["7", "8"], ["7", "007"], [1, 0]),
    ],
)
def test_ids_that_a_spreadsheet_took_for_numbers_are_joined_where_that_is_clear(tmp_path, ids, items, totals):
    votes = save(tmp_path / "votes.csv", as_csv([("item", "rater", "vote"), *((item, "ann", "cat") for item in items)]))
    data = read(csv_with(tmp_path / "a.csv", id=ids, label=CLASSES[: len(ids)]), votes_file=str(votes))
    assert data.votes.sum(axis=1).tolist() == totals
    assert has_note(data, "2 ids of the votes" if all(totals) else "Left out 1 vote")


def test_an_option_that_a_votes_file_needs_reaches_it(tmp_path):
    votes = str(save(tmp_path / "votes.txt", as_csv([("item", "rater", "vote"), *LONG], ":")))
    path = lines_with(tmp_path / "a.jsonl", id=["000", "001", "002", "003"])
    assert read(path, votes_file=votes, delimiter=":").votes.tolist() == COUNTS


def test_ranks_without_a_heading_ask_for_the_option(tmp_path):
    with pytest.raises(DifficultyError, match=r"--votes-file-columns .* RANK"):
        read_votes(save(tmp_path / "a.csv", as_csv((*vote, 1) for vote in LONG)))


@pytest.mark.parametrize("header", [[("task", "worker", "label")], [("photo", "rater", "vote")]])
def test_a_long_table_by_itself(tmp_path, header):
    votes = read_votes(save(tmp_path / "votes.csv", as_csv([*header, *LONG])))
    assert (votes.counts.tolist(), triples(votes, votes.ids)) == (COUNTS[:3], LONG)


def test_without_a_label_column_the_majority_is_the_label_and_a_tie_is_none(tmp_path):
    data = read(lines_with(tmp_path / "a.jsonl", votes=[*BALLOTS, ["cat", "dog"]], topic=list("xyxyx")), votes="votes")
    assert (data.label_column, label_names(data)) == (None, ["cat", "dog", "eel", None, None])
    assert has_note(data, "A tie leaves 1 row")


RANKINGS = [[[[0], [1, 2]], [[1], [0]]], [[[2]]], [[[0]]], []]


@pytest.mark.parametrize(
    "columns",
    [
        {"v": RANKINGS},
        {"v": [[["cat", ["dog", "eel"]], ["dog", "cat"]], [["eel"]], [["cat"]], None]},
        {"v": ["cat > dog = eel; dog > cat", "eel", "cat", ""]},
        {"ann": ["cat>dog=eel", "eel", "cat", ""], "bob": ["dog > cat", "", "", ""]},
    ],
)
def test_partial_rankings_with_ties(tmp_path, columns):
    votes = read_votes(lines_with(tmp_path / "a.jsonl", **columns), list(columns), classes=CLASSES)
    assert votes.rankings == RANKINGS
    np.testing.assert_allclose(votes.counts, [[6 / 7, 6 / 7, 2 / 7], [0, 0, 1], [1, 0, 0], [0, 0, 0]])


def test_a_long_table_with_ranks(tmp_path):
    lines = "item,annotator,label,rank\nx,ann,eel,2\nx,bob,dog,1\nx,ann,cat,1\nx,ann,dog,2\nx,bob,cat,5\n"
    assert read_votes(save(tmp_path / "a.csv", lines)).rankings == RANKINGS[:1]


@pytest.mark.parametrize(
    ("columns", "options", "counts"),
    [
        ({"v": [[0, 0, 1], [1, 1, 1], [2, 2, 2]], "label": [0, 1, 2]}, {}, [[2, 1, 0], [0, 3, 0], [0, 0, 3]]),
        ({"v": [[2, 0, 0], [0, 1, 0], [1, 0, 2]], "label": [0, 1, 2]}, {}, [[2, 0, 0], [0, 1, 0], [1, 0, 2]]),
        ({"v": [[0, 1], [1, 1]]}, {"votes_format": "labels"}, [[1, 1], [0, 2]]),
        ({"v": [[2, 0], [0, 1]]}, {"votes_format": "counts"}, [[2, 0], [0, 1]]),
        ({"v1_rater": [0, 1], "v2_rater": [-1, 1], "label": [0, 1]}, {}, [[1, 0], [0, 2]]),
        ({"v_no": [5, "n/a", 4], "v_yes": [0, 5, 1]}, {}, [[5, 0], [0, 5], [4, 1]]),
    ],
)
def test_numbers_are_told_apart_as_counts_or_labels(tmp_path, columns, options, counts):
    path = lines_with(tmp_path / "a.jsonl", **columns)
    assert read_votes(path, "v*", label="label" if "label" in columns else None, **options).counts.tolist() == counts


def test_a_class_that_only_the_votes_have_is_added(tmp_path):
    data = read(lines_with(tmp_path / "a.jsonl", label=["a", "b"], v=[["a", "a"], ["b", "c"]]), votes="v")
    assert data.votes.tolist() == [[2, 0, 0], [0, 1, 1]]
    assert has_note(data, "only the votes")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"v": [["a", "b"], ["c"]]}, {"classes": "a,b"}, "'c', among the votes .* --classes"),
        ({"v": [["x"], ["y"]], "label": ["a", "b"]}, {}, "do not meet"),
        ({"v": ["a > b", "b > a = b"]}, {}, "ranks 'b' twice in row 1"),
        ({"v": [[0.3, 0.7], [1, 0]]}, {}, "not shares"),
        ({"v": [[3, 1], [0, 1]]}, {}, "--votes-format"),
        ({"v": [[3, 1], [4]]}, {"votes_format": "counts"}, "Row 1 has 1 counts"),
        ({"v": [[3, 1, 0], [0, 4, 0]], "label": ["a", "b"]}, {}, "3 counts .* --classes"),
        ({"v": [[3, 1], [4, 0]], "label": ["a", "b"]}, {}, "order .* --classes"),
        ({"v": [[1, 4], [5, 0]] * 20, "label": ["a", "b"] * 20}, {"classes": "a,b"}, "--classes b,a"),
        ({"v": [[], None], "label": ["a", "b"]}, {}, "are empty"),
        ({"v": ["{}", "{}"]}, {}, "are empty"),
        ({"v": ['{"ann": "a"}', "b"]}, {}, "Row 1, .* not an object"),
        ({"w": ["a", "b"]}, {}, "no column 'v'"),
    ],
)
def test_votes_that_cannot_be_used(tmp_path, columns, options, message):
    with pytest.raises(DifficultyError, match=message):
        read(lines_with(tmp_path / "a.jsonl", **columns), votes="v", **options)


def test_chaosnli_counts_by_place_equal_those_by_name(public_data):
    path = public_data / "chaosnli" / "chaosNLI_snli.jsonl"
    by_place, by_name = (read(path, votes=column).votes for column in ("label_count", "label_counter"))
    assert np.array_equal(by_place, by_name)
    assert (by_place.sum(axis=1) == 100).all()


def test_convabuse(public_data):
    votes = read_votes(public_data / "convabuse" / "judgements.csv")
    assert (votes.counts.shape, votes.counts.sum(), len(votes.judgements.annotator_names)) == ((4185, 5), 12_768, 8)
    assert votes.class_names == ["-3", "-2", "-1", "0", "1"]
    assert has_note(votes, "357 votes")


def test_dermatology_rankings_come_back_unchanged(public_data, tmp_path):
    cases = json.loads((public_data / "dermatology" / "dermatology_selectors.json").read_text())
    votes = read_votes(lines_with(tmp_path / "a.jsonl", v=cases), "v", classes=range(419))
    assert votes.rankings == [[[sorted(group) for group in ranking] for ranking in case] for case in cases]


@pytest.mark.parametrize("heading", ["item_id", "text_id", "Sentence ID"])
def test_a_votes_own_id_and_its_batch_are_not_its_item(tmp_path, heading):
    lines = f"id,batch_id,{heading},annotator,label\n1,x,3,a,cat\n2,x,3,b,cat\n3,x,4,a,dog\n4,x,4,b,dog\n"
    data = save(tmp_path / "data.csv", "id,text,label\n1,one,cat\n2,two,dog\n3,three,cat\n4,four,dog\n")
    joined = read(data, votes_file=str(save(tmp_path / "votes.csv", lines)))
    assert joined.votes.sum(axis=1).tolist() == [0, 0, 2, 2]
    assert has_note(joined, f"Took {heading!r} as the item")


def test_votes_on_another_sheet_of_the_datas_workbook(tmp_path):
    rows, votes = [["id", "text", "label"], [1, "one", "cat"], [2, "two", "dog"]], [["id", "worker", "label"]]
    sheets = {"first": [*votes, [1, "a", "dog"], [1, "b", "dog"]], "second": [*votes, [2, "a", "cat"]]}
    book = str(save(tmp_path / "both.xlsx", as_workbook(data=rows, **sheets)))
    assert read(book, votes_file=book).votes.tolist() == [[0, 2], [0, 0]]
    assert read(book, votes_file=book, votes_file_sheet="second").votes.tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize(
    "table", ["0,1,2,3\n5,0,0,1\n2,6,0,0\n", "text_id,0,1,2,3\na,5,0,0,1\nb,2,6,0,0\nAll,7,6,0,1\n"]
)
def test_what_pandas_adds_to_counts_is_no_vote(tmp_path, table):
    votes = read_votes(save(tmp_path / "counts.csv", table), ["0", "1", "2", "3"], votes_format="counts")
    assert votes.counts.tolist() == [[5, 0, 0, 1], [2, 6, 0, 0]]


@pytest.mark.parametrize("option", ["max_rows", "eval_label", "colour"])
def test_read_votes_ignores_no_option(tmp_path, option):
    with pytest.raises(TypeError, match=f"option '{option}'"):
        read_votes(tmp_path / "votes.csv", **{option: 1})


@pytest.mark.parametrize("first", ["LOC:city", "yes, clearly", "a|b"])
@pytest.mark.parametrize("printed", [str, lambda votes: str(list(votes))], ids=["array", "list of its items"])
def test_votes_that_numpy_printed_stay_apart(tmp_path, first, printed):
    cells = [printed(np.array(row)) for row in ([first, "no", first], ["no", "no"])]
    votes = read_votes(csv_with(tmp_path / "a.csv", v=cells), "v", classes=[first, "no"])
    assert votes.counts.tolist() == [[2, 1], [0, 2]]


@pytest.mark.parametrize(
    "values", [[0.001, 0.999], [1e-9, 1.0], [1.0, 0.0], [-3, 20], [[0.5, 2.0], [-1.0, 1e3]]], ids=str
)
def test_numbers_are_read_as_numpy_prints_them(values):
    array = np.array(values)
    assert parse_list(str(array)) == values
    assert array.ndim > 1 or parse_list(str(list(array))) == values


def test_marks_for_no_label_are_no_votes_in_either_layout(tmp_path):
    items = [["-", "-", "cat"], ["cat", "cat", "dog"], ["-", "cat"], ["-1", "dog"]]
    rows = [[at, f"the text number {at}", f"w{k}", vote] for at, its in enumerate(items) for k, vote in enumerate(its)]
    long = save(tmp_path / "long.csv", as_csv([["item_id", "text", "annotator", "label"], *rows]))
    wide = csv_with(tmp_path / "wide.csv", v=[*map(json.dumps, items)])
    assert label_names(read(long)) == label_names(read(wide, votes="v")) == ["cat", "cat", "cat", "dog"]
