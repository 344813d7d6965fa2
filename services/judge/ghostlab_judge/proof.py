"""Whether a judge can tell a good transcript from a spoiled one. It is tried once for each model and prompt."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from ghostlab_formats.agents.models import ModelChoice
from ghostlab_formats.document import fingerprint
from ghostlab_formats.errors import GhostlabError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.judging.verdict import JudgeProof
from ghostlab_formats.text.wording import gist
from ghostlab_judge.known_transcripts import KNOWN_TRANSCRIPTS, TOOLS
from ghostlab_judge.prompt import JudgePrompt
from ghostlab_models import Model, UnreadableReplyError
from ghostlab_models.settings import ModelSettings
from ghostlab_runtime.settings import EnvironmentSettings
from ghostlab_runtime.work import Work

# Another model may come to be served under the same name.
_KEPT_FOR_SECONDS = 7 * 86_400

_turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


class ProofSettings(EnvironmentSettings):
    prove_judge: bool = True
    """Without it, the verdicts of any judge count."""


async def flaw_of(work: Work, model: Model, choice: ModelChoice, template: str, *, use_cache: bool) -> str:
    """Why the judge's verdicts do not count, or nothing. A provider's failure is raised, and proves nothing."""
    prompts = [JudgePrompt(known.conversation, TOOLS, template) for known in KNOWN_TRANSCRIPTS]
    output_limit = ModelSettings.from_environment().model_output_tokens
    name = fingerprint([output_limit, *(prompt.fingerprint(choice) for prompt in prompts)])
    async with _turns.setdefault((work.run_id, name), asyncio.Lock()):
        proof = await _stored(work, name) if use_cache else None
        if proof is None:
            proof = JudgeProof(flaw=await _try(model, prompts))
            await _store(work, name, proof)
    return proof.flaw and f"{choice.label} is unfit to judge: {proof.flaw}"


async def _try(model: Model, prompts: list[JudgePrompt]) -> str:
    for known, prompt in zip(KNOWN_TRANSCRIPTS, prompts, strict=True):
        try:
            judgement = await prompt.ask(model)
        except UnreadableReplyError as error:
            return f"it gave no well-founded verdict on {known.description}. {error}"
        [criterion] = judgement.criteria
        if (criterion.met and judgement.verdict == "pass") != known.should_pass:
            said = gist(criterion.reason or judgement.summary, 200)
            return f"it {'failed' if known.should_pass else 'passed'} {known.description}, saying {said!r}."
    return ""


async def _stored(work: Work, name: str) -> JudgeProof | None:
    if entry := await work.bus.state.get(f"judge-proof/{name}"):
        return JudgeProof.model_validate_json(entry.value)
    with suppress(OSError, ValueError, RuntimeError):
        if time.time() - (path := _file_of(name)).stat().st_mtime < _KEPT_FOR_SECONDS:
            return JudgeProof.model_validate_json(path.read_bytes())
    return None


async def _store(work: Work, name: str, proof: JudgeProof) -> None:
    """In a file too, since an embedded lab's state ends with its command."""
    await work.bus.state.put(f"judge-proof/{name}", proof.model_dump_json().encode())
    with suppress(OSError, RuntimeError, GhostlabError):
        write_atomically(_file_of(name), proof.to_json())


def _file_of(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ghostlab", "judges", f"{name}.json")
