"""Workbooks for readers, made from the tables of reports and from the lists in results."""
