"""Parts of a cluster on another version of Python, which has Dask and no varimp."""

import sys

from tests.services.helpers import STORE, Dask, assert_identical, finish, until
from tests.studies import CONFIGS, chunks

OTHER = CONFIGS.parent / ".other-python/bin/dask"


def test_worker_on_another_python_is_refused_by_name_and_lives_on(spawn, study, undisturbed):
    dask = Dask(spawn, program=OTHER)
    foreign = dask.worker("--name", "foreign", program=OTHER)
    text = finish(dask.run(study), 1)
    assert "The worker foreign" in text
    assert "its Python is 3." in text
    assert f"this run's is 3.{sys.version_info.minor}" in text
    assert "memory" not in text
    assert not chunks(STORE)

    fit = dask.worker()
    until(lambda: "Registered to" in fit.log.read_text())
    finish(dask.run(study))
    assert_identical(undisturbed)
    assert foreign.poll() is None
