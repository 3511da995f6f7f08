"""The docs point only at what exists, and their figures are those of the result files."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.core import TyperCommand

from heartsay.cli import main
from heartsay.dialogue.policy import RULES
from heartsay.errors import InputError
from heartsay.runtime import Runtime
from heartsay_lab.figures import outdated, read_subjects
from server_fakes import fake_runtime

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# The changelog also names what is gone.
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]
# Where the docs' paths may start.
BASES = [ROOT, ROOT / "app", ROOT / "app/heartsay", ROOT / "audio_models"]
# Folders in a user's data, and a name that stands for many files.
NOT_PATHS = {"index/", "pending/", "__init__.py"}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def samples(page, language):
    return [text for name, text in FENCED.findall(page.read_text("utf-8")) if name == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def works(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in re.findall(r"\]\((?!https://)(.*?)\)", prose(page)) if not works(link)] == []


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_path_exists(page):
    folders = "|".join(re.escape(each.name) for each in ROOT.iterdir() if each.is_dir())
    paths = set(re.findall(rf"`((?:{folders})/[\w./-]*|\w[\w./-]*(?:\.py|/))`", prose(page))) - NOT_PATHS
    assert [path for path in paths if not any((base / path).exists() for base in BASES)] == []


def test_the_code_names_only_pages_that_exist():
    files = [ROOT / "Dockerfile", ROOT / "compose.yaml"]
    for folder in ("app", "audio_models", "configs", "examples"):
        files += [each for each in (ROOT / folder).rglob("*") if each.suffix in (".py", ".js", ".toml")]
    named = {page for each in files for page in re.findall(r"docs/[\w/-]+\.md", each.read_text("utf-8"))}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_every_command_line_parses(monkeypatch, capsys):
    script = "".join(text for page in MANUAL for text in samples(page, "sh")).replace("\\\n", "")
    lines = set(re.findall(r"^(?:\w+=\S+ |docker compose exec \w+ )?heartsay (.*?)(?: &)?$", script, re.MULTILINE))
    monkeypatch.setattr(TyperCommand, "invoke", lambda _, ctx: 0)
    assert lines and [line for line in lines if main(shlex.split(line, comments=True))] == [], capsys.readouterr().err


def test_the_memory_sample_recalls_and_forgets(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with fake_runtime(tmp_path / "unused") as fake:
        for part in ("encoder", "perceiver", "llm", "fact_checks"):
            monkeypatch.setattr(Runtime, part, getattr(fake, part))
    exec(*samples(ROOT / "docs/memory.md", "python"), {})
    recalled, *_, going = capsys.readouterr().out.splitlines()
    assert "Pip" in recalled and "Pip" in going
    assert main(["memory", "export", "--user", "nadia", "--data-dir", "memories"]) == 0
    assert "Pip" not in capsys.readouterr().out


def test_the_policy_rules_are_listed_in_their_order():
    section = prose(ROOT / "docs/architecture.md").partition("\n## Policy")[2].partition("\n#")[0]
    assert re.findall(r"^\| `(\w+)`", section, re.MULTILINE) == [rule.__name__ for rule in RULES]


def test_the_published_figures_are_those_of_the_result_files():
    assert list(outdated(ROOT, read_subjects())) == [], "Run `heartsay eval results`."


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "docs").mkdir()
    for page in ("README.md", "docs/results.md"):
        shutil.copy(ROOT / page, tmp_path / page)
    return tmp_path


@pytest.mark.parametrize(("page", "mark"), [("README.md", "<!-- /figures -->"), ("docs/results.md", "# Results")])
def test_a_figure_typed_into_a_page_is_reported_and_then_removed(page, mark, clone, capsys):
    right = (clone / page).read_text("utf-8")
    (clone / page).write_text(right.replace(mark, f"- 99% right\n{mark}"), "utf-8")

    assert main(["eval", "results", str(clone), "--check"]) == 2
    assert page in capsys.readouterr().err and "99% right" in (clone / page).read_text("utf-8")

    assert main(["eval", "results", str(clone), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"written": [str(clone / page)]}
    assert (clone / page).read_text("utf-8") == right


def test_another_projects_readme_is_left_alone(tmp_path, capsys):
    (tmp_path / "README.md").write_text("# Other\n")
    assert main(["eval", "results", str(tmp_path)]) == 2
    assert "clone of Heartsay" in capsys.readouterr().err
    assert [each.read_text() for each in tmp_path.iterdir()] == ["# Other\n"]


@pytest.fixture
def subject():
    """The result file that the docs give as their example."""
    return samples(ROOT / "docs/contributing.md", "toml")[0]


def test_one_cell_is_shown_in_both_pages(subject, clone):
    (clone / "speed.toml").write_text(re.sub(r'"[\d.]+ s"', '"9.9 s"', subject), "utf-8")
    pages = outdated(clone, read_subjects(clone))
    assert "<!-- figures -->\n- **9.9 s** to the reply.\n<!-- /figures -->" in pages[clone / "README.md"]
    assert "| median wait | 9.9 s |" in pages[clone / "docs/results.md"]


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("{median[1]}", "{mean[1]}", "a cell that is not there"),
        ("{median[1]}", "{median[2]}", "a cell that is not there"),
        ('"median wait", ', "", "1 cells for 2 columns"),
        ("hardware =", "#", "hardware"),
        ("order =", "order", "not valid TOML"),
    ],
)
def test_a_bad_result_file_is_named_with_the_cause(right, wrong, cause, subject, tmp_path):
    (tmp_path / "speed.toml").write_text(subject.replace(right, wrong), "utf-8")
    with pytest.raises(InputError, match=rf"speed\.toml.*{cause}"):
        read_subjects(tmp_path)
