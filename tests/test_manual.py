"""The manual's commands parse, those that need no GPU run, and their output is as shown."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from invoke import Parser
from msgspec.structs import replace

from siliscope.cli import tasks
from siliscope.results import catalogue, store
from tests.project import ROOT, Project
from tests.records import H100, OTHER_H100, on_the_card, published

DOCS = ROOT / "site/docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]

_STAND_INS = {"PUBLISHED-ID": H100, "OLD-ID": OTHER_H100}
_BLOCK = re.compile(r"^```(?:sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_TASK = r"invoke|python3 bootstrap\.py"
_OURS = re.compile(rf"(?:\$ )?((?:\w+=\S+ )*)(?:({_TASK})|(?:\.venv/bin/)?python -m bench) (.*)")
_NEEDS_MORE = re.compile(
    # A card, an engine or another machine.
    r"--arch (?!cpu)|--(hosts?|slurm|image|locked|device)\b"
    r"|^(build|collect|lock|fleet|history|reproduce|validate)\b|^check(?! \w)"
    r"|^(topology|analyze|compute|collectives)\b"
    # The tests themselves, a server, a reader's own file, and many minutes of compiling on a CPU.
    r"|^(test|site)\b|mt4g-result|^fft .*--full"
)


@dataclass(frozen=True)
class Command:
    page: Path
    variables: dict
    is_task: bool
    words: list
    shown: list

    def __str__(self):
        return f"{self.page.stem}: {' '.join(self.words)[:60]}"


def commands_of(page):
    for block in _BLOCK.findall(page.read_text()):
        shown = None
        for line in block.replace(" \\\n", " ").splitlines():
            if match := _OURS.fullmatch(line):
                variables = dict(each.split("=", 1) for each in match[1].split())
                words = shlex.split(re.split(r" [>|] ", match[3])[0], comments=True)
                command = Command(page, variables, bool(match[2]), words, [])
                shown = command.shown if line.startswith("$") else None
                yield command
            elif shown is not None:
                shown.append(line)


COMMANDS = [command for page in PAGES for command in commands_of(page)]
RUNNABLE = [each for each in COMMANDS if not _NEEDS_MORE.search(" ".join(each.words))]


def test_every_task_in_the_manual_takes_its_flags(monkeypatch):
    shown = [each for each in COMMANDS if each.is_task]
    assert len(shown) > 30
    for command in shown:
        monkeypatch.setattr(sys, "argv", ["invoke", *command.words])
        (parsed,) = Parser(tasks.namespace.to_contexts()).parse_argv(command.words)
        assert parsed.name == command.words[0]


def test_the_files_runs_and_benchmarks_that_it_names_exist():
    text = "\n".join(page.read_text() for page in PAGES)
    typed = "\n".join(" ".join(each.words) for each in COMMANDS)
    assert set(re.findall(r"[a-z0-9-]+-20\d{6}-[0-9a-f]{4,8}", typed)) <= set(catalogue.folders())
    assert [name for name in re.findall(r"\b(benchmarks\.\w+)", text) if not find_spec(name)] == []
    links = re.findall(r"\]\(([^)#:]+)[#)]", PAGES[0].read_text())
    files = [*links, *re.findall(r"examples/[\w-]+\.\w+", text)]
    assert [name for name in files if not (ROOT / name).exists()] == []


@pytest.mark.extended
def test_its_python_gives_what_it_shows():
    result = doctest.testfile(str(DOCS / "export.md"), module_relative=False)
    assert result.attempted and not result.failed


def _as_run(command):
    """With what keeps a measurement short, and a publication out of the checkout."""
    task, *rest = [_STAND_INS.get(each, each) for each in command.words]
    if task == "run":
        rest += [each for each in ("--quick", "--native") if each not in rest]
        rest += [] if "--suites" in rest else ["--suites=pcie"]
    elif task == "publish":
        rest += ["--results=results"]
    elif task == "cpu":
        rest += ["--estimate"]
    elif task in ("blas", "fft") and "--list" not in rest:
        rest += ["--quick"]
    program = ["invoke", f"--search-root={ROOT}"] if command.is_task else ["bench"]
    return [sys.executable, "-m", *program, task, *rest]


@pytest.fixture(scope="module")
def done_before():
    return set()


@pytest.mark.extended
@pytest.mark.parametrize(
    "page", dict.fromkeys(each.page for each in RUNNABLE), ids=lambda page: page.stem
)
def test_a_pages_commands_run_in_order(page, tmp_path, done_before):
    mine = on_the_card(published(OTHER_H100))
    store.save(mine, tmp_path / "runs/mine")
    store.save(replace(mine, id="again"), tmp_path / "runs/again")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for command in (each for each in RUNNABLE if each.page == page):
        words = _as_run(command)
        is_measuring = command.words[0] in ("run", "doctor")
        if is_measuring and frozenset(words) in done_before:
            continue
        done_before.add(frozenset(words))
        variables = os.environ | {"PYTHONPATH": str(ROOT)} | command.variables
        done = subprocess.run(
            words, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        if command.shown and not is_measuring:
            pattern = ".*".join(map(re.escape, re.split(r"\s*…\s*", "\n".join(command.shown))))
            assert re.fullmatch(pattern, done.stdout.strip("\n"), re.DOTALL), done.stdout


@pytest.mark.extended
def test_a_suite_is_one_folder(tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "adding-a-suite.md").read_text(), re.S)
    project = Project(tmp_path / "project")
    (project.folder / "bench/copy").mkdir()
    project.write("bench/copy/suite.py", code)
    done = project.invoke("run", "--native", "--arch=cpu", "--suites=copy", "--out=run")
    assert (done.returncode, "Copy of 16 MiB" in done.stdout) == (0, True), done.stderr
    assert "Copy of 16 MiB" in project.invoke("compare", "run", "run").stdout
    assert ",copy,bandwidth,cpu,16777216," in project.invoke("export", "run").stdout
