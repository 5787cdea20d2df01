import errno
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import vqad
from tests.cli.test_commands import command

OPTIONS = ["annni", "--set", "model.sites=10", "--set", "references.low={kappa=0.1, h=0.2}"]
OPTIONS += ["--set", "training.starts=2"]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    out = tmp_path_factory.mktemp("clean")
    command("run", *OPTIONS, "--out", out)
    command("submit", out, "--backend", "aer", "--at", "h=0.5")
    return out


def killed(arguments, out, files, rng):
    """Kill a command a random moment after the folder has gained some files."""
    target = len(list(out.rglob("*"))) + files
    child = subprocess.Popen(
        [sys.executable, "-m", "vqad", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while child.poll() is None and len(list(out.rglob("*"))) < target:
        time.sleep(0.005)
    time.sleep(rng.uniform(0, 0.1))
    child.kill()
    child.wait()


def test_kills_change_nothing_and_cost_little(clean, tmp_path):
    rng = np.random.default_rng(0)
    for name, files in (("solve", 5), ("run", 5), ("run", 8)):
        killed([name, *OPTIONS, "--out", tmp_path], tmp_path, files, rng)
    tiles = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/states-*/tile-*.npz")}
    command("run", *OPTIONS, "--out", tmp_path)
    assert tiles
    assert tiles == {path: path.stat().st_mtime_ns for path in tiles}
    assert vqad.load_results(tmp_path).identical(vqad.load_results(clean))
    scan = ["submit", tmp_path, "--backend", "aer", "--at", "h=0.5"]
    killed(scan, tmp_path, 1, rng)
    command(*scan)
    assert (tmp_path / "scans/aer.nc").read_bytes() == (clean / "scans/aer.nc").read_bytes()


def test_a_full_disk_keeps_the_former_results(clean, monkeypatch):
    before, write = vqad.load_results(clean), Path.write_bytes

    def full(path, content):
        if path.parent.name == "new":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full)
    result = command("run", *OPTIONS, "--set", "seed=1", "--out", clean)
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert vqad.load_results(clean).identical(before)
    assert "seed = 0" in (clean / "study.toml").read_text("utf-8")


def test_truncated_files_are_named_or_made_again(tmp_path):
    options = ["tfim", "--out", tmp_path, "--set", "model.sites=4", "--set", "references.a.h=0.2"]
    command("run", *options)
    before = vqad.load_results(tmp_path)
    for path in tmp_path.rglob("*.*"):
        if path.suffix in (".nc", ".npy", ".json"):
            path.write_bytes(path.read_bytes()[:200])
    for name in ("report", "export"):
        assert "results.nc is damaged" in command(name, tmp_path).stderr
    command("run", *options)
    assert vqad.load_results(tmp_path).identical(before)
