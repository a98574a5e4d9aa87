"""`atlas fix` on HumanEvalPack, each problem a small project with its examples as the tests.

    python -m benchmarks.fix_small DATA replay.jsonl --each 20
    python -m benchmarks.fix_small DATA live.jsonl --each 9 --model-url URL [--aider PROGRAM]

Without a server, the true fix is replayed. With one, a project counts as mended if the hidden test
passes afterwards. A bug that the examples do not show is passed over. Run it again to resume.
Go's build cache must be warm (`go build std`), or compiling takes up the tests' time.
"""

import argparse
import asyncio
import gzip
import json
import os
import random
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from atlas.app.fixing import fix
from atlas.errors import BadInputError
from atlas.project.job import FixJob
from atlas.settings import load_settings
from atlas.v1.gateway_pb2 import STATUS_VERIFIED, SolveRequest
from benchmarks.fix_layouts import LAYOUTS, Layout, Row, visible_test
from benchmarks.fix_support import Rows, passes, passes_unconfined, replay, write

_TEST_SECONDS = 10
# With less room for history, aider would spend the model's time on summaries.
_AIDER_FLAGS = """
    --model openai/local --auto-test --yes-always --no-git --no-analytics --no-check-update
    --no-show-release-notes --no-show-model-warnings --no-detect-urls --no-suggest-shell-commands
    --no-auto-lint --no-pretty --no-fancy-input --max-chat-history-tokens 8192
""".split()  # noqa: SIM905
# By default aider decodes greedily and without end, and a small model then repeats itself for good.
_AIDER_MODEL = {
    "name": "openai/local",
    "use_temperature": False,
    "extra_params": {"max_tokens": 1024},
}


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with python.jsonl.gz and the rest")
    parser.add_argument("results", type=Path)
    parser.add_argument("--each", type=int, default=20, help="projects for each language")
    parser.add_argument("--projects", type=int, help="the most that the model is tried on, in all")
    parser.add_argument("--languages", nargs="+", default=list(LAYOUTS), choices=list(LAYOUTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model-url")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--aider", help="aider's program; it runs the model's code unconfined")
    parser.add_argument("--aider-projects", type=int, default=15, help="it gets the last so many")
    parser.add_argument("--most-seconds", type=int, default=900, help="for one attempt")
    parser.add_argument("--jobs", type=int, default=1, help="projects at once")
    options = parser.parse_args()
    rows = Rows(options.results)
    drawn = {name: await _draw(rows, name, options) for name in options.languages}
    if options.model_url:
        turns = [each for turn in zip(*drawn.values(), strict=False) for each in turn]
        turns = turns[: options.projects]
        # Ours goes first, so that the server's cache cannot favour it.
        await _attempt(rows, turns, ["adaptive", "single"], options)
        if options.aider:
            await _attempt(rows, turns[-options.aider_projects :], ["aider"], options)
    _report(rows)


def _problems(data: Path, language: str, seed: int) -> list[Row]:
    with gzip.open(data / f"{language}.jsonl.gz") as file:
        problems = [row for row in map(json.loads, file) if row["example_test"].strip()]
    return random.Random(f"{seed} {language}").sample(problems, len(problems))


async def _draw(rows: Rows, language: str, options: Any) -> list[Row]:
    """The first problems that are not passed over."""
    drawn: list[Row] = []
    for row in _problems(options.data, language, options.seed):
        if len(drawn) == options.each:
            break
        row["language"] = language
        if not (await _measure(rows, row, "replay", options)).get("passed_over"):
            drawn.append(row)
    return drawn


async def _attempt(rows: Rows, problems: list[Row], arms: list[str], options: Any) -> None:
    waiting = iter(problems)

    async def work() -> None:
        for row in waiting:
            for arm in arms:
                await _measure(rows, row, arm, options)

    await asyncio.gather(*(work() for _ in range(options.jobs)))


async def _measure(rows: Rows, row: Row, arm: str, options: Any) -> dict[str, Any]:
    name, language = row["task_id"], row["language"]
    layout, key = LAYOUTS[language], f"{name} {arm}"
    if key not in rows.done:
        with tempfile.TemporaryDirectory() as folder:
            job = FixJob(layout.command, folder=Path(folder), time_limit=_TEST_SECONDS)
            write(job.folder, layout.files(row, row["buggy_solution"], visible_test(row)))
            if arm == "replay":
                fields = await _replayed(job, row, layout)
            else:
                fields = await _live(job, row, layout, arm, options)
        rows.add(key, problem=name, language=language, arm=arm, **fields)
    return rows.done[key]


async def _replayed(job: FixJob, row: Row, layout: Layout) -> dict[str, Any]:
    mended = layout.files(row, row["canonical_solution"], visible_test(row))
    try:
        outcome, prompt = await replay(job, f"{layout.source}\n```\n{mended[layout.source]}\n```")
    except BadInputError as error:
        return {"mended": False, "failure": str(error)[:500]}
    if not prompt:
        return {"passed_over": "the examples do not show the bug"}
    if outcome.result.status == STATUS_VERIFIED:
        flagged = "special-cased-tests" in outcome.result.warning_codes
        return {"mended": True, "flagged": flagged, "prompt_characters": len(prompt)}
    write(job.folder, mended)
    if not passes_unconfined(job):
        return {"passed_over": "the true fix fails the examples outside ATLAS too"}
    return {"mended": False, "failure": outcome.result.evidence.failure[:500]}


async def _live(job: FixJob, row: Row, layout: Layout, arm: str, options: Any) -> dict[str, Any]:
    started, fields = time.monotonic(), {}
    if arm == "aider":
        transcript = options.results.with_suffix(".aider") / row["task_id"].replace("/", "-")
        transcript.parent.mkdir(exist_ok=True)
        await asyncio.to_thread(_aider, job, layout, transcript, options)
    else:
        changes = {"max_seconds": str(options.most_seconds)}
        changes |= dict(each.split("=", 1) for each in options.set)
        request = SolveRequest(recipe=arm, settings=changes, seed=options.seed)
        # `single` is the default's first attempt, so it is replayed, and its time means nothing.
        recordings = options.results.with_suffix(".recordings")
        model = {"url": options.model_url, "recordings": recordings}
        settings = load_settings(model=model, lens={"learn": False})
        result = (await fix(replace(job, apply=True), settings, request)).result
        fields = {"verified": result.status == STATUS_VERIFIED, "calls": result.model_calls}
        fields |= {"read": result.prompt_tokens, "written": result.completion_tokens}
    seconds = round(time.monotonic() - started, 1) if arm != "single" else 0
    source = (job.folder / layout.source).read_text()
    if layout.source.endswith(".rs"):
        source = source.partition("#[cfg(test)]")[0] + row["test"]
    write(job.folder, layout.files(row, "", row["test"]) | {layout.source: source})
    return {"mended": await passes(job), "seconds": seconds, **fields}


def _aider(job: FixJob, layout: Layout, transcript: Path, options: Any) -> None:
    """It is told the file, runs the tests first, and has a home of its own."""
    with (
        tempfile.TemporaryDirectory() as home,
        transcript.open("w") as kept,
        suppress(subprocess.TimeoutExpired),
    ):
        # Without these facts it would look the model up on the network.
        facts = {"max_input_tokens": 8192, "litellm_provider": "openai", "mode": "chat"}
        write(Path(home), {".aider.model.metadata.json": json.dumps({"openai/local": facts})})
        write(Path(home), {".aider.model.settings.yml": json.dumps([_AIDER_MODEL])})
        # Rust's backtraces are off in the sandbox too.
        test = f"HOME={Path.home()} RUST_BACKTRACE=0 timeout {3 * _TEST_SECONDS} "
        test += f"sh -c {shlex.quote(job.test)}"
        said = subprocess.run(test, shell=True, cwd=job.folder, capture_output=True, text=True)
        output = (said.stdout + said.stderr)[-2_000:]
        message = f"Find the fault in the code and mend it, so that the tests pass.\n\n{output}"
        environment = os.environ | {
            "HOME": home,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "OPENAI_API_BASE": options.model_url.rstrip("/").removesuffix("/v1") + "/v1",
            "OPENAI_API_KEY": "none",
            "AIDER_TIMEOUT": str(options.most_seconds),
        }
        subprocess.run(
            [options.aider, *_AIDER_FLAGS, "--test-cmd", test, "-m", message, layout.source],
            cwd=job.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=kept,
            stderr=kept,
            check=True,
            timeout=options.most_seconds,
        )


def _report(rows: Rows) -> None:
    def line(title: str, group: list[dict[str, Any]]) -> None:
        mended, seconds = (sum(x.get(name, 0) for x in group) for name in ("mended", "seconds"))
        pace = (
            f", {seconds / len(group):.0f} s a try, {seconds / max(mended, 1):.0f} s a mend"
            if seconds
            else ""
        )
        if group:
            print(f"{title:32} {mended} of {len(group)}{pace}")

    counted = [row for row in rows.done.values() if not row.get("passed_over")]
    for language in LAYOUTS:
        line(
            f"{language}, replayed",
            [x for x in counted if (x["language"], x["arm"]) == (language, "replay")],
        )
    for last in ("adaptive", "aider"):
        reached = {row["problem"] for row in counted if row["arm"] == last}
        for arm in dict.fromkeys(("single", "adaptive", last)):
            line(
                f"{arm}, where {last} ran",
                [x for x in counted if x["arm"] == arm and x["problem"] in reached],
            )
    print(f"passed over: {len(rows.done) - len(counted)}")


if __name__ == "__main__":
    asyncio.run(main())
