"""What the routes for reports answer in JSON."""

from errorbar.schemas.base import Result


class ChartName(Result):
    name: str
    """For `/v1/runs/{id}/charts/{name}`. Lower-case letters, digits and hyphens."""
    title: str
