"""The report as one HTML page that needs no script and no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from models.evaluation import plots, wording
from models.evaluation.report import Report


def html_report(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("models.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plots=plots, wording=wording)
    environment.filters.update(
        number="{:,}".format,
        percent=wording.percent,
        interval=wording.interval,
        out_of=wording.out_of,
        decimal=wording.decimal,
        threshold=wording.threshold,
    )
    return environment.get_template("report.html").render(report=report)
