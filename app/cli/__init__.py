"""The `leadgate` command. Each feature brings its own subcommands in a `cli.py`."""
