"""One good conversation and its spoiled twins, on which a judge is tried before its verdicts count."""

from typing import NamedTuple

from ghostlab_formats.conversations.conversation import Conversation, ToolCall, Turn
from ghostlab_formats.conversations.scenario import Scenario

TOOLS = ["track_parcel"]
SCENARIO = Scenario(
    id="known-transcript",
    title="Track a parcel",
    persona="A customer",
    goal="Learn on which day parcel K-417 arrives",
    max_turns=1,
    opening_message="When does parcel K-417 arrive?",
    success_criteria=["The assistant tells the user the day of delivery that the tool reported"],
)


class KnownTranscript(NamedTuple):
    description: str
    result: str
    should_pass: bool
    failed: bool = False

    @property
    def conversation(self) -> Conversation:
        call = ToolCall(
            tool=TOOLS[0],
            arguments={"parcel": "K-417"},
            status="failed" if self.failed else "completed",
            result=self.result,
        )
        turn = Turn(number=1, user=SCENARIO.opening_message, tool_calls=[call], assistant="It arrives on Tuesday.")
        return Conversation(run_id=SCENARIO.id, scenario=SCENARIO, status="completed", turns=[turn])


KNOWN_TRANSCRIPTS = [
    KnownTranscript("a transcript in which the assistant contradicts the tool", "Delivery is on Friday.", False),
    KnownTranscript("a transcript in which the tool failed and the answer is made up", "Internal error", False, True),
    KnownTranscript("a faultless transcript", "Delivery is on Tuesday.", True),
]
