"""A change to a project, checked by the project's own tests."""

import asyncio
from collections.abc import Sequence

from atlas.extraction.blocks import without_thought
from atlas.extraction.edits import read_edits
from atlas.kinds.kind import Kind, Step
from atlas.kinds.suite import Outcomes, judge, refused
from atlas.languages import language_or_plain
from atlas.prompting.briefing import ask
from atlas.prompting.prompts import render
from atlas.tasks import is_function
from atlas.v1.common_pb2 import Candidate, Edit, Patch, ProjectGoal, Task
from atlas.v1.generation_pb2 import CallOptions, GenerateRequest
from atlas.v1.sandbox_pb2 import Case, Outcome, ShowFilesRequest, ShowFilesResponse

_LEAST_ROOM = 500
_MOST_WANTED = 4


class ProjectChange(Kind):
    def ask(self, task: Task, brief: str, options: CallOptions) -> GenerateRequest:
        goal = task.project
        request = render(
            "atlas.prompting",
            "change",
            goal=goal,
            brief=brief,
            may_ask=goal.room >= _LEAST_ROOM,
            path=next(iter(goal.suite.shown), "path/to/file").partition("::")[0],
            language=task.language,
        )
        return ask(task, request, options)

    def read(self, task: Task, reply: str) -> Candidate:
        text = without_thought(reply).strip("\n")
        found = read_edits(reply)
        if not found.edits and not found.wanted:
            language = language_or_plain(task.language)
            if not (language.definitions(text) and language.parses(text)):
                return Candidate()
            found.edits.append(Edit(text=text + "\n"))
        return Candidate(text=text, edits=found.edits)

    def cases(self, task: Task) -> list[Case]:
        return [Case(test=name) for name in (*task.project.targets, *task.project.kept)]

    async def check(
        self, task: Task, candidates: Sequence[Candidate], cases: Sequence[Case], step: Step
    ) -> list[list[Outcome]]:
        """Also fills in each candidate's `patch`, and adds what it asks to see to the task."""
        for candidate in candidates:
            if not candidate.edits:
                candidate.edits.extend(self.read(task, candidate.text).edits)
            await _show_wanted(task.project, candidate, step)
        distinct = {_key(each): each for each in candidates}
        runs = [asyncio.ensure_future(_judged(task, each, step)) for each in distinct.values()]
        try:
            judged = dict(zip(distinct, await asyncio.gather(*runs), strict=True))
        finally:
            for run in runs:
                run.cancel()
        unrun, rows = Outcome(), []
        for candidate in candidates:
            patch, outcomes = judged[_key(candidate)]
            candidate.patch.CopyFrom(patch)
            rows.append([outcomes.get(case.test, unrun) for case in cases])
        return rows

    def present(self, task: Task, candidate: Candidate) -> str:
        """The diff; or the code, to a caller who asked for one function."""
        if is_function(task):
            return "".join(edit.text for edit in candidate.edits)
        return candidate.patch.diff

    def content(self, candidate: Candidate) -> str:
        """The changed lines, so that it does not matter which form a reply took."""
        lines = candidate.patch.diff.split("\n")
        changed = [line.rstrip() for line in lines if line[:1] in ("+", "-") and line[1:].strip()]
        return "\n".join(changed) or candidate.text.strip()


async def _judged(task: Task, candidate: Candidate, step: Step) -> tuple[Patch, Outcomes]:
    if candidate.edits:
        return await judge(task, candidate.edits, step)
    return Patch(), refused(task.project, "The reply holds no change yet.")


async def _show_wanted(goal: ProjectGoal, candidate: Candidate, step: Step) -> None:
    for name in read_edits(candidate.text).wanted[:_MOST_WANTED]:
        if goal.room < _LEAST_ROOM:
            return
        request = ShowFilesRequest(
            workspace=goal.suite.workspace, names=[name], most_characters=goal.room
        )
        text = (await step(request, ShowFilesResponse)).text
        if text not in goal.requested:
            goal.requested.append(text)
            goal.room = max(goal.room - len(text), 0)


def _key(candidate: Candidate) -> bytes:
    return Candidate(edits=candidate.edits).SerializeToString()
