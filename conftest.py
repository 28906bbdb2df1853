import pytest

import theory  # noqa: F401  # if pytest loaded it, it would put the subpackage `equilibrium` back over the function


@pytest.fixture(autouse=True)
def _examples_write_to_a_scratch_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
