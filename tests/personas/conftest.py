import json

import pytest

from ghostlab_models.scripted import ScriptedEndpoint


def analyst(request):
    """Summarizes each bucket by its name, and sees a signal in each text that holds its key."""
    if not request.schema:
        return "Merged."
    asked = json.loads(request.texts_of("user")[0])
    if request.schema_name == "BucketSummaries":
        buckets = [{"id": each["id"], "summary": f"About {each['bucket']}."} for each in asked["buckets"]]
        return {"overall": f"By {request.model}.", "buckets": buckets}
    keys = [signal["key"] for signal in asked["signals"]]
    texts = [{"id": each["id"], "present": [key for key in keys if key in each["text"]]} for each in asked["texts"]]
    return {"overall": "Scanned.", "texts": texts}


@pytest.fixture
def endpoint():
    with ScriptedEndpoint(analyst) as endpoint:
        yield endpoint
