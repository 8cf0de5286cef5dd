import os
import subprocess

import pytest

from marline.workspace.search.globs import glob_matcher
from marline.workspace.search.grep import narrow
from marline.workspace.search.walk import walk_files
from tests.support.model_server import call
from tests.support.programs import program

TREE = {
    ".gitignore": b"\xef\xbb\xbf*.log\r\n!keep.log\r\nbuild/\r\n/top.txt\r\n"
    b"docs/**/draft*\r\nout/*\r\n!out/kept/\r\n",
    "a.py": b"def needle():\n    pass\n",
    "top.txt": b"needle",
    "x.log": b"needle",
    "keep.log": b"needle",
    "build/a.py": b"needle",
    "docs/a/b/draft1": b"needle",
    "out/gone": b"needle",
    "out/kept/here": b"",
    "out/kept/not.log": b"",
    "src/.gitignore": b"*.tmp\n!x.log\n",
    "src/a.tmp": b"needle",
    "src/x.log": b"needle",
    "src/top.txt": b"first\r\nneedle\r\n",
    "src/é b.ts": "café needle".encode("cp1252"),
    "wide.txt": "needle\n".encode("utf-16"),
    "bare.txt": "a needle\n".encode("utf-16-le"),
    "binary": b"\0\1\2needle",
    ".env": b"needle=secret",
}


@pytest.fixture
def tree(workspace):
    for name, data in TREE.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(data)
    return workspace


@pytest.fixture(params=["ripgrep", "python"])
def engine(request, env, tmp_path):
    env["PATH"] = str(program("ripgrep", "bin") if request.param == "ripgrep" else tmp_path)


@pytest.mark.parametrize("folder", [".", "src", "out"])
def test_the_walk_lists_what_git_does(env, tree, folder):
    subprocess.run(["git", "init", "-q", tree], check=True)
    (tree / ".git/info/exclude").write_text("wide.txt\n")
    listed = subprocess.check_output(
        ["git", "ls-files", "-zo", "--exclude-standard"], cwd=tree / folder
    )
    found = [os.path.relpath(file, tree / folder) for file in walk_files(tree / folder)]
    assert sorted(found) == sorted(listed.decode().split("\0")[:-1])


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "*.py"}, "a.py"),
        ({"pattern": "**/*.{ts,txt}", "path": "src"}, "src/top.txt\nsrc/é b.ts"),
        ({"pattern": "./src/*.log"}, "src/x.log"),
        ({"pattern": "*", "path": "build"}, "build/a.py"),
        ({"pattern": "*.rs"}, "No file matches."),
    ],
)
def test_glob(use, tree, arguments, found):
    assert use("glob", **arguments).partition("\n[Ignored")[0] == found


def test_glob_takes_an_absolute_pattern_and_stays_inside(use, tree):
    assert use("glob", pattern=f"{tree}/src/*.ts") == "src/é b.ts"
    assert "outside the workspace" in use("glob", pattern="../*")


def test_grep_finds_text_in_every_form_and_skips_the_rest(engine, use, tree, tmp_path):
    (tmp_path / "outside").write_text("needle")
    (tree / "link").symlink_to(tmp_path / "outside")
    (tree / "alias").symlink_to(".env")
    os.mkfifo(tree / "pipe")
    assert use("grep", pattern="needle").split("\n") == [
        "a.py:1:def needle():",
        "bare.txt:1:a needle",
        "keep.log:1:needle",
        "src/top.txt:2:needle",
        "src/x.log:1:needle",
        "src/é b.ts:1:café needle",
        "wide.txt:1:needle",
    ]
    assert "nobody to ask" in use("grep", pattern="needle", path=".env")


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"pattern": "(?i)^FIRST$"}, "src/top.txt:1:first"),
        ({"pattern": "café"}, "src/é b.ts:1:café needle"),
        ({"pattern": "(?<=def )\\p{Ll}+"}, "a.py:1:def needle():"),
        ({"pattern": "^[[:space:]]+pass"}, "a.py:2:    pass"),
        ({"pattern": ":\\s+pass"}, "No matches."),
        ({"pattern": "needle", "glob": "*.py"}, "a.py:1:def needle():"),
        ({"pattern": "needle", "path": "x.log"}, "x.log:1:needle"),
        ({"pattern": "--files"}, "No matches."),
    ],
)
def test_grep_patterns(engine, use, tree, arguments, found):
    assert use("grep", **arguments).partition("\n[Ignored")[0] == found


@pytest.mark.anyio
async def test_ripgrep_rules_out_only_plain_files(env, workspace):
    env["PATH"] = str(program("ripgrep", "bin"))
    for name, data in {"hit": b"needle", "miss": b"hay", "odd": "é’s".encode("cp1252")}.items():
        (workspace / name).write_bytes(data)
    candidates = await narrow("needle", list(walk_files(workspace)))
    assert {os.path.basename(file) for file in candidates if file} == {"hit", "odd"}


