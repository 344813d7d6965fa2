"""What the discovery service is asked about widgets."""

from pydantic import Field

from ghostlab_formats.document import JsonObject
from ghostlab_formats.request import Conclusion, Reply
from ghostlab_formats.requests.discovery import CallingRequest, RunProtocolCases, TargetRequest
from ghostlab_formats.targets.apps import AppsProbe, AppsRender, Intent


class RunWidgetCases(RunProtocolCases):
    """Runs cases in one browser."""


class WidgetsProbed(Reply):
    probe: AppsProbe


class ProbeWidgets(TargetRequest[WidgetsProbed]):
    tool: str | None = None


class WidgetRendered(Reply):
    render: AppsRender

    def conclusion(self) -> Conclusion:
        return Conclusion(self.render.status, passed=self.render.passed)


class RenderWidget(CallingRequest[WidgetRendered]):
    tool: str | None = None
    arguments: JsonObject | None = None
    call: bool = True
    intents: list[Intent] = Field(default_factory=list)
