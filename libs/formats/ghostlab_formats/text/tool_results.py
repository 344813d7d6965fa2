"""A tool's result as a model reads it. The agent and its judge must see the same."""

import json
from typing import Any

from ghostlab_formats.document import JsonObject


def result_text(result: Any) -> str:
    """The text of a tool result, with a note in place of images and other media."""
    if isinstance(result, dict) and isinstance(result.get("content"), list):
        text = result_text(result["content"])
        structured = result.get("structuredContent") or result.get("structured_content")
        return text if not structured or _spells(text, structured) else f"{text}\n{result_text(structured)}".lstrip()
    if isinstance(result, list) and all(isinstance(block, dict) and "type" in block for block in result):
        return "\n".join(map(_block_text, result))
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def _block_text(block: JsonObject) -> str:
    if block["type"] in ("image", "audio"):
        return f"[{block['type']}]"
    if isinstance(resource := block.get("resource"), dict):
        return f"[resource {resource.get('uri')}]\n{resource.get('text', '[binary data]')}"
    return str(block["text"]) if "text" in block else json.dumps(block, ensure_ascii=False)


def _spells(text: str, structured: Any) -> bool:
    try:
        return structured == {"result": text} or bool(json.loads(text) == structured)
    except (ValueError, RecursionError):
        return False
