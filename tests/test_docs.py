import re
import shlex
import shutil
from pathlib import Path

import pytest

import askew
from askew.cli.app import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page.name: page.read_text("utf-8") for page in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL))


def commands(page):
    """Those that need nothing but the examples."""
    return re.findall(r"^askew (restore .*|.* examples/.*)$", blocks(page, "sh"), re.MULTILINE)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "decisions.csv").write_text("row,action\n40,drop\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_examples_run(page, clone, request, capsys):
    if "creditcard.csv" in PAGES[page]:
        shutil.copy(request.getfixturevalue("card_sample"), "creditcard.csv")
    code, names = blocks(page, "python"), {}
    exec(code, names)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) >= code.count("print(")
    assert not re.search(r"^None$| object at 0x|^shape: \(0,|^Empty DataFrame", printed, re.MULTILINE)
    # An example that finds nothing shows nothing.
    assert [name for name, value in names.items() if isinstance(value, askew.Result) and not value.count] == []
    for file in re.findall(r'"([\w-]+\.(?:askew|csv|html|png))"', code):
        assert Path(file).stat().st_size > 0


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_commands_run(page, clone, command):
    for line in commands(page):
        ran = command(*shlex.split(line, comments=True))
        assert ran.returncode == 0, ran.stderr


def test_the_readme_shows_the_real_output(orders):
    assert str(askew.scan(orders)) in PAGES["README.md"]


def test_every_command_and_name_is_documented():
    manual = "".join(PAGES.values())
    code = "\n".join(re.findall(r"```.*?```|`[^`]+`", manual, re.DOTALL))
    returned = {"Baseline", "Comparison", "Impact", "Result"}  # Users never write these names.
    patterns = [rf"\baskew {command.callback.__name__}\b" for command in app.registered_commands]
    for name in set(askew.__all__) - returned:
        patterns.append(rf"\baskew\.{name}\(" if name.islower() else rf"\b{name}\b")
    assert [pattern for pattern in patterns if not re.search(pattern, code)] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?:docs/)?([\w-]+\.md)#?([\w-]*)\)", PAGES[page]):
        headings = [
            re.sub(r"[^\w ]", "", text).replace(" ", "-")
            for text in re.findall("^#+ (.*)", PAGES[target].lower(), re.M)
        ]
        assert anchor in ["", *headings], target


def test_the_daily_check_shows_the_real_output(clone, capsys):
    names = {}
    exec(blocks("daily-check.md", "python"), names)
    names["test_the_latest_sales_are_like_those_before"]()
    shown = re.findall(r"```text\n((?:PASSED|FAILED).*?)```", PAGES["daily-check.md"], re.DOTALL)
    printed = capsys.readouterr().out
    assert [text in printed for text in shown] == [True, True]
