import json
import subprocess
import sys

import pytest
import xarray as xr
from typer.testing import CliRunner

import vqad
from vqad.cli import app


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_help_loads_no_heavy_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "vqad", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "jax", "pennylane", "xarray", "matplotlib", "pydantic"}


def test_solve_run_and_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["tfim", "--set", "model.sites=4", "--set", "grid.h=[0.2, 1, 1.8]"]
    options += ["--set", "references.paramagnet.h=1.8"]
    assert "references" not in json.loads(command("solve", *options, "--json").stdout)
    assert vqad.load_results("runs/out/tfim").energy.shape == (3,)
    result = command("run", *options)
    assert result.exit_code == 0
    assert "paramagnet  12 of 12" in result.stdout
    assert "Training" in result.stderr
    (tmp_path / "runs/out/tfim/figures/cuts.pdf").unlink()
    assert "cuts.pdf" in command("report", "runs/out/tfim").stdout
    assert (tmp_path / "runs/out/tfim/figures/cuts.pdf").exists()


def test_models_and_init():
    assert set(json.loads(command("models", "--json").stdout)["models"]) == set(
        vqad.models.CATALOGUE
    )
    assert "bose-hubbard" in command("models").stdout
    assert 'name = "annni"' in command("init", "annni").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "xzz"], "Did you mean 'xxz'"),
        (["run", "missing.toml"], "Cannot read the run file"),
        (["run", "xxz", "--set", "seed"], "KEY=VALUE"),
        (["solve", "xxz", "--set", "model.site=4"], "Did you mean 'sites'"),
        (["init", "ising"], "Unknown model"),
        (["report", "nowhere"], "no results.nc"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, message):
    result = command(*arguments, "--json")
    assert result.exit_code == 2
    assert message in json.loads(result.stdout)["error"]
    assert len(result.stderr.strip().splitlines()) == 1


def test_budget_and_local_scans(tmp_path):
    out = tmp_path / "run"
    small = [
        "model.sites=4",
        "grid.kappa.points=5",
        "grid.h=[0.2, 0.6, 1.0, 1.4]",
        "encoder.layers=2",
        "references={ferromagnet={kappa=0.1, h=0.2}, paramagnet={kappa=0.3, h=1.8}}",
    ]
    command("run", "annni", "--out", out, *(word for s in small for word in ("--set", s)))
    results = vqad.load_results(out)
    assert "inseparable" in command("budget", out, "--separate").stdout
    plan = json.loads(command("budget", out, "--error", 0.02, "--json").stdout)
    shots = xr.load_dataset(out / "budget.nc").shots
    assert shots.dims == results.score.dims
    assert plan["total_shots"] == shots.sum()
    assert "nothing was sent" in command("submit", out, "--backend", "aer", "--dry-run").stdout
    assert not (out / "scans").exists()
    assert "(simulated)" in command("submit", out, "--backend", "aer", "--budget").stdout
    assert xr.load_dataset(out / "scans/aer.nc").shots.equals(shots)
    cut = ["--at", "h=0.6", "--at", "kappa=0:0.5", "--reference", "paramagnet"]
    command("submit", out, "--backend", "fake_manila", "--name", "cut", "--shots", 200, *cut)
    scan = xr.load_dataset(out / "scans/cut.nc")
    assert scan.score.sizes == {"reference": 1, "kappa": 3, "h": 1}
    assert scan.exact_score.values == pytest.approx(results.score.sel(scan.score.coords).values)
    assert (
        "pilot scan of fake_manila"
        in command("budget", out, "--seconds", 9, "--pilot", "cut").stdout
    )
    assert "scan-cut.png" in command("report", out).stdout
    assert "No jobs" in command("status", out).stdout
    assert command("submit", out, "--backend", "aer", "--at", "h=0.7").exit_code == 2
