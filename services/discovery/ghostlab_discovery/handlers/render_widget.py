from ghostlab_discovery.apps.rendering import render_widget
from ghostlab_formats.requests.apps import RenderWidget, WidgetRendered
from ghostlab_runtime.work import Work

SLOTS = 4


async def handle(work: Work, request: RenderWidget) -> WidgetRendered:
    return await render_widget(work, request)
