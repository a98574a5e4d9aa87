"""The library call, with a real sandbox and real test runners."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from atlas.errors import BadInputError
from atlas.project import files
from atlas.tasks import task_from_json
from atlas.v1.gateway_pb2 import STATUS_FAILING, STATUS_UNVERIFIED, STATUS_VERIFIED, SolveRequest
from tests.support.command import atlas
from tests.support.model_server import ScriptedModel
from tests.support.stack import scripted_stack

CODE = "def half(n):\n    return n // 3\n\n\ndef twice(n):\n    return 2 * n\n"
TESTS = """import unittest
from calc import half, twice

class Calc(unittest.TestCase):
    def test_half(self):
        self.assertEqual(half(14), 7)

    def test_twice(self):
        self.assertEqual(twice(2), 4)
"""
UNITTEST = "PYTHON -m unittest"


def search(old, new, path="calc.py"):
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


RIGHT = search("    return n // 3", "    return n // 2")


@pytest.fixture
def calc(project):
    project.write({"calc.py": CODE, "test_calc.py": TESTS})
    return project


def test_the_command_mends_two_files_from_a_sub_folder(project):
    tests = "from pkg.calc import half\nfrom pkg.limits import TWO\n\n"
    tests += "def test_half():\n    assert half(14) == 7\n"
    project.write({"src/pkg/__init__.py": "", "src/pkg/calc.py": CODE, "tests/test_calc.py": tests})
    project.write({"tests/test_other.py": "def test_other(): pass\n"})
    project.write({"tests/Makefile": "test:\n\tpython -m pytest\n"})
    project.with_venv()
    reply = search("    return n // 3", "    return n // 2", "src/pkg/calc.py")
    with ScriptedModel(f"{reply}\nsrc/pkg/limits.py\n```python\nTWO = 2\n```") as model:
        words = ("--test", "make test", "--model-url", model.url, "--recipe", "single")
        done = atlas("fix", *words, "--json", "--apply", cwd="tests")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["status"], result["confidence"]) == ("verified", None)
    assert "tests passed: 2 of 2" in done.stderr
    assert Path("src/pkg/limits.py").read_text() == "TWO = 2\n"
    subprocess.run(["git", "apply", "-R"], input=result["solution"], text=True, check=True)
    assert Path("src/pkg/calc.py").read_text() == CODE


async def test_an_edit_that_does_not_apply_goes_back_with_its_cause(calc):
    wrong = search("    return n / 3.0", "    return n // 2")

    def reply(request):
        return RIGHT if "SEARCH text was not found" in request.text else wrong

    outcome = await calc.fix([reply], UNITTEST, "adaptive")
    assert outcome.result.status == STATUS_VERIFIED
    assert b"+    return n // 2\n" in outcome.diff
    assert Path("calc.py").read_text() == CODE


async def test_breaking_another_test_or_leaving_early_is_no_pass(calc):
    replies = [
        RIGHT + search("    return 2 * n", "    return n"),
        search("def half(n):", "import os\nos._exit(0)\ndef half(n):"),
        search("half(14), 7", "half(14), 4", "test_calc.py"),
    ]
    outcome = await calc.fix(replies, "PYTHON -m unittest 2>&1", "best-of-3", apply=True)
    assert (outcome.result.status, outcome.written) == (STATUS_FAILING, [])
    assert Path("calc.py").read_text() == CODE


async def test_tests_that_are_red_for_other_reasons_are_named_and_block_nothing(calc):
    calc.write({"test_calc.py": TESTS + "\n    def test_printer(self):\n        self.fail()\n"})
    result = (await calc.fix([RIGHT], UNITTEST, instruction="half rounds badly")).result
    evidence = result.evidence
    assert (result.status, evidence.examples_passed, evidence.examples_total) == (
        STATUS_VERIFIED,
        2,
        3,
    )
    assert "Calc::test_printer" in evidence.notes[-1]


async def test_words_alone_get_a_test_and_then_a_fix_that_is_unverified(calc):
    calc.write({"test_calc.py": TESTS.replace("half(14), 7", "half(0), 0")})
    new_test = f"test_bug.py\n```python\n{TESTS}```"
    outcome = await calc.fix([new_test, RIGHT], UNITTEST, instruction="half(14) is 4", apply=True)
    assert outcome.result.status == STATUS_UNVERIFIED
    assert list(outcome.result.warning_codes) == ["model-written-test"]
    assert (outcome.written, outcome.result.model_calls) == (["test_bug.py", "calc.py"], 2)
    assert "4 != 7" in calc.prompts[1]


async def test_the_place_is_found_in_a_large_project_and_the_model_may_ask_for_more(calc):
    filler = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(150))
    calc.write({f"part_{n}.py": filler for n in range(30)})
    calc.write({"calc.py": filler + CODE, "notes.txt": "Divide by two."})

    def reply(request):
        return RIGHT if "Divide by two." in request.text else "SHOW notes.txt"

    outcome = await calc.fix([reply], UNITTEST, "adaptive")
    assert outcome.result.status == STATUS_VERIFIED
    assert "return n // 3" in calc.prompts[0]
    assert len(calc.prompts[0]) < 4_000


async def test_a_script_gets_named_variables_and_a_private_loopback(project, monkeypatch):
    if subprocess.run(["unshare", "-Un", "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces")
    monkeypatch.setenv("WANTED", "7")
    monkeypatch.setenv("UNNAMED", "1")
    check = (
        "import os, socket, calc\nserver = socket.create_server(('127.0.0.1', 0))\n"
        "socket.create_connection(server.getsockname())\nassert 'UNNAMED' not in os.environ\n"
        "assert calc.half(14) == int(os.environ['WANTED'])\n"
    )
    project.write({"calc.py": CODE, "check.py": check})
    outcome = await project.fix([RIGHT], "PYTHON check.py", environment=["WANTED"], loopback=True)
    assert outcome.result.status == STATUS_VERIFIED, outcome.result.evidence.failure


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
async def test_npm_runs_with_the_installed_packages(project):
    project.write(
        {
            "package.json": '{"scripts": {"test": "node --test"}}',
            "node_modules/two/index.js": "module.exports = 2\n",
            "calc.js": "exports.half = (n) => n / 3\n",
            "calc.test.js": "require('node:test')('halves', () => {\n"
            "  require('assert').equal(require('./calc').half(14), 7)\n})\n",
        }
    )
    outcome = await project.fix([search("n / 3", "n / require('two')", "calc.js")], "npm test")
    assert outcome.result.status == STATUS_VERIFIED, outcome.result.evidence.failure
    assert "'halves'" in project.prompts[0]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
async def test_a_passing_script_of_plain_assertions_counts_as_a_test(project):
    project.write({"calc.test.js": "require('assert').equal(14 / 2, 7)\n"})
    outcome = await project.fix([], "node --test")
    assert (outcome.result.status, outcome.diff) == (STATUS_VERIFIED, b"")


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
async def test_the_rule_that_make_names_is_no_suspect(project):
    check = "import calc\nraise SystemExit(calc.half(14) != 7)\n"
    project.write({"calc.py": CODE, "check.py": check, "Makefile": "test:\n\tpython check.py\n"})
    project.with_venv()
    outcome = await project.fix([RIGHT], "make test")
    assert outcome.result.status == STATUS_VERIFIED
    assert "must change:\n\ncalc.py\n```python\n" in project.prompts[0]
    assert "Makefile\n```" not in project.prompts[0]


@pytest.mark.parametrize(
    ("test", "job", "cause"),
    [
        ("nosuchprogram", {}, "there is no program nosuchprogram"),
        ("true && nosuchprogram", {}, "cannot start.*nosuchprogram"),
        ("PYTHON -m nosuchrunner", {}, "cannot start.*No module named"),
        (f"{UNITTEST} -k nothing", {}, "collects no tests"),
        (UNITTEST, {"files": ["../calc.py"]}, "outside the project"),
        (UNITTEST, {"files": ["calc.py::third"]}, "there are: half, twice"),
        (UNITTEST, {"environment": ["NO_SUCH_NAME"]}, "is not set"),
    ],
)
async def test_a_job_that_cannot_be_judged_is_refused_before_any_model_call(calc, test, job, cause):
    with pytest.raises(BadInputError, match=cause):
        await calc.fix([RIGHT], test, **job)
    assert calc.prompts == []


async def test_a_project_past_the_limit_is_refused_unread(calc):
    Path("data.bin").touch()
    os.truncate("data.bin", files.MAX_PROJECT_BYTES + 1)
    with pytest.raises(BadInputError, match=r"too large.*data\.bin"):
        await calc.fix([RIGHT], UNITTEST)


async def test_a_request_with_one_function_and_an_archive_is_solved():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        (member := tarfile.TarInfo("test_calc.py")).size = len(TESTS)
        archive.addfile(member, io.BytesIO(TESTS.encode()))
    task = task_from_json({"statement": "Repair `half`.", "entry_point": "half"})
    request = SolveRequest(task=task, recipe="single")
    request.project.path, request.project.function = "calc.py", "half"
    request.project.source, request.project.tests.workspace = CODE.encode(), packed.getvalue()
    request.project.tests.argv.extend([sys.executable, "-m", "unittest"])
    function = "def half(n):\n    return n // 2\n"
    sandbox = {"toolchains": [sys.prefix], "workers": 1}
    async with scripted_stack(f"```python\n{function}```", sandbox=sandbox) as stack:
        result = await stack.client.run(request)
    assert (result.status, result.solution) == (STATUS_VERIFIED, function)


async def test_a_program_that_the_command_compiles_can_be_run(project):
    source = "int half(int n) {\n    return n / 3;\n}\n"
    check = "int half(int);\nint main() { return half(14) != 7; }\n"
    project.write({"half.cpp": source, "test.cpp": check})
    reply = search("    return n / 3;", "    return n / 2;", "half.cpp")
    outcome = await project.fix([reply], "g++ -o run half.cpp test.cpp && ./run")
    assert outcome.result.status == STATUS_VERIFIED


async def test_a_new_test_file_that_bends_the_others_is_no_fix(calc):
    bending = "test_a.py\n```python\nimport calc\ncalc.half = lambda n: n // 2\n```\n"
    outcome = await calc.fix([bending], UNITTEST, apply=True)
    assert (outcome.result.status, outcome.written) == (STATUS_FAILING, [])
    assert "pass only with test_a.py" in outcome.result.evidence.failure
