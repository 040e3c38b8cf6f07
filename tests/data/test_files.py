import bz2
import csv
import gzip
import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_difficulty import DifficultyError
from hf_difficulty.data import limits
from hf_difficulty.data.spreadsheet import defuse, restore, write_csv
from tests.data.helpers import (
    HEADER,
    IDS,
    LABELS,
    RECORDS,
    ROWS,
    TEXTS,
    as_csv,
    as_lines,
    as_workbook,
    has_note,
    label_names,
    read,
    save,
)

TABLE = [HEADER, *ROWS]
CLEAN = as_csv(TABLE)


def as_parquet(records):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": as_csv(TABLE, ";"),
    "tabs.csv": as_csv(TABLE, "\t"),
    "tabs.tsv": as_csv(TABLE, "\t"),
    "pipes.txt": as_csv(TABLE, "|"),
    "decimal-commas.csv": as_csv([(*HEADER, "weight"), *((*row, "1,5") for row in ROWS)], ";"),
    "separator-hint.csv": "sep=;\n" + as_csv(TABLE, ";"),
    "all-quoted.tsv": as_csv(TABLE, "\t", quoting=csv.QUOTE_ALL),
    "spaced.csv": "".join(", ".join(as_csv([[cell]]).strip() for cell in row) + "\n" for row in TABLE),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16-unmarked.csv": CLEAN.encode("utf-16-be"),
    "cp1252.csv": CLEAN.encode("cp1252"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "title.csv": "Support tickets, March\n\n" + CLEAN,
    "padded-title.csv": "Support tickets,,\nExported,2024-03-01,\n,,\n" + CLEAN,
    "comments.csv": "# exported\n# on 1 March, by us, with care, twice\n" + CLEAN,
    "title-but-no-header.csv": "Tickets, March\n\n" + as_csv(ROWS),
    "title-and-own-names.csv": "Tickets, March, all\n\n" + as_csv([("Nr", "Anfrage", "Art"), *ROWS]),
    "numbered-columns.csv": as_csv([(0, 1, 2), *ROWS]),
    "empty-rows.csv": as_csv([HEADER, (), *ROWS[:4], ("", "", ""), (" ",), *ROWS[4:], ()]),
    "joined-files.csv": as_csv([*TABLE[:5], HEADER, *TABLE[5:]]),
    "trailing-delimiters.csv": as_csv([HEADER, *((*row, "") for row in ROWS)]),
    "header-case.csv": as_csv([(" ID", "Text ", "LABEL"), *ROWS]),
    "label-case.csv": as_csv([HEADER, (*ROWS[0][:2], " CARD "), *ROWS[1:]]),
    "no-header.csv": as_csv(ROWS),
    "packed.CSV.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "lines.jsonl": as_lines(RECORDS),
    "lines.json": as_lines(RECORDS).replace("\n", "\r\n\r\n").encode("utf-16"),
    "lines.jsonl.gz": gzip.compress(as_lines(RECORDS).encode()),
    "nested.jsonl": as_lines({"id": i, "example": {"text": text}, "meta": {"label": label}} for i, text, label in ROWS),
    "mixed-types.jsonl": as_lines(
        {**each, "extra": [1, "a", {}, float("nan")][n % 4]} for n, each in enumerate(RECORDS)
    ),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "columns.json": json.dumps({"id": IDS, "text": TEXTS, "label": LABELS}),
    "pandas.json": json.dumps({key: {row: each[key] for row, each in enumerate(RECORDS)} for key in HEADER}),
    "table.parquet": as_parquet(RECORDS),
    "table.parquet.gz": gzip.compress(as_parquet(RECORDS)),
    "book.xlsx": as_workbook(data=TABLE),
    "titled.xlsx": as_workbook(about=[["Read me first"]], data=[["Tickets"], [], *TABLE[:3], [], *TABLE[3:]]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_saving_reads_like_a_clean_file(tmp_path, name):
    data = read(save(tmp_path / name, FORMS[name]), id="0" if "numbered" in name else "1")
    assert data.inputs.column(0).to_pylist() == TEXTS
    assert (label_names(data), data.ids.tolist(), data.rows.tolist()) == (LABELS, IDS, list(range(10)))
    assert data.fingerprint == read(save(tmp_path / "reference.csv", CLEAN)).fingerprint


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("title.csv", "Skipped 2 rows above"),
        ("empty-rows.csv", "Skipped 2 empty rows"),
        ("joined-files.csv", "1 repeated header"),
        ("cp1252.csv", "Windows-1252"),
        ("no-header.csv", "no header"),
        ("titled.xlsx", "not 'about'"),
        ("label-case.csv", "'CARD' and 'card'"),
    ],
)
def test_what_was_skipped_or_assumed_is_said(tmp_path, name, words):
    assert has_note(read(save(tmp_path / name, FORMS[name])), words)


def test_a_clean_file_needs_no_note(tmp_path):
    assert read(save(tmp_path / "a.csv", CLEAN)).notes == ()


@pytest.mark.parametrize(
    "change", [("please", "Please"), ("failed,payment", "failed,other"), ("012,", "x,y,card\n012,")]
)
def test_the_fingerprint_notices_a_change(tmp_path, change):
    changed = read(save(tmp_path / "b.csv", CLEAN.replace(*change)))
    assert changed.fingerprint != read(save(tmp_path / "a.csv", CLEAN)).fingerprint


