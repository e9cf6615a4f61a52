"""The workbench: pages and forms for people, on the same services as the API."""
