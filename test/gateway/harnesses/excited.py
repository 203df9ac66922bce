"""An Inspect task: does each answer hold its target, an exclamation mark?"""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


@task
def excited() -> Task:
    questions = json_dataset(str(Path(__file__).with_name("questions.jsonl")), FieldSpec(input="question"))
    return Task(dataset=questions, solver=generate(), scorer=includes())
