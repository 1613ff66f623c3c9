import subprocess
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.app.harness import environment
from tests.deployment.installing import ROOT, build_sdist, install, site_packages

FOLDERS = ("app", "ingest", "models", "training")


def files(root):
    paths = (path for name in FOLDERS for path in (root / name).rglob("*"))
    kept = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(root): path.read_bytes() for path in kept}


def test_a_wheel_an_sdist_and_a_git_url_install_every_file_and_no_bare_name(
    checkout, image, tmp_path
):
    from_git = install(f"git+file://{checkout}", tmp_path / "git")
    from_sdist = install(build_sdist(checkout, tmp_path), tmp_path / "sdist")
    for installed in (image, from_git, from_sdist):
        libraries = site_packages(installed)
        assert files(libraries / "sinktrace") == files(checkout)
        assert {path.name.partition("-")[0] for path in libraries.glob("*/")} == {"sinktrace"}
    command = [from_git / "bin/sinktrace", "migrate"]
    assert subprocess.run(command, cwd=tmp_path, env=environment(tmp_path / "home")).returncode == 0


def test_every_dependency_has_a_pin_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    extras = project["optional-dependencies"]
    needed = map(Requirement, project["dependencies"] + extras["dev"] + extras["gpu"])
    ranges = {
        canonicalize_name(r.name): r.specifier
        for r in needed
        if not r.marker or r.marker.evaluate()
    }
    assert [name for name in ranges if name not in pins or pins[name] not in ranges[name]] == []
    assert "2.11.0" in ranges["torch"]
