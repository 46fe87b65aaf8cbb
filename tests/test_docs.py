import re
from dataclasses import fields

import click
import pytest

from retally.analysis import FINDING_KINDS
from retally.cli import main
from retally.limits import Limits
from retally.reading import RULE_TYPES, STANDARD_RULES, Status
from tests.support.needs import ROOT

README = ROOT / "README.md"
PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md")}
MANUAL = "\n".join(PAGES.values())


def commands(command=main, name="retally"):
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), f"{name} {child}")


def undocumented(names, text=MANUAL):
    return sorted({name for name in names if not re.search(rf"{re.escape(name)}(?![\w-])", text)})


def test_every_command_and_option_is_documented():
    assert undocumented(name for name, _ in commands()) == []
    options = {
        max(option.opts, key=len)
        for _, command in commands()
        for option in command.params
        if isinstance(option, click.Option)
    }
    assert "--fail-on" in options
    assert undocumented(options - {"--version"}) == []


def test_every_setting_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("app/**/*.py"))
    settings = set(re.findall(r"RETALLY_[A-Z_]*[A-Z]", source))
    assert "RETALLY_DATA" in settings
    assert undocumented(settings) == []
    # The page of limits says how each name becomes a variable.
    assert undocumented((f"`{field.name}`" for field in fields(Limits)), PAGES["spec.md"]) == []


@pytest.mark.parametrize(
    ("names", "page"),
    [
        (RULE_TYPES, "rules.md"),
        (STANDARD_RULES, "rules.md"),
        (FINDING_KINDS, "findings.md"),
        (Status, "library.md"),
    ],
)
def test_every_rule_finding_and_status_is_on_its_page(names, page):
    assert undocumented((f"`{name}`" for name in names), PAGES[page]) == []


def test_the_readme_lists_every_page():
    assert undocumented((f"docs/{name}" for name in PAGES), README.read_text()) == []


@pytest.mark.parametrize(
    "page", [README, *(ROOT / "docs" / name for name in sorted(PAGES))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_example_runs():
    (code,) = re.findall(r"(?s)```python\n(.*?)```", README.read_text(encoding="utf-8"))
    exec(code, names := {})
    assert names["reading"].answer == "C"
