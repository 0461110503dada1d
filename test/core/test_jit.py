import resource
import runpy

import pytest
from numba.core import caching

SOURCE = "from ros2_vistars.core.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Return a function that gives the same kernel afresh, as a new process would."""
    monkeypatch.setattr(caching.config, "CACHE_DIR", "")
    (tmp_path / "module.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "module.py"), run_name="runpy")["double"]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("spoil", [lambda content: b"", lambda content: bytes(len(content))])
def test_a_cache_spoilt_by_a_power_cut_is_rebuilt(load, tmp_path, ending, spoil):
    assert load()(2) == 4
    (file,) = tmp_path.glob(f"__pycache__/*.{ending}")
    file.write_bytes(spoil(file.read_bytes()))
    assert load()(3) == 6
    again = load()
    assert again(4) == 8 and again.stats.cache_hits


def test_a_full_disk_is_named_and_survived(load, tmp_path, caplog):
    double, limits = load(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        assert double(2) == 4
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"cannot write under {tmp_path}" in caplog.text


def test_kernels_run_with_no_folder_to_write_in(load, tmp_path, monkeypatch, caplog):
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    assert load()(2) == 4 and "NUMBA_CACHE_DIR" in caplog.text
