"""Commands for whoever runs the service. They read the `ERRORBAR_*` settings and use the database directly."""

from typing import Annotated

import typer

_PANEL = "Running the service"


def serve(
    host: Annotated[str, typer.Option(help="Anything but loopback needs ERRORBAR_API_KEYS.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Migrate the database, start the workers and serve the API."""
    from errorbar.api import server
    from errorbar.settings import load_settings

    server.serve(load_settings(), host, port)


def register(app: typer.Typer) -> None:
    for command in (serve,):
        app.command(rich_help_panel=_PANEL)(command)
