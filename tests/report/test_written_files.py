"""Every command replaces its own unchanged output, and nothing else."""

import os
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import varimp
from tests.paths import TESTS
from tests.studies import cli, run, small, snapshot
from varimp import InputError, RunError
from varimp.report import own_output
from varimp.report.guard import write_outputs

SWISS = TESTS / "reference" / "swiss.csv"
UNSEALED = TESTS / "unsealed"  # written by varimp 0.1.0; the report is without plotly's script
STUDY = small(factors={"predictors": [3], "n": [30]}, replications=3, methods=["shapley", "relative_weights"])
EXPLAIN = "explain", SWISS, "--target", "Fertility"
INTERPLAY = "interplay", SWISS, "--target", "Fertility", "--game", "linear"
REPLAY = "replay", "s.zarr", "--condition", 0, "--replication"

# A command, the same with other options, and the endings that it writes.
COMMANDS = {
    "explain": (EXPLAIN, (*EXPLAIN, "--methods", "car"), "html csv json"),
    "interplay": (INTERPLAY, (*INTERPLAY, "--exclude", "Catholic"), "html svg graphml csv"),
    "export": (("export", "s.zarr"), ("export", "s.zarr", "--table", "importance"), "csv parquet"),
    "replay": ((*REPLAY, 0), (*REPLAY, 1), "csv parquet"),
    "report": (("report", "s.zarr"), ("report", "./s.zarr"), "html htm"),
}
each_command = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    run(STUDY, path := tmp_path_factory.mktemp("store") / "s.zarr")
    return path


@pytest.fixture(autouse=True)
def project(folder, store, tmp_path_factory, monkeypatch):
    shutil.copytree(store, "s.zarr")
    receipts = tmp_path_factory.mktemp("state") / "receipts"
    monkeypatch.setattr(own_output, "_receipts", lambda: receipts)


def files_of(name, stem="out"):
    return [Path(f"{stem}.{ending}") for ending in COMMANDS[name][2].split()]


def write(command, *paths):
    return cli(*command, *(word for path in paths for word in ("-o", path)))


def assert_refused(command, *paths, saying):
    before = snapshot(".")
    result = write(command, *paths)
    assert result.exit_code == 2
    assert saying in result.stderr
    assert snapshot(".") == before
    return result


@each_command
def test_all_outputs_are_written_and_then_replaced(name):
    first, second, _ = COMMANDS[name]
    paths = files_of(name)
    paths[0].touch()
    assert write(first, *paths).exit_code == 0
    before = [path.read_bytes() for path in paths]
    assert all(before)
    assert write(second, *paths).exit_code == 0
    assert all(path.read_bytes() != content for path, content in zip(paths, before, strict=True))
    assert set(Path().iterdir()) == {*paths, Path("s.zarr")}


@each_command
def test_one_file_of_the_users_stops_all_outputs(name):
    *others, mine = files_of(name)
    mine.write_text("x1,x2,x3,y\n0.5,1.5,2.5,3.5\n")
    result = assert_refused(COMMANDS[name][0], *others, mine, saying=f"{mine} exists")
    assert name == "replay" or not result.stdout


@each_command
def test_edited_output_is_the_users(name):
    command, rng = COMMANDS[name][0], np.random.default_rng(1)
    write(command, *files_of(name))
    for path in files_of(name):
        content = path.read_bytes()
        place = rng.integers(len(content))
        changed = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        for edited in changed, content + b"\nmine\n", content[: place + 1][:-1] or b"x":
            path.write_bytes(edited)
            assert_refused(command, path, saying=f"{path} exists")


@each_command
def test_nothing_is_written_inside_any_store(name):
    shutil.copytree("s.zarr", "other.zarr")
    Path("link").symlink_to("s.zarr")
    for stem in "s.zarr/out", "other.zarr/new/out", "link/plan-1/out":
        assert_refused(COMMANDS[name][0], files_of(name, stem)[0], saying="inside the store")


def test_nothing_is_written_inside_a_store_that_is_yet_to_be_made():
    assert_refused((*INTERPLAY, "--store", "fits"), "fits/g.html", saying="inside the store")


