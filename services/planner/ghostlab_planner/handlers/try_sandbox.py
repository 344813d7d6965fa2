from ghostlab_formats.requests.doctor import SandboxTried, TrySandbox
from ghostlab_runtime.work import Work
from ghostlab_sandbox import examine


async def handle(work: Work, request: TrySandbox) -> SandboxTried:
    return SandboxTried(record=await examine(work, request.sandbox))
