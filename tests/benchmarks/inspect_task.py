"""One-turn mock cases for Inspect AI. It runs in Inspect's own environment."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.solver import generate


def reply(*_):
    output = ModelOutput.from_content("mockllm", "Plenty.")
    # Without this, the mock downloads a tokenizer to count with.
    output.usage = ModelUsage(input_tokens=6, output_tokens=2, total_tokens=8)
    return output


@task
def mock_cases(cases):
    samples = [Sample("How much rice is left?") for _ in range(cases)]
    return Task(samples, solver=generate(), model=get_model("mockllm/model", custom_outputs=reply))
