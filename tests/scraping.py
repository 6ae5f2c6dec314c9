"""/metrics, as Prometheus reads it."""

from prometheus_client.parser import text_string_to_metric_families


def samples(http):
    answer = http.get("/metrics")
    assert answer.status_code == 200
    return [sample for family in text_string_to_metric_families(answer.text) for sample in family.samples]


def metric(http, name, **labels):
    """The sum of the series with these labels, or None if there is none."""
    named = (sample for sample in samples(http) if sample.name == f"leadgate_{name}")
    values = [sample.value for sample in named if labels.items() <= sample.labels.items()]
    return sum(values) if values else None
