"""Decision models and LLMs that answer over HTTP."""

from models.remote.borders import with_borders
from models.remote.calibration import FEWEST_LABELS, fit_temperatures, tempered
from models.remote.calls import Call, CallError
from models.remote.decider import RemoteDecider
from models.remote.llm import Llm, Picks
from models.remote.shared import InProcess, Shared
from models.remote.vendors import DeciderSettings, LlmSettings

__all__ = [
    "FEWEST_LABELS",
    "Call",
    "CallError",
    "DeciderSettings",
    "InProcess",
    "Llm",
    "LlmSettings",
    "Picks",
    "RemoteDecider",
    "Shared",
    "fit_temperatures",
    "tempered",
    "with_borders",
]
