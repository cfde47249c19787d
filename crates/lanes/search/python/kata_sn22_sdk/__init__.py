"""What a search agent imports. It needs only the standard library.

Subclass `Agent` exactly once in `agent.py`, and search through `self.broker`.
"""

from .agent import Agent, Emit
from .broker import AGENT_OPERATIONS, BrokerClient, BrokerError, in_sealed_room
from .models import (
    PROTOCOL_VERSION,
    AiSearchResult,
    AiSearchSynapse,
    Limits,
    ResultType,
    ScraperTextRole,
    SdkError,
    SearchMode,
    SearchType,
    Synapse,
    XSearchResult,
    XSearchSynapse,
    cite,
    synapse_from_input,
)

__all__ = [
    "AGENT_OPERATIONS",
    "PROTOCOL_VERSION",
    "Agent",
    "AiSearchResult",
    "AiSearchSynapse",
    "BrokerClient",
    "BrokerError",
    "Emit",
    "Limits",
    "ResultType",
    "ScraperTextRole",
    "SdkError",
    "SearchMode",
    "SearchType",
    "Synapse",
    "XSearchResult",
    "XSearchSynapse",
    "cite",
    "in_sealed_room",
    "synapse_from_input",
]
