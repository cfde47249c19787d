"""Modules beside `agent.py` are imported as `helpers.NAME`."""
