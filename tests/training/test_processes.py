from tests.training.launching import run_in_two_processes


def test_two_processes_on_loopback_that_share_no_folder(tmp_path):
    run_in_two_processes("tests.training.two_processes", tmp_path)
    assert list(tmp_path.glob("rank0/**/recording.json"))
    assert not list(tmp_path.glob("rank1/**/_difficulty*"))
