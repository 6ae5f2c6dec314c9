import pytest
from hypothesis.internal.conjecture import providers


@pytest.fixture(autouse=True)
def same_cases_in_any_company(monkeypatch):
    """Hypothesis borrows constants from every module of ours that is loaded, so other tests would change the cases."""
    none = providers.Constants()
    monkeypatch.setattr(providers, "_get_local_constants", lambda: none)
    providers.CONSTANTS_CACHE.cache.clear()
