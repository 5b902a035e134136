"""One JSON object a line on standard error. Row data, keys and secrets are never logged."""

import logging
import sys
import traceback

import structlog

log = structlog.get_logger()


def configure(level: str) -> None:
    stamp: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
    ]
    render: list[structlog.typing.Processor] = [
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=[*stamp, *render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Libraries speak only when something is wrong; below that, httpx logs URLs and Celery every task.
    handler = logging.StreamHandler()
    strip = structlog.stdlib.ProcessorFormatter.remove_processors_meta
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=stamp, processors=[strip, *render]))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def log_bug(error: BaseException, **fields: object) -> None:
    """Say where it happened. An exception's message may quote row data, so that is logged at debug level only."""
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    log.error("unexpected error", exception=type(error).__name__, frames=frames, **fields)
    log.debug("unexpected error in full", exc_info=error, **fields)
