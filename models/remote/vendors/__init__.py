"""A module for each wire format. Its class is both the vendor's settings and its way of speaking."""

from models.remote.vendors.anthropic import Anthropic
from models.remote.vendors.cloudflare import Cloudflare
from models.remote.vendors.openai import OpenAI, OpenAIChat
from models.remote.vendors.perplexity import Perplexity
from models.remote.vendors.systemone import SystemOne

DeciderSettings = SystemOne | Cloudflare | OpenAI | Perplexity
LlmSettings = OpenAIChat | Anthropic

__all__ = [
    "Anthropic",
    "Cloudflare",
    "DeciderSettings",
    "LlmSettings",
    "OpenAI",
    "OpenAIChat",
    "Perplexity",
    "SystemOne",
]
