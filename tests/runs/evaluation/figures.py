def values(report):
    """Name to value, for a result or any part of one that has `metrics`."""
    return {name: estimate["value"] for name, estimate in report["metrics"].items()}


def some(report, expected):
    """The values of the metrics that `expected` names."""
    return {name: report["metrics"][name]["value"] for name in expected}


def bounds(report, name):
    return [report["metrics"][name]["low"], report["metrics"][name]["high"]]
