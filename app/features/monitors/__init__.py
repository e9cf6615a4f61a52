"""Monitors: watching decisions as they are made, and raising an alarm when they turn unfair."""

from app.services.context import Context


def monitor_report(context: Context, monitor_id: str) -> bytes:
    # Imported only now, so that reports stay out of every process's start-up.
    from app.features.monitors.report import page

    return page(context, monitor_id)
