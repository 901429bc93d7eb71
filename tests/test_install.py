"""The package as users get it: installed away from the checkout, with only its own dependencies."""

import os
import subprocess
import sys
from pathlib import Path

from tests.studies import read

ROOT = Path(__file__).resolve().parents[1]


def test_a_wheel_built_from_a_git_url_runs_the_smoke_job(tmp_path):
    def run(*command):
        path = f"{tmp_path}/env/bin{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "env")
    run("pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    (wheel,) = tmp_path.glob("*.whl")
    run("pip", "install", "--no-compile", f"{wheel}[mpich]")
    run("mpirun", "-n", "4", "ninn", "run", "smoke", "--out", "c.h5")
    assert read(tmp_path / "c.h5")["done"].all()
    assert "xor-d10-rho0" in run("ninn", "summary", "c.h5")
    assert "slurm/full_study.sh" in run("ninn", "init")