@pytest.mark.parametrize(
    ("path", "saying"),
    [
        ("folder.csv", "is a folder"),
        ("file/out.csv", "file/out.csv cannot be written"),
        ("loop.csv", "loop.csv cannot be written"),
        ("x" * 300 + ".csv", "cannot be written"),
        ("s3://bucket/out.csv", "URL"),
        ("link.csv", "same file"),
    ],
)
def test_a_place_that_cannot_be_written_is_refused_before_the_work(path, saying):
    Path("folder.csv").mkdir()
    Path("file").touch()
    Path("loop.csv").symlink_to("loop.csv")
    Path("link.csv").symlink_to("out.html")
    assert not assert_refused(EXPLAIN, "out.html", path, saying=saying).stdout


def test_own_output_is_not_replaced_while_it_is_the_input():
    write((*REPLAY, 0), "sample.csv")
    Path("soft.csv").symlink_to("sample.csv")
    Path("hard").mkdir()
    Path("hard/sample.csv").hardlink_to("sample.csv")
    for path in "sample.csv", "soft.csv", "hard/sample.csv":
        assert_refused(("explain", "sample.csv", "--target", "y"), path, saying="overwrite the data")
        assert_refused(("interplay", "sample.csv", "--target", "y"), path, saying="overwrite the data")
    with pytest.raises(InputError, match="overwrite the data"):
        varimp.write_interplay(varimp.interplay("sample.csv", "y", "linear"), "sample.csv")


def test_own_output_is_not_replaced_while_it_is_a_studys_table():
    write((*REPLAY, 0), ".")
    study = {"population": {"data": "sample.csv", "target": "y"}, "sample": {"n": 20}}
    run(study := study | {"replications": 2, "methods": ["shapley"]}, "t.zarr")
    assert_refused(("export", "t.zarr"), "sample.csv", saying="overwrite the data")
    before = snapshot(".")
    with pytest.raises(InputError, match=r"sample\.csv: this would overwrite the data"):
        varimp.replay("t.zarr", 0, 0, study=study).save(".")
    assert snapshot(".") == before


def test_a_replay_writes_none_of_its_files_beside_one_of_the_users():
    Path("sample.csv").write_text("x1,x2,x3,y\n1.0,2.0,3.0,4.0\n")
    assert_refused((*REPLAY, 0), ".", saying="sample.csv exists")


def test_a_table_is_known_in_a_copied_folder_but_not_under_another_name():
    write((*REPLAY, 0), "case")
    shutil.copytree("case", "copy", copy_function=shutil.copyfile)
    shutil.copy2("case/sample.csv", "survey.csv")
    assert write((*REPLAY, 1), "copy").exit_code == 0
    assert_refused((*REPLAY, 1), "survey.csv", saying="survey.csv exists")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a receipt with the file")
def test_a_table_is_known_without_a_home_folder(monkeypatch):
    Path("home").touch()
    try:
        os.setxattr("home", "user.test", b"")
    except OSError:
        pytest.skip("this file system has no attributes")
    monkeypatch.setattr(own_output, "_receipts", lambda: Path("home/state/receipts"))
    assert [write((*REPLAY, number), "out.csv").exit_code for number in (0, 1)] == [0, 0]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_table_from_elsewhere_is_replaced_only_by_the_same(name):
    write(("export", "s.zarr"), f"first-{name}")
    shutil.copyfile(f"first-{name}", name)
    assert_refused(("export", "s.zarr", "--table", "summary"), name, saying=f"{name} exists")
    assert write(("export", "s.zarr"), name).exit_code == 0


def test_a_page_is_known_anywhere():
    write(EXPLAIN, "first.html")
    shutil.copyfile("first.html", "out.html")
    assert write(INTERPLAY, "out.html").exit_code == 0


def test_files_hold_what_standard_output_does():
    for form in "csv", "json":
        assert write((*EXPLAIN, "--format", form), f"out.{form}").stdout == Path(f"out.{form}").read_text(
            "utf-8"
        )
    write(("export", "s.zarr", "--table", "importance"), "all.csv", "all.parquet")
    written = pd.read_csv("all.csv")
    assert np.allclose(written["importance"], pd.read_parquet("all.parquet")["importance"], 1e-12, 0)
    assert len(written) == 2 * 3 * 3


