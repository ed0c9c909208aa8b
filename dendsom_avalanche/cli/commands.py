"""The `dendsom` command's subcommands, in the order of its help."""

import typer

from dendsom_avalanche.cli.plugin_commands import check, list_plugins, new_plugin
from dendsom_avalanche.cli.report_commands import leaderboard, plot, publish, study, table
from dendsom_avalanche.cli.run_command import run

app = typer.Typer(
    help="Continual-learning benchmarks on Avalanche.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in run, table, plot, leaderboard, publish, study, check, new_plugin:
    app.command()(command)
app.command("list")(list_plugins)
