"""Every route of the workbench."""

from app.web import asking, files, jobs, monitors, rules, stored

ROUTERS = [
    asking.router,
    jobs.router,
    files.router,
    rules.router,
    monitors.router,
    *map(stored.router_for, stored.COLLECTIONS),
]
