"""Metric collections. A body has the keys of a collection file."""

import zlib
from typing import Annotated, Any

from fastapi import Body

from pentad.metric_collections import stored as collections
from pentad.model.collection import (
    HOSTED_COLLECTION_KEYS,
    HOSTED_SETTING_KEYS,
    Collection,
    MetricSetting,
)
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.wire import BOTH, Ok, api_router, ok
from pentad.workspace import Workspace

router = api_router("Metric collections")

_EXAMPLE = {
    "name": "Support answers",
    "multiTurn": False,
    "metricSettings": [{"metric": {"name": "Answer Relevancy"}, "threshold": 0.8}],
}
CollectionBody = Annotated[dict[str, Any], Body(examples=[_EXAMPLE])]

# The /v2 client fails a whole list on one word that it does not know.
_PROVIDERS = (
    *("OPEN_AI", "CUSTOM", "CONFIDENT_AI", "BEDROCK", "ANTHROPIC", "GEMINI", "X_AI", "DEEPSEEK"),
    *("MOONSHOT_AI", "VERTEX_AI", "AZURE", "MISTRAL", "PERPLEXITY", "OPEN_ROUTER", "PORTKEY"),
    *("LITE_LLM", "TRUE_FOUNDRY", "HUGGING_FACE", "TYPE_SAFE", "FAL", "Z_AI"),
)
_KNOWN_WORDS = {
    "evaluationModelProvider": _PROVIDERS,
    "decisionModelProvider": _PROVIDERS,
    "evalMode": ("LLM", "HYBRID", "DECISION"),
}


def named_collection(workspace: Workspace, name_or_id: str) -> Collection:
    """As it stands now, with its custom metrics. A name is never taken for a file."""
    return collections.with_definitions(
        workspace, collections.get_collection(workspace, name_or_id)
    )


@router.post(f"{BOTH}/metric-collections")
def create_collection(
    version: int, body: CollectionBody, workspace: CallerWorkspace
) -> Ok[shapes.definitions.Collection]:
    collection = Collection.from_json(body, "The collection")
    return ok(_reply(collections.create_collection(workspace, collection, trusted=False), version))


@router.get(f"{BOTH}/metric-collections")
def list_collections(
    version: int, workspace: CallerWorkspace
) -> Ok[shapes.definitions.Collections]:
    listed = [_reply(each, version) for each in collections.list_collections(workspace)]
    return ok({"metricCollections": listed})


@router.get(f"{BOTH}/metric-collections/{{collection_id:path}}")
def get_collection(
    version: int, collection_id: str, workspace: CallerWorkspace
) -> Ok[shapes.definitions.Collection]:
    """By id or by name."""
    return ok(_reply(named_collection(workspace, collection_id), version))


@router.put(f"{BOTH}/metric-collections/{{collection_id:path}}")
def update_collection(
    version: int, collection_id: str, body: CollectionBody, workspace: CallerWorkspace
) -> Ok[shapes.definitions.Collection]:
    """What the body leaves out stays. A list of settings replaces the old one."""
    stored = collections.get_collection(workspace, collection_id)
    changed = Collection.from_json(body, "The collection", base=stored)
    return ok(_reply(collections.update_collection(workspace, changed, trusted=False), version))


@router.delete(f"{BOTH}/metric-collections/{{collection_id:path}}")
def delete_collection(collection_id: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    """Scores that were made with it stay."""
    return ok({"id": collections.delete_collection(workspace, collection_id).id})


def _reply(collection: Collection, version: int) -> dict[str, Any]:
    settings = "metricSettings" if version == 1 else "metricsSettings"
    return {
        "id": collection.id or collection.name,  # a built-in one has no id
        "revision": collection.revision,
        "name": collection.name,
        "description": collection.description,
        "multiTurn": collection.multi_turn,
        "sampleRate": collection.sample_rate,
        **{key: collection.hosted.get(key) for key in HOSTED_COLLECTION_KEYS},
        settings: [_setting_reply(setting) for setting in collection.metrics],
    }


def _setting_reply(setting: MetricSetting) -> dict[str, Any]:
    reply = dict.fromkeys(HOSTED_SETTING_KEYS) | setting.to_json()
    unknown = [key for key, words in _KNOWN_WORDS.items() if reply[key] not in words]
    number = zlib.crc32(setting.metric.encode()) >> 1  # the contract wants an integer here
    return reply | dict.fromkeys(unknown) | {"metric": {"id": number, "name": setting.metric}}
