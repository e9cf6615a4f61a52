"""HTTP and nothing else: routers, problem responses, access control and pages."""
