"""What the tests do before any change, and so what a change must achieve."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from atlas.errors import BadInputError
from atlas.kinds.suite import WHOLE, listed, shortened
from atlas.project.reports import COVERAGE
from atlas.rpc.peers import Peers
from atlas.v1.common_pb2 import (
    VERDICT_ACCEPTED,
    VERDICT_RUNTIME_ERROR,
    VERDICT_WRONG_ANSWER,
    Edit,
    ProjectGoal,
    Suite,
)
from atlas.v1.sandbox_pb2 import RunTestsRequest, RunTestsResponse, TestOutcome

_WORTH_NARROWING_SECONDS = 2.0
_MOST_NARROWED = 50
_CANARY = "atlas-canary"
_CANNOT_START = re.compile(
    # The shell, make and Python
    r": \d++: \S++ not found$|: command not found$|^cannot run |sh: \d++: cannot open "
    r"|bad interpreter|No targets specified"
    r"|No rule to make target .[\w-]++.\. |^make: \S++: No such file|^error: Failed to spawn"
    r"|^\S*[^r\s]: (?:No module named|can't open file)|^INTERNALERROR>"
    r"|^ERROR: (?:usage|file or directory not found|not found)"
    # npm, Cargo, Go and Maven
    r"|Missing script:|npm (?:ERR!|error) code E|^Could not find '|could not find `Cargo\.toml`"
    r"|no matching package named|^error: (?:rustup|toolchain|failed to (?:download|get|load))"
    r"|GOPROXY=off|go\.mod file not found|not contain main module|in offline mode|no POM in this",
    re.MULTILINE,
)
_NO_TESTS = re.compile(r"No tests? (?:files )?found|no test specified|No tests to run")


@dataclass
class Baseline:
    suite: Suite
    run: RunTestsResponse
    failing: list[TestOutcome] = field(default_factory=list)
    """Those that failed every time."""
    flaky: list[str] = field(default_factory=list)

    def goal(self, targets: list[TestOutcome]) -> ProjectGoal:
        """What passed must go on passing, `targets` must pass, and the rest may fail."""
        names, flaky = [test.name for test in targets], set(self.flaky)
        chosen = set(names)
        kept = [x.name for x in self.run.tests if x.verdict == VERDICT_ACCEPTED]
        kept = [name for name in kept if name not in flaky]
        goal = ProjectGoal(
            suite=self.suite,
            targets=names,
            kept=kept,
            excused=[*self.flaky, *(x.name for x in self.failing if x.name not in chosen)],
            unlisted=[test.name for test in targets if test.unlisted],
            least_passed=len(kept) + len(chosen - {WHOLE}),
        )
        if self.run.cpu_seconds >= _WORTH_NARROWING_SECONDS and len(kept) > 3 * len(names):
            goal.narrowing.update(narrowing(self.suite, targets))
        return goal

    def notes(self, goal: ProjectGoal) -> list[str]:
        """Names the tests that block nothing."""
        red = goal.excused[len(self.flaky) :]
        groups = (("flaky", self.flaky), ("already failing, for other reasons", red))
        return [f"{title}: {listed(names)}" for title, names in groups if names]


async def take_baseline(peers: Peers, suite: Suite) -> Baseline:
    """Runs the tests on the project as it is, and refuses tests that could not judge a change."""
    run = await peers.sandbox.RunTests(RunTestsRequest(suite=suite))
    failing = [test for test in run.tests if test.verdict == VERDICT_WRONG_ANSWER]
    ran = [test for test in run.tests if test.verdict and not test.unlisted]
    said = run.exit_code in (126, 127) or _CANNOT_START.search(run.output)
    if said and run.verdict != VERDICT_ACCEPTED and not ran:
        raise BadInputError(f"the tests cannot start: {shortened(run.output, 1_500)}")
    ended_early = run.verdict != VERDICT_ACCEPTED and run.exit_code != 5
    found_none = (run.reported and not ended_early) or _NO_TESTS.search(run.output)
    # Node names a script of plain assertions as one test.
    if found_none and not any(test.verdict for test in run.tests):
        raise BadInputError("the test command collects no tests, or skips them all")
    at_limit = run.verdict not in (VERDICT_ACCEPTED, VERDICT_RUNTIME_ERROR)
    if at_limit or (run.verdict != VERDICT_ACCEPTED and not failing):
        whole = TestOutcome(name=WHOLE, error=run.output or "it fails", unlisted=True)
        return Baseline(suite, run, [*failing, whole])
    baseline = Baseline(suite, run, failing)
    if failing and len(run.tests) > 1:
        narrowed = baseline.goal(failing).narrowing
        baseline.flaky = await _wavering(peers, baseline, narrowed)
        if narrowed and baseline.flaky:
            # A test that passes alone may still fail every time after the others.
            baseline.flaky = await _wavering(peers, baseline, {})
        flaky = set(baseline.flaky)
        baseline.failing = [test for test in failing if test.name not in flaky]
    return baseline


async def _wavering(peers: Peers, baseline: Baseline, variables: Mapping[str, str]) -> list[str]:
    """The tests whose outcome differs in a second run."""
    request = RunTestsRequest(suite=baseline.suite, attempt=1)
    request.suite.environment.update(variables)
    again = {x.name: x.verdict for x in (await peers.sandbox.RunTests(request)).tests}
    ran = [test for test in baseline.run.tests if test.verdict]
    return [test.name for test in ran if again.get(test.name) not in (None, 0, test.verdict)]


def narrowing(suite: Suite, tests: list[TestOutcome]) -> dict[str, str]:
    """The variables that make pytest or Go run little else, even from within a script."""
    names = sorted({function_of(test.name) for test in tests})
    if len(names) > _MOST_NARROWED or any(x.unlisted or "::" not in x.name for x in tests):
        return {}
    return _selecting(suite, names)


async def coverage(peers: Peers, suite: Suite, tests: list[TestOutcome]) -> list[str]:
    """PATH:LINE for code that `tests` run, the most suspect first, if the runner can say."""
    added = narrowing(suite, tests)
    if "PYTEST_ADDOPTS" in added:
        # Their neighbours run too, to show which code only the failing tests reach.
        words = {word for test in tests for word in test.name.partition("::")[0].split(".")}
        added = _selecting(suite, sorted(x for x in words if "test_" in x or "_test" in x)) or added
        added["PYTEST_ADDOPTS"] += " -p atlas_coverage"
        added |= {"ATLAS_ROOT": "{workspace}", "ATLAS_COVERAGE": f"{{cache}}/{COVERAGE}"}
    if "GOFLAGS" in added:
        added["GOFLAGS"] += f" -coverprofile={{cache}}/{COVERAGE}"
    if not added:
        return []
    request = RunTestsRequest(suite=suite)
    request.suite.environment.update(added)
    return list((await peers.sandbox.RunTests(request)).covered)


async def check_tests_use(peers: Peers, suite: Suite, path: str) -> None:
    """Refuses tests that do not notice when a Python file cannot be imported."""
    edit = Edit(path=path, search="", text=f"\nraise ImportError({_CANARY!r})\n")
    request = RunTestsRequest(suite=suite, edits=[edit])
    request.suite.named.append(path)
    run = await peers.sandbox.RunTests(request)
    if run.reported and not any(_CANARY in x for x in (run.output, *(t.error for t in run.tests))):
        raise BadInputError(
            f"the tests never import the copy of {path}: they do not use it, "
            "or use an installed version"
        )


def function_of(test: str) -> str:
    """The name of the function that holds a test, without its owner or its parameters."""
    return re.split(r"[\[/( ]", test.partition("[")[0].rpartition("::")[2], maxsplit=1)[0]


def _selecting(suite: Suite, names: list[str]) -> dict[str, str]:
    if not names or not all(name.isidentifier() for name in names):
        return {}
    options = {"PYTEST_ADDOPTS": f"-k '{' or '.join(names)}'", "GOFLAGS": f"-run={'|'.join(names)}"}
    given = suite.environment
    return {name: f"{given[name]} {option}" for name, option in options.items() if name in given}
