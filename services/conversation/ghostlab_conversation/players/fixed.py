"""Players that need no model and no process."""

import re

from ghostlab_conversation.players.base import Player, PlayerContext, PlayerReply
from ghostlab_conversation.toolbox import result_text
from ghostlab_formats.agents.runner import DONE, ScriptedCall
from ghostlab_formats.errors import UsageError
from ghostlab_formats.security.secrets import map_strings
from ghostlab_mcp.proxy import RecordingProxy

MOCK_USER_TURNS = 3


class MockPlayer(Player):
    @property
    def remembers(self) -> bool:
        return False

    async def speak(self, prompt: str, turn: int) -> PlayerReply:
        if self.context.role == "user" and turn >= MOCK_USER_TURNS:
            return PlayerReply(DONE)
        name = "user" if self.context.role == "user" else "aut"
        return PlayerReply(f"[mock:{name}:turn-{turn}] The prompt has {len(prompt)} characters.")


class ScriptPlayer(Player):
    """Once its turns are used up, a user is done and an agent repeats its last reply."""

    def __init__(self, context: PlayerContext) -> None:
        super().__init__(context)
        self._turns = context.participant.runner.in_scenario(context.scenario.id if context.scenario else "").turns
        self._values = {"result": "", "goal": context.scenario.goal if context.scenario else ""}
        self._reply = ""

    async def speak(self, prompt: str, turn: int) -> PlayerReply:
        if self.context.role == "agent" and not self._turns:
            raise UsageError("The agent's script has no turns for this scenario. Add them to `turns` or `scenarios`.")
        if turn > len(self._turns):
            return PlayerReply(DONE if self.context.role == "user" else self._reply)
        for call in self._turns[turn - 1].calls:
            await self._make(call)
        self._reply = self._fill(self._turns[turn - 1].reply)
        return PlayerReply(self._reply)

    async def _make(self, scripted: ScriptedCall) -> None:
        proxy = await self._proxy_for(scripted)
        arguments = map_strings(scripted.arguments, self._fill)
        for _ in range(scripted.attempts):
            call = await proxy.call_tool(scripted.tool, arguments)
            self._values["result"] = result_text(call)
            if call.status == "completed":
                return

    async def _proxy_for(self, call: ScriptedCall) -> RecordingProxy:
        proxies = [proxy for name, proxy in self.context.toolbox.proxies.items() if call.server in ("", name)]
        if not proxies:
            whose = f"no server '{call.server}'" if call.server else "no server"
            raise UsageError(f"The script calls {call.tool}, but the {self.context.role} has {whose}. Remove the call.")
        for proxy in proxies:
            if any(tool.get("name") == call.tool for tool in proxy.tools or await proxy.list_tools()):
                return proxy
        return proxies[0]

    def _fill(self, text: str) -> str:
        return re.sub(r"\{(result|goal)\}", lambda found: self._values[found[1]], text)
