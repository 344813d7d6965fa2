from ghostlab_discovery.apps.rendering import render_widget
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.discovery import RenderWidgetRequest, RenderWidgetResponse

SLOTS = 4


async def handle(work: Work, request: RenderWidgetRequest) -> RenderWidgetResponse:
    return await render_widget(work, request)


def conclude(response: RenderWidgetResponse) -> Conclusion:
    return Conclusion(response.render.status, passed=response.render.passed)
