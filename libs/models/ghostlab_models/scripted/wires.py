"""The three wire formats: Chat Completions, Responses and Messages, each whole or as a stream."""

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from ghostlab_formats.document import JsonObject
from ghostlab_models.scripted.exchange import ModelCall, ModelMessage, ModelReply


class Wire(ABC):
    @abstractmethod
    def messages(self, body: JsonObject) -> Iterator[ModelMessage]: ...

    @abstractmethod
    def tools(self, body: JsonObject) -> list[str]: ...

    @abstractmethod
    def whole(self, model: str, reply: ModelReply) -> JsonObject: ...

    @abstractmethod
    def events(self, whole: JsonObject) -> Iterator[JsonObject]: ...

    def stream(self, whole: JsonObject) -> str:
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in self.events(whole))


class ChatCompletions(Wire):
    def messages(self, body: JsonObject) -> Iterator[ModelMessage]:
        return map(_message, body["messages"])

    def tools(self, body: JsonObject) -> list[str]:
        return [tool[tool["type"]]["name"] for tool in body.get("tools") or []]

    def whole(self, model: str, reply: ModelReply) -> JsonObject:
        message: JsonObject = {"role": "assistant", "content": reply.text}
        if reply.calls:
            message["tool_calls"] = [
                {"index": index, "id": _new_id("call"), "type": "function", "function": _function(call)}
                for index, call in enumerate(reply.calls)
            ]
        return {
            "id": _new_id("chatcmpl"),
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}],
            "usage": {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
            },
        }

    def events(self, whole: JsonObject) -> Iterator[JsonObject]:
        chunk, choice = whole | {"object": "chat.completion.chunk"}, whole["choices"][0]
        yield chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}], "usage": None}
        yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}

    def stream(self, whole: JsonObject) -> str:
        return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, self.events(whole)), "[DONE]"])


class Responses(Wire):
    """A tool inside a namespace is named `namespace/tool`."""

    def messages(self, body: JsonObject) -> Iterator[ModelMessage]:
        if body.get("instructions"):
            yield ModelMessage("system", body["instructions"])
        items = body["input"]
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
            if item.get("type") in ("function_call_output", "custom_tool_call_output"):
                yield ModelMessage("tool", _text(item["output"]))
            elif "role" in item:
                yield _message(item)

    def tools(self, body: JsonObject) -> list[str]:
        names = []
        for tool in body.get("tools") or []:
            if tool["type"] == "namespace":
                names += [f"{tool['name']}/{inner['name']}" for inner in tool["tools"]]
            else:
                names.append(tool.get("name", tool["type"]))
        return names

    def whole(self, model: str, reply: ModelReply) -> JsonObject:
        output = [self._call(call) for call in reply.calls]
        if reply.text or not output:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            output.insert(0, {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content})
        return {
            "id": _new_id("resp"),
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "completed",
            "output": [item | {"status": "completed"} for item in output],
            "usage": {
                "input_tokens": reply.input_tokens,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": reply.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": reply.input_tokens + reply.output_tokens,
            },
        }

    def events(self, whole: JsonObject) -> Iterator[JsonObject]:
        yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(whole["output"]):
            place = {"output_index": index}
            empty: JsonObject = {"content": []} if item["type"] == "message" else {"arguments": ""}
            yield place | {"type": "response.output_item.added", "item": item | empty}
            if item["type"] == "message":
                delta = {"item_id": item["id"], "content_index": 0, "delta": item["content"][0]["text"]}
                yield place | delta | {"type": "response.output_text.delta"}
            yield place | {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": whole}

    def _call(self, call: ModelCall) -> JsonObject:
        namespace, _, name = call.name.rpartition("/")
        item = {"type": "function_call", "id": _new_id("fc"), "call_id": _new_id("call")}
        custom = {"type": "custom_tool_call", "name": name, "input": call.arguments_text}
        item |= custom if call.is_custom else _function(call._replace(name=name))
        return item | ({"namespace": namespace} if namespace else {})


class Messages(Wire):
    def messages(self, body: JsonObject) -> Iterator[ModelMessage]:
        if body.get("system"):
            yield ModelMessage("system", _text(body["system"]))
        for message in body["messages"]:
            blocks = message["content"] if isinstance(message["content"], list) else []
            results = [ModelMessage("tool", _text(block.get("content"))) for block in blocks if "tool_use_id" in block]
            yield from results or [_message(message)]

    def tools(self, body: JsonObject) -> list[str]:
        return [tool["name"] for tool in body.get("tools") or []]

    def whole(self, model: str, reply: ModelReply) -> JsonObject:
        text: list[JsonObject] = [{"type": "text", "text": reply.text}] if reply.text else []
        calls = [
            {"type": "tool_use", "id": _new_id("toolu"), "name": call.name, "input": json.loads(call.arguments_text)}
            for call in reply.calls
        ]
        return {
            "id": _new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": text + calls,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
        }

    def events(self, whole: JsonObject) -> Iterator[JsonObject]:
        opening = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
        yield {"type": "message_start", "message": whole | opening}
        for index, block in enumerate(whole["content"]):
            if block["type"] == "text":
                start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": whole["usage"]["output_tokens"]}}
        yield {"type": "message_stop"}


WIRES: dict[str, Wire] = {
    "/v1/chat/completions": ChatCompletions(),
    "/v1/responses": Responses(),
    "/v1/messages": Messages(),
}


def _message(message: JsonObject) -> ModelMessage:
    role = message["role"]
    return ModelMessage("system" if role == "developer" else role, _text(message.get("content")))


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return str(content or "")


def _function(call: ModelCall) -> JsonObject:
    return {"name": call.name, "arguments": call.arguments_text}


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
