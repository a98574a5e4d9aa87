"""Runs a project's test command on a copy with edits, and reads the runner's report."""

import asyncio
import hashlib
import re

from atlas.errors import UnavailableError
from atlas.kinds.suite import shortened
from atlas.project.diffs import unified_diff
from atlas.project.editing import apply_edits
from atlas.project.excerpts import show_files
from atlas.project.reports import COVERAGE, REPORT, plain, read_coverage, read_report
from atlas.project.rules import RefusedEditError
from atlas.project.traces import without_runtime
from atlas.v1 import sandbox_pb2 as pb
from atlas.v1.common_pb2 import (
    VERDICT_ACCEPTED,
    VERDICT_COMPILE_ERROR,
    VERDICT_SANDBOX_ERROR,
    Patch,
    Suite,
)
from atlas_sandbox.checkouts import CACHE, PROJECT, Checkout, Workspace
from atlas_sandbox.commands import check_relative, run_command
from atlas_sandbox.pool import Pool
from atlas_sandbox.worker.protocol import GUEST
from atlas_sandbox.workspaces import Workspaces

_REMEMBERED_RUNS = 8
_OUTPUT_CHARACTERS = 16_000
_PARSED_CHARACTERS = 16 * 2**20
_FULL_ERRORS = 50
_PLACES = {"{workspace}": f"{GUEST}/{PROJECT}", "{cache}": f"{GUEST}/{CACHE}"}
_ROOT = f"/{GUEST}/{PROJECT}/".encode()


class Suites:
    def __init__(self, workspaces: Workspaces, pool: Pool, environment: dict[str, str]) -> None:
        self._workspaces = workspaces
        self._pool = pool
        self._environment = environment
        # Each run holds a copy on disk, so none is made before a worker is free for it.
        self._turns = asyncio.Semaphore(pool.size)
        self._remembered: dict[bytes, pb.RunTestsResponse] = {}

    def apply(self, request: pb.ApplyEditsRequest) -> pb.ApplyEditsResponse:
        digest = request.suite.workspace
        root = self._workspaces.get(digest).files / PROJECT
        changes = apply_edits(root, request.suite, request.edits).changes
        kept = self._workspaces.derive(digest, changes) if request.keep else ""
        return pb.ApplyEditsResponse(changes=changes, digest=kept)

    def show(self, request: pb.ShowFilesRequest) -> pb.ShowFilesResponse:
        root = self._workspaces.get(request.workspace).files / PROJECT
        return pb.ShowFilesResponse(text=show_files(root, request.names, request.most_characters))

    async def run(self, request: pb.RunTestsRequest) -> pb.RunTestsResponse:
        suite = request.suite
        check_relative(f"{PROJECT}/{suite.folder}")
        workspace = self._workspaces.get(suite.workspace)
        async with self._turns:
            try:
                edited = await asyncio.to_thread(
                    apply_edits, workspace.files / PROJECT, suite, request.edits
                )
            except RefusedEditError as refusal:
                return pb.RunTestsResponse(verdict=VERDICT_COMPILE_ERROR, output=str(refusal))
            diff = await asyncio.to_thread(unified_diff, edited.changes)
            asked = pb.RunTestsRequest(suite=suite, attempt=request.attempt)
            key = hashlib.sha256(asked.SerializeToString(deterministic=True) + diff).digest()
            run = self._remembered.get(key) or await self._run(workspace, suite, edited.changes)
        self._remembered[key] = run
        if len(self._remembered) > _REMEMBERED_RUNS:
            del self._remembered[next(iter(self._remembered))]
        patch = Patch(
            diff=diff.decode(errors="replace"),
            notes=edited.notes,
            tests_passed=sum(test.verdict == VERDICT_ACCEPTED for test in run.tests),
            tests_run=sum(bool(test.verdict) for test in run.tests),
        )
        response = pb.RunTestsResponse(patch=patch)
        response.MergeFrom(run)
        return response

    async def _run(
        self, workspace: Workspace, suite: Suite, changes: list[pb.FileChange]
    ) -> pb.RunTestsResponse:
        checkout = workspace.idle.pop() if workspace.idle else Checkout(workspace)
        try:
            await asyncio.to_thread(checkout.prepare, changes)
        except OSError as error:
            raise UnavailableError(f"the sandbox cannot copy the project: {error}") from error
        done = await run_command(
            pb.RunCommandRequest(
                argv=suite.argv, environment=suite.environment, limits=suite.limits
            ),
            self._pool,
            self._environment,
            checkout.folder,
            folder=f"{GUEST}/{PROJECT}/{suite.folder}",
            places=_PLACES,
            loopback=suite.loopback,
        )
        if done.verdict == VERDICT_SANDBOX_ERROR:
            raise UnavailableError(f"the sandbox failed: {done.stderr.decode(errors='replace')}")
        is_usable = await asyncio.to_thread(checkout.survey)
        response = await asyncio.to_thread(_response, done, checkout)
        if not is_usable:
            await asyncio.to_thread(checkout.remove)
            return response
        if not changes and not workspace.is_built:
            workspace.is_built = True
            await asyncio.to_thread(checkout.keep_build)
        workspace.idle.append(checkout)
        return response


def _response(done: pb.RunCommandResponse, checkout: Checkout) -> pb.RunTestsResponse:
    printed = _from_root(done.stdout + b"\n" + done.stderr).decode(errors="replace")
    output = plain(shortened(printed, _PARSED_CHARACTERS)).strip()
    reports = list(checkout.written(f"{CACHE}/{REPORT}")) or [
        each for each in checkout.written(".xml") if b"<testsuite" in each[:1_000]
    ]
    tests = read_report([_from_root(each) for each in reports], output)
    for test in [test for test in tests or () if test.error][_FULL_ERRORS:]:
        test.error = test.error[-300:]
    return pb.RunTestsResponse(
        verdict=done.verdict,
        exit_code=done.exit_code,
        output=shortened(without_runtime(output), _OUTPUT_CHARACTERS),
        tests=tests,
        reported=tests is not None,
        cpu_seconds=done.cpu_seconds,
        covered=read_coverage(b"".join(checkout.written(f"{CACHE}/{COVERAGE}"))),
    )


def _from_root(text: bytes) -> bytes:
    """Paths as the project has them, and so the same whichever worker ran it."""
    at = text.find(_ROOT)
    scratch = re.search(rb"/[^\s\"'(:=]*\Z", text[max(at - 300, 0) : max(at, 0)])
    return text.replace(scratch[0] + _ROOT, b"") if scratch else text
