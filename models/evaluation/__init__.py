"""How well a decider and a policy do on labelled leads."""

from models.evaluation.page import html_report
from models.evaluation.report import Report
from models.evaluation.run import evaluate, report_on
from models.evaluation.terminal import print_report

__all__ = ["Report", "evaluate", "html_report", "print_report", "report_on"]
