from tests.audit.corrections import read_csv, write_lines
from tests.studies.helpers import TRAINING_FLAGS, run_command, tiny_model, topic_rows, write_rows

WRONG = (5, 77, 150)


def test_from_an_audit_through_its_review_to_a_corrected_dataset(tmp_path, capsys):
    data, audit = write_rows(tmp_path / "topics.csv", topic_rows(300, wrong=WRONG)), tmp_path / "audit"
    assert run_command("audit", data, "--out", audit, "--model", tiny_model(tmp_path / "model"), *TRAINING_FLAGS) == 0

    top = read_csv(audit / "review.csv")[: len(WRONG)]
    assert sorted(int(line["row"]) for line in top) == list(WRONG)
    write_lines(audit / "review.csv", [{**line, "new_label": "accept"} for line in top], delimiter=";")
    assert run_command("apply", audit, data, "--out", tmp_path / "fixed.csv") == 0
    assert "Changed 3 labels and dropped 0 rows." in capsys.readouterr().out
    assert read_csv(tmp_path / "fixed.csv") == topic_rows(300)

    choice = ("--by", "label_error", "--top", len(WRONG))
    assert run_command("select", audit, "--data", data, "--out", tmp_path / "worst.csv", *choice) == 0
    assert read_csv(tmp_path / "worst.csv") == [read_csv(data)[row] for row in WRONG]
    assert "They cover" in capsys.readouterr().out

    assert run_command("apply", audit, tmp_path / "fixed.csv", "--out", tmp_path / "again.csv") == 2
    assert "is not the topics.csv that was audited" in capsys.readouterr().err
