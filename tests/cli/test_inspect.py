import json

from typer.testing import CliRunner

from hf_difficulty.cli import app
from tests.data.helpers import csv_with


def inspect(*arguments):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_json_describes_both_files(tmp_path):
    train = csv_with(tmp_path / "train.csv", label=[1, 0, 1, ""])
    dev = csv_with(tmp_path / "dev.csv", gold=["no"], a=["no"], b=["yes"])
    facts = json.loads(inspect(train, "--eval", dev, "--classes", "no,yes", "--eval-votes", "a,b", "--json"))
    assert (facts["rows"], facts["text_columns"], facts["label_column"]) == (4, ["text"], "label")
    assert (facts["classes"], facts["unlabelled"], facts["votes"]) == ({"no": 1, "yes": 2}, 1, None)
    assert facts["evaluation"]["votes"] == {
        "columns": ["a", "b"],
        "rows": 1,
        "total": 2,
        "annotators": 2,
        "rankings": False,
    }


def test_the_page_shows_users_text_as_text_and_many_classes_in_short(tmp_path):
    labels = ["[bold]x", *(f"class{number}" for number in range(19)), "[bold]x"]
    page = inspect(csv_with(tmp_path / "a.csv", label=labels, text=["\x1b[2Jwiped [/]"] * 21))
    assert all(words in page for words in ("21 rows", "20 classes", "[bold]x", "wiped [/]", "10 more", "Only one row"))
    assert "\x1b[2J" not in page


def test_ratings_give_their_mean(tmp_path):
    ratings = csv_with(tmp_path / "a.csv", r1=[1.5, 2, 3], r2=[2.5, 4, 1])
    assert "the mean of the votes" in inspect(ratings, "--task", "regression", "--votes", "r1,r2")
