import re
import runpy
import subprocess
import sys

import pytest

from tests.studies import CONFIGS, run

ROOT = CONFIGS.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = (ROOT / "docs/studies.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_reference_is_what_the_code_says():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "run docs/make_reference.py"
    assert script["FLAGS"].read_text(encoding="utf-8") == script["flags"](), "run docs/make_reference.py"
    assert "| None |" not in script["reference"](), "a key has no description"


@pytest.mark.parametrize("text", blocks("yaml"), ids=lambda text: str(blocks("yaml").index(text)))
def test_study_in_the_guide_runs(folder, text):
    (folder / "mine.py").write_text(blocks("python")[0])
    (folder / "study.yaml").write_text(text)
    assert (run("study.yaml", "store", overrides=["replications=2"]).status == 1).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_python_workflow_prints_its_tables(folder):
    printed = subprocess.check_output([sys.executable, ROOT / "workflows/analyse_study.py"], text=True)
    assert all(words in printed for words in ("kendall_tau_se", "top predictor's share", "replication"))


def test_importing_and_help_load_no_heavy_library():
    code = "import sys, varimp.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pandas", "dask", "pydantic"} & set(loaded)