def test_grep_is_bounded(engine, use, workspace):
    (workspace / "long").write_text("x" * 100_000 + "needle" + "y" * 100_000)
    assert use("grep", pattern="needle") == f"long:1:…{'x' * 80}needle{'y' * 154}…"
    (workspace / "many").write_text("hit\n" * 500)
    assert use("grep", pattern="hit").count(":hit") == 200
    assert "no regular expression" in use("grep", pattern="needle(")


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        (
            {"pattern": "two", "context": 1},
            "a-1-One\na:2:two\na-3-three\n--\na-5-five\na:6:two two",
        ),
        ({"pattern": "^t[wh]", "context": 1, "glob": "b"}, "No matches."),
        ({"pattern": "^f", "context": 1}, "a-3-three\na:4:four\na:5:five\na-6-two two"),
        ({"pattern": "one", "output": "files"}, "b"),
        ({"pattern": "one", "output": "files", "ignore_case": True}, "a\nb"),
        ({"pattern": "two|one", "output": "count"}, "a:2\nb:1"),
        ({"pattern": "three\\nf", "multiline": True}, "a:3:three\na:4:four"),
        ({"pattern": "four.*five\\n", "multiline": True}, "a:4:four\na:5:five"),
        ({"pattern": "e\\nt", "multiline": True, "output": "count"}, "a:2"),
        ({"pattern": "three\\nf"}, "No matches.\n[A match spans lines only with multiline.]"),
    ],
)
def test_grep_options(engine, use, workspace, arguments, found):
    fill(workspace, {"a": "One\r\ntwo\r\nthree\r\nfour\r\nfive\r\ntwo two\r\n", "b": "one"})
    assert use("grep", **arguments) == found


@pytest.mark.parametrize("pattern", ["add(a", "add(a, b)", "xs[0", "xs[0]"])
def test_code_is_found_as_plain_text(use, workspace, pattern):
    fill(workspace, {"a": "add(a, b) + xs[0]"})
    found, note = use("grep", pattern=pattern).split("\n")
    assert found == "a:1:add(a, b) + xs[0]"
    assert "plain text" in note


@pytest.mark.parametrize(
    "form", [{"output": "files"}, {"output": "count"}, {"context": 2}, {"multiline": True}]
)
def test_no_form_tells_of_what_is_hidden(engine, use, workspace, configure, form):
    configure('[permissions]\ndeny = ["read(private/**)"]')
    token = f"ghp_{'a1' * 18}"
    fill(workspace, {".env": "a1a1", "private/a": "a1a1", "code": f"near\n{token}\n"})
    assert use("grep", pattern="a1a1", **form) == "No matches."
    assert token not in use("grep", pattern="near\\s*\\S*", **form)


def test_every_form_sees_unsaved_text(plugin, model, workspace):
    fill(workspace, {"a": "saved\n"})
    daemon = plugin()
    daemon.editor.open("a")
    daemon.editor.type("a", "first\ntyped\n")
    forms = [{"output": "files"}, {"output": "count"}, {"context": 1}]
    model.replies(*(call("grep", pattern="typed", **form) for form in forms))
    daemon.prompt()
    assert model.last.results == ["a", "a:1", "a-1-first\na:2:typed"]


def test_grep_reads_the_encoding_of_the_settings(engine, use, workspace, configure):
    configure('encoding = "cp1251"')
    fill(workspace, {"a": "Привет, мир".encode("cp1251")})
    assert use("grep", pattern="привет", ignore_case=True) == "a:1:Привет, мир"


def test_long_matches_and_many_files_are_bounded(use, workspace):
    fill(workspace, {"long": "a\n" * 5000, **{f"f{n}": "hit" for n in range(501)}})
    _, *lines, note = use("grep", pattern="a.*a", multiline=True).split("\n")
    assert len(lines) == 1000
    assert note.startswith("[Only the first 1000 lines.")
    assert "[Only the first 500 files." in use("grep", pattern="hit", output="count")


