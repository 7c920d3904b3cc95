"""The pass tutorial's code builds outside the tree against an installed Baton, and prints what the page says."""

import re
import shutil
import subprocess


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


def test_tutorial_builds_with_find_package_and_runs(baton, tmp_path):
    def call(*words):
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    project = shutil.copytree(baton.root / "examples" / "passes", tmp_path / "project")
    page = (baton.root / "docs" / "pass-tutorial.md").read_text()
    for language, name in [("cpp", "my_passes.cpp"), ("cmake", "CMakeLists.txt"), ("relay", "model.relay")]:
        assert blocks(page, language)
        for block in blocks(page, language):
            assert block in (project / name).read_text()

    build = baton.path.parent
    compiler = re.search(r"^CMAKE_CXX_COMPILER:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)[1]
    call("cmake", "--install", build, "--prefix", tmp_path / "prefix", "--component", "development")
    call(
        *("cmake", "-S", project, "-B", tmp_path / "build"),
        *(f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}", f"-DCMAKE_CXX_COMPILER={compiler}"),
    )
    call("cmake", "--build", tmp_path / "build")
    done = call(tmp_path / "build" / "my_passes", project / "model.relay")

    for shown in blocks(page, "text") + blocks(page, "diff"):
        assert shown in done.stdout
    assert "UseRsqrt" in done.stderr
