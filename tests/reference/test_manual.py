"""The check of the manual's code, on small pages of its own."""

import pytest

import dalang
from dalang.reference.build import main

EMPTY = "\n```text\n```\n"


def da(code):
    return f"```da\n{code}\n```\n"


class Manual:
    def __init__(self, root):
        self.root = root
        (root / "examples/data").mkdir(parents=True)
        (root / "examples/data/small.csv").write_text("a,b\n1,2\n")
        (root / "docs").mkdir()
        self.page = root / "docs/first-steps.md"

    def run(self, *arguments):
        return main({}, lambda: dalang.Engine().interpreter, self.root, arguments)


@pytest.fixture
def manual(tmp_path):
    return Manual(tmp_path)


def test_blocks_share_variables_and_only_shown_output_is_filled_in(manual):
    first = da('t = read_csv("small.csv")\nprint("not shown")') + "\nProse.\n\n```text\nmine\n```\n"
    second = da('print(t.b)\nshow(plot([1, 2], title = "Up"))')
    manual.page.write_text(f"{first}\n{second}{EMPTY}\nThe end.\n")
    assert manual.run() == 0
    shown, figure = manual.page.read_text().split("![Up")
    assert shown == f"{first}\n{second}\n```text\n[2]\n```\n\n"
    assert figure.endswith("](figures/first-steps-1.png)\n\nThe end.\n")
    assert (manual.root / "docs/figures/first-steps-1.png").is_file()
    assert manual.run("--check") == 0


def test_a_figure_that_is_no_longer_drawn_is_removed(manual):
    manual.page.write_text(da("show(plot([1, 2]))") + EMPTY)
    manual.run()
    manual.page.write_text(manual.page.read_text().replace("show(plot([1, 2]))", "print(1)"))
    assert manual.run("docs/first-steps.md") == 0
    assert manual.page.read_text() == da("print(1)") + "\n```text\n1\n```\n"
    assert not any((manual.root / "docs/figures").iterdir())


@pytest.mark.parametrize(("shown", "status"), [("loss 0.334", 0), ("loss 0.35", 1), ("0.333", 1)])
def test_the_readmes_output_is_compared_as_the_references_is(manual, shown, status):
    manual.run()
    text = da('print("loss {1 / 3:.3f}")') + f"\n```text\n{shown}\n```\n"
    (manual.root / "README.md").write_text(text)
    assert manual.run("--check") == status
    assert (manual.root / "README.md").read_text() == text


def test_a_block_may_show_its_error(manual):
    manual.page.write_text(da("prnt(1)") + "\n```text\nerror:\n```\n")
    assert (manual.run(), manual.run("--check")) == (0, 0)
    assert "error: unknown name `prnt`\n --> script.da:1:1" in manual.page.read_text()


def test_blocks_that_are_not_run_see_all_earlier_variables(manual):
    blocks = [da("x = 1"), da('y = x + read_text("absent")'), da("error(y)")]
    manual.page.write_text("\n<!-- not run -->\n".join(blocks))
    assert manual.run() == 0


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (da("print([1][5])"), "line 3: index 5 is out of range"),
        ("```\nprint(1)\n```\n", "line 3: it names no language"),
        ("- A list:\n\n    ```da\n    prnt(1)\n    ```\n", "line 5: unknown name `prnt`"),
        (da("print(1)") + "\n```text\nerror: no\n```\n", "line 3: it no longer fails"),
        ("<!-- not run -->\n" + da("round(1, digts = 2)"), "line 4: `round` has no argument"),
        (da("print(from_the_readme)"), "line 3: unknown name"),
    ],
)
def test_a_fault_names_its_block_and_leaves_the_page(manual, capsys, text, fault):
    (manual.root / "README.md").write_text(da("from_the_readme = 1"))
    manual.page.write_text(f"# Title\n\n{text}")
    assert manual.run() == 1
    assert f"docs/first-steps.md: the block at {fault}" in capsys.readouterr().err
    assert manual.page.read_text() == f"# Title\n\n{text}"