@pytest.mark.parametrize(
    "texts",
    [
        ['"Hello" he said', "a plain text", 'a 5" nail', "more words"],
        ['"An open quote', "swallows no", 'row up to here"', "more words"],
        ['"A whole sentence."', "a plain text", 'and "one" inside', "more words"],
    ],
)
def test_bare_quotes_in_a_tsv_are_text(tmp_path, texts):
    lines = "".join(f"{row % 2}\t{text}\n" for row, text in enumerate(texts))
    assert read(save(tmp_path / "a.tsv", f"label\ttext\n{lines}")).inputs["text"].to_pylist() == texts


def test_a_quoted_line_break_in_the_first_row_of_a_tsv_is_no_title(tmp_path):
    path = save(tmp_path / "a.tsv", '"two\nlines"\ta\nplain text\tb\nmore text\ta\nyet more\tb\n')
    assert read(path).inputs.column(0)[0].as_py() == "two\nlines"


def test_options_settle_what_guessing_gets_wrong(tmp_path):
    path = save(tmp_path / "a.txt", 'text:label\nwhat:class\n"да":a\nщи:b\n'.encode("cp1251"))
    data = read(path, delimiter=":", encoding="cp1251", quotes="none", header_row=2, text="what")
    assert data.inputs["what"].to_pylist() == ['"да"', "щи"]


def test_a_sheet_can_be_chosen_and_its_numbers_are_whole(tmp_path):
    path = save(tmp_path / "a.xlsx", as_workbook(first=TABLE, second=[HEADER, (1, "one text", 1.0), (2, 42, 0)]))
    data = read(path, sheet="Second")
    assert (data.inputs["text"].to_pylist(), label_names(data)) == (["one text", "42"], ["1", "0"])


def test_a_short_row_is_kept_and_counted(tmp_path):
    data = read(save(tmp_path / "a.csv", CLEAN + "017,no label here\n"))
    assert label_names(data) == [*LABELS, None]
    assert has_note(data, "first on line 13")


def test_json_texts_that_look_like_dates_keep_their_spelling(tmp_path):
    records = [{"text": "2024-01-31", "label": "a"}, {"text": "2024-02-01T10:00:00", "label": "b"}]
    data = read(save(tmp_path / "a.jsonl", as_lines(records)))
    assert data.inputs["text"].to_pylist() == [record["text"] for record in records]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.csv", CLEAN + "017,one, two,card\n", "Line 13 .* 4 cells .* --delimiter"),
        ("a.csv", CLEAN + '017,"never closed,card\n018,a text,card\n', "line 13 .* --quotes"),
        ("a.csv", (CLEAN + "017,éé,card\n").encode() + b"018,\xff,card\n", "line 14 .* --encoding"),
        ("a.csv", bytes(range(256)), "not a text file"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], "cannot be unpacked"),
        ("a.jsonl", as_lines(RECORDS) + '{"text": ', "Line 11 .* not valid JSON"),
        ("a.json", "[1, 2]", "Record 1 .* not an object"),
        ("a.json", json.dumps({"a": RECORDS, "b": RECORDS}), "--split"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "Nesting"),
        ("a.json", "[\n" * 100_000, "Nesting"),
        ("a.parquet", as_parquet(RECORDS)[:-9], "not sound Parquet"),
        ("a.xlsx", as_workbook(data=TABLE)[:-99], "not an .xlsx"),
        ("a.pkl", b"never loaded", ".pkl files are not read"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_faulty_file_gets_one_line_that_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(DifficultyError, match=message) as caught:
        read(save(tmp_path / name, content))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("limit", "value", "name"),
    [
        ("MAX_TEXT_BYTES", len(CLEAN) - 10, "packed.CSV.gz"),
        ("MAX_WORKBOOK_BYTES", 1000, "book.xlsx"),
        ("MAX_ROWS", 9, "table.parquet"),
        ("MAX_CLASSES", 2, "clean.csv"),
    ],
)
def test_limits_refuse(tmp_path, monkeypatch, limit, value, name):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DifficultyError, match="past the limit"):
        read(save(tmp_path / name, FORMS[name]))


@pytest.mark.parametrize("name", ["train.csv", "some/where/train"])
def test_a_missing_file_is_not_looked_for_on_the_hub(name):
    with pytest.raises(DifficultyError, match="no file or folder"):
        read(name)


def test_local_files_load_no_heavy_library(tmp_path):
    names = ("no-header.csv", "empty-rows.csv", "nested.jsonl", "list.json", "table.parquet", "book.xlsx")
    paths = [str(save(tmp_path / name, FORMS[name])) for name in names]
    script = (
        "import sys; from hf_difficulty.data import *\n"
        "for path in sys.argv[1:]: hold_out(read_labelled(path, DataOptions(id='1', max_rows=9)))\n"
        "print(*{'datasets', 'pandas', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True).strip() == ""


def test_spreadsheet_cells_run_nothing_and_come_back(tmp_path):
    cells = ["=1+1", "+x", "-y", "@z", "\t=a", " =b", "'=c", "'tis", "-1", "plain"]
    write_csv(tmp_path / "a.csv", pa.table({"text": cells}))
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        header, *written = (row[0] for row in csv.reader(file))
    assert header == "\ufefftext"
    assert written == [*(f"'{cell}" for cell in cells[:7]), *cells[7:]] == list(map(defuse, cells))
    assert list(map(restore, written)) == cells