ROUTES = [
    "a.py",
    "app/(shop)/[id]/page.tsx",
    "app/(shop)/i/page.tsx",
    "app/[...slug]/b.ts",
    "app/[[...slug]]/c.ts",
    "app/[user-id]/a.js",
    "lib/a/x.js",
    "one, two.txt",
    "pages/[id].css",
]


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize(
    ("glob", "path", "found"),
    [
        ("app/(shop)/[id]/*.tsx", ".", [1]),
        ("**/[id]/*", "app", [1]),
        ("app/\\(shop\\)/\\[id\\]/*", ".", [1]),
        ("*.tsx", "app/(shop)/[id]", [1]),
        ("app/(shop)/[id]", ".", [1]),
        ("app/[...slug]/*", ".", [3]),
        ("app/[[...slug]]/*", ".", [4]),
        ("app/[user-id]/[ab].js", ".", [5]),
        ("lib/[ab]/*.js", ".", [6]),
        ("[ab].py", ".", [0]),
        ("[id].css", ".", [8]),
        ("*.ts,*.tsx", ".", [1, 2, 3, 4]),
        ("*.py, *.{ts, css}", ".", [0, 3, 4, 8]),
        ("*.py *.css", ".", [0, 8]),
        ("*.js,!lib/**", ".", [5]),
        ("one, two.txt", ".", [7]),
        ("app/**/*.js", "app", [5]),
        ("ROOT/lib/**/*.js,ROOT/app/[user-id]/*", ".", [5, 6]),
    ],
)
def test_globs_as_models_write_them(use, model, workspace, glob, path, found):
    fill(workspace, dict.fromkeys(ROUTES, "hit"))
    glob = glob.replace("ROOT", str(workspace))
    use(
        "glob",
        [call("grep", pattern="hit", output="files", glob=glob, path=path)],
        pattern=glob,
        path=path,
    )
    assert model.last.results == ["\n".join(ROUTES[n] for n in found)] * 2


def test_a_rule_is_not_read_as_freely_as_a_search():
    assert not glob_matcher("*.ts,*.tsx", cover_folders=True)("a.ts")
    assert glob_matcher("app/[id]", cover_folders=True)("app/i/page.tsx")


def test_glob_takes_a_file_as_path(use, tree):
    assert use("glob", pattern="*.log", path="x.log") == "x.log"
    assert use("glob", pattern="*.py", path="src/top.txt").endswith("set path to src")


@pytest.fixture(params=["repository", "folder"])
def dependencies(request, env, workspace):
    if request.param == "repository":
        subprocess.run(["git", "init", "-q", workspace], check=True)
    files = {
        ".gitignore": "node_modules\n__pycache__\n",
        "src/main.py": "",
        "src/__pycache__/main.pyc": "",
        ".venv/.gitignore": "*\n",
        ".venv/lib/site-packages/dep/core.py": "bug",
        "node_modules/.store/dep/.gitignore": "dist\n",
        "node_modules/.store/dep/dist/index.js": "bug",
    }
    fill(workspace, files)
    (workspace / "node_modules/dep").symlink_to(".store/dep")


def test_an_empty_result_says_what_was_skipped(use, dependencies):
    note = (
        "[Ignored folders were skipped: .venv, node_modules, src/__pycache__. "
        "To search one, give it as path.]"
    )
    assert use("grep", pattern="bug") == f"No matches.\n{note}"
    assert use("glob", pattern="core.py") == f"No file matches.\n{note}"
    assert "skipped: src/__pycache__." in use("grep", pattern="bug", path="src")


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"path": ".venv"}, ".venv/lib/site-packages/dep/core.py"),
        ({"path": ".venv/lib"}, ".venv/lib/site-packages/dep/core.py"),
        ({"glob": ".venv/**/*.py"}, ".venv/lib/site-packages/dep/core.py"),
        ({"path": "node_modules"}, "node_modules/.store/dep/dist/index.js"),
        ({"glob": "**/node_modules/**/*.js"}, "node_modules/.store/dep/dist/index.js"),
        ({"glob": "node_modules/dep/**"}, "node_modules/dep/dist/index.js"),
    ],
)
def test_an_ignored_folder_that_is_named_is_searched(use, dependencies, arguments, found):
    assert use("grep", pattern="bug", output="files", **arguments) == found


@pytest.mark.parametrize(
    "pattern", [r"def add\|def mul", r"add(\|mul(", r"def \(add\|mul\)", r"add\(\|mul\(\w+"]
)
def test_alternatives_in_greps_basic_syntax_are_found(use, workspace, pattern):
    fill(workspace, {"a": "def add(a):\ndef sub(a):\ndef mul(a):\n"})
    *found, note = use("grep", pattern=pattern).split("\n")
    assert found == ["a:1:def add(a):", "a:3:def mul(a):"]
    assert '"or"' in note


@pytest.mark.parametrize(
    ("pattern", "found"),
    [(r"a \| b", "a:1:a | b"), (r"a \|\| b", "No matches."), (r"c \|", "No matches.")],
)
def test_an_escaped_bar_is_still_a_bar(use, workspace, pattern, found):
    fill(workspace, {"a": "a | b\na or b\n"})
    assert use("grep", pattern=pattern) == found


def test_many_matches_stand_under_their_files_path(use, workspace):
    (workspace / "a.py").write_text("needle\n" * 20 + "x\ny\nz\nneedle\n")
    (workspace / "b.py").write_text("x\nneedle\n")
    many = [f"{n}:needle" for n in range(1, 21)]
    assert use("grep", pattern="needle").splitlines() == [
        *("a.py", *many, "24:needle"),
        *("", "b.py", "2:needle"),
    ]
    assert use("grep", pattern="needle", context=1).splitlines() == [
        *("a.py", *many, "21-x", "--", "23-z", "24:needle"),
        *("", "b.py", "1-x", "2:needle"),
    ]