@pytest.mark.parametrize("name", ["graph.html", "graph.svg", "graph.graphml"])
def test_output_without_a_seal_gives_way_and_is_kept(name):
    earlier = (UNSEALED / name).read_bytes()
    Path(name).write_bytes(earlier + b"mine")
    assert_refused(INTERPLAY, name, saying=f"{name} exists")
    Path(name).write_bytes(earlier)
    result = write(INTERPLAY, name)
    kept = Path(name).with_stem("graph-earlier")
    assert (result.exit_code, kept.read_bytes()) == (0, earlier)
    assert f"kept as {kept}" in result.stderr
    assert b"Agriculture" in Path(name).read_bytes()


def test_a_report_without_a_seal_keeps_its_name():
    shutil.copyfile(UNSEALED / "report.html", "s.html")
    assert [varimp.write_report("s.zarr") for _ in range(2)] == [Path("s.html")] * 2
    assert sorted(map(str, Path().glob("*.html"))) == ["s-earlier.html", "s.html"]


@pytest.mark.parametrize(
    "take",
    [
        lambda path: path.write_text("<p>My notes</p>"),
        lambda path: write(EXPLAIN, path),
        lambda path: shutil.copyfile(UNSEALED / "graph.html", path),
        lambda path: path.symlink_to("absent.html"),
        Path.mkdir,
    ],
    ids=["notes", "an explanation", "an unsealed graph", "a link", "a folder"],
)
def test_the_report_beside_a_store_takes_another_name(take):
    take(Path("s.html"))
    take(Path("s-report.html"))
    before = snapshot(".")
    for _ in range(2):
        result = cli("report", "s.zarr")
        assert result.stdout == "Report: s-report-2.html\n"
        assert "s.html is not a report" in result.stderr
    after = snapshot(".")
    assert b"Findings" in after.pop(Path("s-report-2.html"))
    assert after == before


@pytest.mark.parametrize("name", ["sent.zarr", "sent"])
def test_the_report_of_a_zipped_store_is_named_after_it(name):
    assert varimp.write_report(Path(shutil.make_archive(name, "zip", "s.zarr")).name) == Path("sent.html")


def test_a_run_beside_the_users_page_succeeds():
    Path("notes.html").write_text("mine")
    Path("study.yaml").write_text(str(STUDY))
    result = cli("run", "study.yaml", "--store", "notes", "--workers", 1)
    assert (result.exit_code, Path("notes.html").read_text()) == (0, "mine")
    assert "Report: notes-report.html" in result.stdout


def test_new_replaces_only_an_empty_file_or_the_same_study():
    Path("quickstart.yaml").touch()
    assert [cli("new", "quickstart").exit_code for _ in range(2)] == [0, 0]
    with Path("quickstart.yaml").open("a") as file:
        file.write("# mine\n")
    assert_refused(("new", "quickstart"), saying="quickstart.yaml exists")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_files_protection_is_kept():
    write(EXPLAIN, path := Path("~out.csv"))
    path.chmod(0o600)
    assert write(EXPLAIN, path).exit_code == 0
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o400)
    assert_refused(EXPLAIN, path, saying="read-only")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
@each_command
def test_a_full_disk_is_named_and_loses_no_other_output(name):
    full, *others = files_of(name)
    full.symlink_to("/dev/full")
    result = write(COMMANDS[name][0], full, *others)
    assert result.exit_code == 1
    assert f"{full} cannot be written: No space left on device" in result.stderr
    assert all(f"Wrote {path}" in result.stderr and path.stat().st_size for path in others)


def test_a_write_that_fails_leaves_the_earlier_output():
    def half(file):
        file.write(b"half")
        raise OSError(28, "full")

    write_outputs({Path("out.csv"): lambda file: file.write(b"whole")})
    before = snapshot(".")
    with pytest.raises(RunError, match=r"out\.csv cannot be written"):
        write_outputs({Path("out.csv"): half, Path("new/out.csv"): half})
    assert snapshot(".") == before
    assert not Path("new").exists()


def test_a_file_that_is_saved_during_the_write_is_kept():
    def slow(file):
        Path("out.csv").write_text("mine")
        file.write(b"ours")

    with pytest.raises(InputError, match=r"out\.csv exists"):
        write_outputs({Path("out.csv"): slow})
    assert Path("out.csv").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such pipes")
def test_a_named_pipe_is_written_through():
    os.mkfifo("out.csv")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("out.csv").read_text()), daemon=True)
    reader.start()
    printed = write((*EXPLAIN, "--format", "csv"), "out.csv").stdout
    reader.join(10)
    assert received == [printed]
