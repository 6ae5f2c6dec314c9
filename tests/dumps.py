"""A backup, as PostgreSQL's own programs make it."""

import shutil
import subprocess

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def pg_dump(leadgate):
    return subprocess.check_output([program("pg_dump"), leadgate.settings.database_url], text=True)
