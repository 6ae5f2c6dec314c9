"""All that the manual names exists, and all that a user can reach is in the manual."""

import re
from importlib.util import find_spec

import click

from app.cli.main import leadgate
from tests.manual.pages import MANUAL, PAGES, arguments_in, each_page
from tests.running import ROOT

OUR_PATH = re.compile(r"(?<![\w/.])(?:app|benchmarks|docs|examples|migrations|models|pipeline|tests)/[\w./-]*")
ROUTE = re.compile(r"\b(GET|POST) (/v1/[\w/{}-]+)(?![\w/{}.-])")


def commands(group=leadgate, name="leadgate"):
    for word, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def options(command):
    return [one for one in command.params if isinstance(one, click.Option) and not one.hidden]


def routes_in(text):
    return {(method, re.sub(r"\{\w+\}", "{}", path)) for method, path in ROUTE.findall(text)}


@each_page()
def test_every_link_and_path_leads_somewhere(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = (page.path.parent / file).resolve() if file else page.path
        return anchor in PAGES[target].anchors if anchor and target in PAGES else target.exists()

    code = "\n".join(page.spans + page.lines)
    assert [link for link in page.links if "://" not in link and not resolves(link)] == []
    assert [path for path in OUR_PATH.findall(code) if not (ROOT / path).exists()] == []
    assert [module for module in re.findall(r"python -m ([\w.]+)", code) if not find_spec(module)] == []


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for path in reached:
        linked = {(path.parent / link.partition("#")[0]).resolve() for link in PAGES[path].links}
        reached += linked & PAGES.keys() - set(reached)
    assert set(reached) == PAGES.keys()


@each_page()
def test_the_command_line_knows_every_command_and_its_options(page):
    for arguments in filter(None, map(arguments_in, page.lines + page.spans)):
        command = leadgate
        while isinstance(command, click.Group) and arguments and not arguments[0].startswith("-"):
            command = command.commands[arguments.pop(0)]
        known = {flag for option in command.get_params(click.Context(command)) for flag in option.opts}
        known |= {flag for option in command.params for flag in option.secondary_opts}
        assert {word.partition("=")[0] for word in arguments if word.startswith("--")} <= known


def test_every_command_and_option_is_in_the_manual():
    flags = {flag for _, command in commands() for option in options(command) for flag in option.opts}
    names = [*dict(commands()), *sorted(flags)]
    assert [name for name in names if not re.search(rf"{name}(?![\w-])", MANUAL)] == []


def test_the_variables_in_the_manual_are_read_and_those_that_are_no_option_are_in_it():
    sources = [path for folder in ("app", "models") for path in (ROOT / folder).rglob("*.py")]
    in_the_code = {name for path in sources for name in re.findall(r'"(LEADGATE_[A-Z_]+)"', path.read_text())}
    of_options = {option.envvar for _, command in commands() for option in options(command)}
    assert set(re.findall(r"LEADGATE_[A-Z_]+", MANUAL)) - of_options == in_the_code - of_options


def test_the_routes_in_the_manual_are_those_of_the_api(shared_leadgate):
    paths = shared_leadgate.get("/docs/openapi.json")["paths"]
    served = "\n".join(f"{method.upper()} {path}" for path in paths for method in paths[path])
    assert routes_in(MANUAL) == routes_in(served)
